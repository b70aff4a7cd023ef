"""Sitemaps and feeds."""

import gzip

import pytest

from crawlmgr.engine.outcomes import Reason
from tests.support.crawling import crawl
from tests.support.web import Answer, page, redirect, sitemap, text, xml

pytestmark = pytest.mark.one_database

RSS = "<rss version='2.0'><channel><title>News</title><item><link>{}</link></item></channel></rss>"
ATOM = "<feed xmlns='http://www.w3.org/2005/Atom'><entry><link href='{}'/></entry></feed>"
PACKED = gzip.compress(sitemap("/orphan").encode())


def site_with(serve, routes):
    return serve({"/": page("home"), "/orphan": page("the orphan"), "/robots.txt": text("sitemap: /map")} | routes)


@pytest.mark.parametrize(
    "routes",
    [
        {"/map": xml(sitemap("\n   /orphan\n "))},
        {"/map": xml(sitemap("<![CDATA[/orphan]]>"))},
        {"/map": Answer(PACKED, type="application/gzip")},
        {"/map": Answer(PACKED, type="application/xml", headers={"Content-Encoding": "gzip"})},
        {"/map": Answer(gzip.compress(PACKED), type="application/gzip", headers={"Content-Encoding": "gzip"})},
        {"/map": Answer(sitemap("/orphan"), type="text/html")},
        {"/map": xml(sitemap("/map", "/inner", "/missing", index=True)), "/inner": xml(sitemap("/map", "/orphan"))},
        {"/map": redirect("/inner"), "/inner": xml(sitemap("/orphan"))},
        {"/map": xml(RSS.format("/orphan"))},
        {"/robots.txt": text(""), "/sitemap.xml": xml(sitemap("/orphan"))},
        {
            "/": page("home", head="<link rel=alternate type=application/atom+xml href=/f>"),
            "/f": xml(ATOM.format("/orphan")),
        },
        {"/": page("home", "/feed"), "/feed": Answer(RSS.format("/orphan"), type="application/rss+xml")},
    ],
)
def test_a_page_that_nothing_links_to_is_found(state, serve, routes):
    web = site_with(serve, routes)
    assert crawl(web).paths == ["/", "/orphan"]
    assert len(web.paths) == len(set(web.paths))


def test_a_text_sitemap_may_be_on_another_host(state, serve):
    web, other = site_with(serve, {}), serve()
    other.routes["/map.txt"] = text(f"{web.url}orphan\r\n{other.url}foreign\r\n")
    web.routes["/robots.txt"] = text(f"Sitemap: {other.url}map.txt")
    assert crawl(web).paths == ["/", "/orphan"]
    assert "/foreign" not in other.paths


def test_a_feed_can_be_the_start_url(state, serve):
    web = serve({"/blog/feed/": xml(RSS.format("/blog/post")), "/blog/post": page("a post")})
    assert crawl(f"{web.url}blog/feed/").paths == ["/blog/post"]


def test_a_catch_all_page_at_the_usual_place_is_no_sitemap(state, serve):
    crawled = crawl(serve({"*": page("always the same")}))
    assert (crawled.fates("discover")["/sitemap.xml"], crawled.paths) == (Reason.NO_LISTING, ["/"])


def test_an_endless_chain_of_indexes_ends(state, serve, monkeypatch):
    monkeypatch.setattr("stages.crawling.frontier.MAX_LISTINGS", 10)
    crawled = crawl(site_with(serve, {"*": lambda asked: xml(sitemap(f"{asked.path}x", index=True))}))
    assert crawled.stage("discover").reasons[Reason.LISTING_READ] == 10
