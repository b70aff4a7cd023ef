"""Firecrawl's own client, and LangChain's loader, against `up`."""

import hashlib
import hmac
import json
import threading

import pytest
import requests

from tests.support.processes import wait_until
from tests.support.web import Answer, page, sitemap, text, tree, xml

pytestmark = pytest.mark.xdist_group("agents")


@pytest.fixture
def app(server):
    from firecrawl import Firecrawl

    return Firecrawl(api_key=server.operator, api_url=server.url)


def test_scrape_gives_each_format_and_refuses_by_name(app, manual):
    url = f"{manual.url}docs/"
    found = app.scrape(url, formats=["markdown", "html", "rawHtml", "links"], wait_for=10, mobile=True)
    assert "tells of the manual" in found.markdown and "<p>This entry" in found.html
    assert found.raw_html == manual.routes["/docs/"].body and f"{url}install" in found.links
    assert (found.metadata.source_url, found.metadata.status_code, found.metadata.title) == (url, 200, "Logbook")
    assert app.v1.scrape_url(url).markdown == found.markdown
    assert app.scrape(f"{url}gone").metadata.status_code == 404
    for name, options in {
        "screenshot": {"formats": ["screenshot"]},
        "actions": {"actions": [{"type": "scrape"}]},
    }.items():
        with pytest.raises(Exception, match=f"{name}.*not supported"):
            app.scrape(url, **options)
    with pytest.raises(Exception, match=r"robots\.txt"):
        app.scrape(f"{manual.url}private")
    assert "/private" not in manual.paths


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_map_reads_the_sitemap_and_the_links(app, serve):
    web = serve({"/": page("home", "/linked")})
    web.routes["/sitemap.xml"] = xml(sitemap(f"{web.url}listed"))
    assert {link.url for link in app.map(web.url).links} == {web.url, f"{web.url}linked", f"{web.url}listed"}
    assert app.v1.map_url(web.url, search="listed", sitemap_only=True).links == [f"{web.url}listed"]


def test_a_crawl_is_paged_tells_its_webhook_and_stays_out_of_the_corpus(app, server, serve):
    web, hook = serve(tree(130)), serve({"*": Answer("")})
    web.routes |= {"/p129": Answer("No", 404), "/robots.txt": text("User-agent: *\nDisallow: /p128")}
    webhook = {"url": hook.url, "metadata": {"team": "a"}, "headers": {"X-Own": "yes"}}
    job = app.start_crawl(web.url, delay=0, exclude_paths=["^/p127$"], webhook=webhook)
    wait_until(lambda: hook.log and b"crawl.completed" in hook.log[-1].body)

    done, expected = app.get_crawl_status(job.id), [web.url, *(f"{web.url}p{n}" for n in range(1, 127))]
    assert (done.status, done.completed, done.total) == ("completed", 127, 127)
    assert sorted(one.metadata.source_url for one in done.data) == sorted(expected)
    errors = app.get_crawl_errors(job.id)
    assert ([one.url for one in errors.errors], errors.robots_blocked) == ([f"{web.url}p129"], [f"{web.url}p128"])

    events = [json.loads(asked.body) for asked in hook.log]
    assert [one["type"] for one in events] == ["crawl.started", *["crawl.page"] * 127, "crawl.completed"]
    key = {"Authorization": f"Bearer {server.operator}"}
    secret = requests.get(f"{server.url}/v2/team/webhook-secret", headers=key).json()["data"]["secret"]
    signature = hmac.new(secret.encode(), hook.log[1].body, hashlib.sha256).hexdigest()
    assert hook.log[1].headers["X-Firecrawl-Signature"] == f"sha256={signature}"
    assert (hook.log[1].headers["X-Own"], events[1]["metadata"]) == ("yes", {"team": "a"})
    assert not [one for one in server.crawlmgr.export() if one["url"].startswith(web.url)]


def test_a_batch_reads_only_its_urls(app, serve):
    web = serve({"/a": page("one", "/c"), "/b": page("two"), "/c": page("three")})
    job = app.start_batch_scrape([f"{web.url}a", f"{web.url}b", f"{web.url}gone", "http://"], formats=["rawHtml"])
    done = wait_until(lambda: (found := app.get_batch_scrape_status(job.id)).status == "completed" and found, pause=0.3)
    assert {one.raw_html for one in done.data} == {web.routes["/a"].body, web.routes["/b"].body}
    assert job.invalid_urls == ["http://"] and not {"/c", "/sitemap.xml"} & set(web.paths)
    assert [one.url for one in app.get_batch_scrape_errors(job.id).errors] == [f"{web.url}gone"]


def test_jobs_can_be_cancelled(app, serve):
    free = threading.Event()
    web = serve({"*": lambda asked: free.wait(30) and page("late")})
    crawl, batch = app.start_crawl(web.url), app.start_batch_scrape([web.url])
    assert app.get_crawl_status(crawl.id).status == "scraping"
    assert app.cancel_crawl(crawl.id) and app.cancel_batch_scrape(batch.id)
    free.set()
    assert app.get_crawl_status(crawl.id).status == app.get_batch_scrape_status(batch.id).status == "cancelled"


def test_search_and_credits(app, manual):
    [hit] = app.search("capstan wrench").web
    assert hit.url == f"{manual.url}docs/install" and "capstan" in hit.description
    assert "Afterwards" in app.search("capstan", scrape_options={"formats": ["markdown"]}).web[0].markdown
    assert app.get_credit_usage().remaining_credits > 0


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_langchain_loads_a_site_that_we_already_have_and_leaves_it_alone(server, manual):
    from langchain_community.document_loaders.firecrawl import FireCrawlLoader

    before, options = server.crawlmgr.status("manual"), {"delay": 0, "poll_interval": 1}
    loader = FireCrawlLoader(f"{manual.url}docs/", api_key=server.operator, api_url=server.url, params=options)
    documents = loader.load()
    assert len(documents) == 3 and any("capstan wrench" in one.page_content for one in documents)
    assert server.crawlmgr.status("manual") == before
