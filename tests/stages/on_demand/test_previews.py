"""Looking at a site before it is crawled."""

from dataclasses import replace
from itertools import pairwise

import pytest

from crawlmgr.db import database
from sites.models import Site
from stages.execution.leases import Holder
from stages.models import Host, Lease, Page, Run
from tests.support.crawling import add_site
from tests.support.web import Answer, page, redirect, sitemap, text, xml

pytestmark = pytest.mark.one_database


def preview(api, url, **options):
    answer = api.post("preview/", {"start_urls": url, "allow_private": True, "delay": 0} | options)
    assert answer.status_code == 200, answer.content
    return answer.json()


def test_it_shows_robots_listings_and_pages_politely_and_keeps_nothing(serve, api):
    web = serve()
    feed = f"<rss><channel><item><link>{web.url}docs/news</link></item></channel></rss>"
    web.routes = {
        "/robots.txt": text("User-agent: *\nDisallow: /docs/staff\nSitemap: /map.xml"),
        "/docs": redirect("/docs/"),
        "/docs/": page(
            "docs", "/shop", "/docs/staff", head='<link rel="alternate" type="application/rss+xml" href="/feed">'
        ),
        "/map.xml": xml(sitemap(f"{web.url}docs/tides")),
        "/feed": xml(feed),
        "/docs/tides": page("spring tides"),
    }
    found = preview(api, f"{web.url}docs", delay=0.05)
    assert found["robots"]["allowed"] and not found["cut_short"]
    assert [(row["url"], row["urls"]) for row in found["listings"]] == [(f"{web.url}map.xml", 1), (f"{web.url}feed", 1)]
    pages = {row["url"].removeprefix(web.origin): row for row in found["pages"]}
    assert {path: row["reason"] for path, row in pages.items()} == {
        "/docs/": "extracted",
        "/docs/tides": "extracted",
        "/docs/news": "not_found",
        "/docs/staff": "robots_forbids",
    }
    assert "spring tides" in pages["/docs/tides"]["records"][0]["text"]
    assert not {"/shop", "/docs/staff"} & set(web.paths)
    assert all(later.started - earlier.ended >= 0.05 for earlier, later in pairwise(web.log))
    assert Host.objects.get().name == web.host
    assert not any(model.objects.exists() for model in (Site, Run, Page, Lease))


def test_it_asks_for_no_page_that_robots_txt_forbids_or_cannot_vouch_for(serve, api):
    for robots in (text("User-agent: *\nDisallow: /"), Answer("", 503)):
        web = serve({"/robots.txt": robots, "/": page("harbour")})
        assert not preview(api, web.url)["robots"]["allowed"]
        assert web.paths == ["/robots.txt"]


def test_it_passes_the_address_guard(web, api, admin_as):
    assert preview(api, web.url, allow_private=False)["pages"][0]["reason"] == "address_refused"
    answer = admin_as("operator").post("/admin/preview/", {"start_urls": web.url, "allow_private": "on"})
    assert "a private address" in answer.text
    assert web.paths == []


def test_an_operator_cannot_preview_another_url_under_an_allowed_site(web, serve, admin_as):
    site, other = add_site(web), serve()
    answer = admin_as("operator").post(f"/admin/preview/?site={site.slug}", {"start_urls": other.url, "delay": 0})
    assert "spring tides" in answer.text and other.paths == []


def test_it_leaves_a_host_that_a_crawl_holds_alone(web, api):
    holder = Holder()
    with database.writing():
        holder.claim(f"host:{web.host}")
    found = preview(api, web.url)
    holder.close()
    assert found["cut_short"] == f"another crawl is using {web.host}"
    assert web.paths == []


def test_a_sitemap_may_be_larger_than_a_page_as_in_a_run(serve, api, settings):
    settings.LIMITS = replace(settings.LIMITS, body_bytes=20_000)
    web = serve({"/": page("the harbour")})
    web.routes["/sitemap.xml"] = xml(sitemap(*(f"{web.url}p{number}" for number in range(1000))))
    assert [row["urls"] for row in preview(api, web.url)["listings"]] == [1000]
