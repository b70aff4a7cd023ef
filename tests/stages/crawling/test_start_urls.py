"""A start URL gives the site that its user means."""

import socket

import pytest

from crawlmgr.engine.outcomes import Reason
from stages.reporting import explain
from tests.support.crawling import crawl
from tests.support.web import Answer, page, redirect, sitemap, text, xml

pytestmark = pytest.mark.one_database

MANUAL = {"/docs": page("the manual", "/docs/setup", "/jobs"), "/docs/setup": page("set-up"), "/jobs": page("jobs")}


def feed(*links):
    items = "".join(f"<item><link>{link}</link></item>" for link in links)
    return Answer(f"<rss version='2.0'><channel>{items}</channel></rss>", type="application/rss+xml")


def test_a_page_with_pages_below_it_is_their_folder_in_every_run(state, serve):
    web = serve(MANUAL, etags=True)
    assert crawl(f"{web.url}docs").paths == crawl(f"{web.url}docs").paths == ["/docs", "/docs/setup"]


def test_the_folder_as_written_is_still_to_be_had(state, serve):
    assert crawl(f"{serve(MANUAL).url}docs", scope="folder").paths == ["/docs", "/docs/setup", "/jobs"]


@pytest.mark.parametrize("scope", ["auto", "folder"])
def test_a_dropped_slash_does_not_widen_the_scope(state, serve, scope):
    web = serve(MANUAL | {"/docs/": redirect("/docs", 308)})
    assert crawl(f"{web.url}docs/", scope=scope).paths == ["/docs", "/docs/setup"]


def test_a_landing_deep_in_a_manual_does_not_narrow_it(state, serve):
    routes = {"/docs/": redirect("/en/docs/start/"), "/en/docs/start/": page("start", "../keys/", "/en/shop")}
    web = serve(routes | {"/en/docs/keys/": page("keys"), "/en/shop": page("shop")})
    assert crawl(f"{web.url}docs/").paths == ["/en/docs/keys/", "/en/docs/start/"]


@pytest.mark.parametrize("start", ["site.test", "www.site.test"])
def test_www_and_the_bare_host_are_one_site(state, serve, monkeypatch, start):
    web, look_up = serve(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *more, **most: look_up(web.host, *more, **most))
    bare, www = (f"http://{host}:{web.port}" for host in ("site.test", "www.site.test"))
    web.routes = {"/": page("home", f"{www}/", f"{bare}/", f"{www}/a", f"{bare}/a", f"{www}/b"), "/a": page("a")}
    web.routes |= {"/b": page("b"), "/c": page("c"), "/sitemap.xml": xml(sitemap(f"{www}/c", f"{bare}/c"))}
    crawled = crawl(f"http://{start}:{web.port}/")
    assert sorted(web.page_paths) == crawled.paths == ["/", "/a", "/b", "/c"]
    assert all(record.url.startswith(f"http://{start}:") for record in crawled.records)
    assert explain.why(f"{www}/a")[0].fates[-1].reason == explain.why(f"{bare}/a")[0].fates[-1].reason == Reason.KEPT


@pytest.mark.parametrize(
    ("start", "listing"),
    [
        ("/maps/help.xml", lambda url: xml(sitemap(url))),
        ("/maps/all.xml", lambda url: xml(sitemap("/parts/1.xml", index=True))),
        ("/maps/list.txt", lambda url: text(f"{url}\r\n")),
        ("/feeds/posts/default", feed),
        ("/feeds/hop", lambda url: feed("/count/1")),
        (
            "/feeds/a.json",
            lambda url: Answer(
                f'{{"version": "https://jsonfeed.org/version/1.1", "items": [{{"url": "{url}"}}]}}',
                type="application/feed+json",
            ),
        ),
    ],
)
def test_a_listing_gives_the_pages_that_it_lists_wherever_they_lie(state, serve, start, listing):
    web = serve({"/help/a": page("a", "/shop"), "/shop": page("shop"), "/count/1": redirect("/help/a")})
    web.routes |= {start: listing(f"{web.url}help/a"), "/parts/1.xml": xml(sitemap("/help/a"))}
    assert crawl(web.origin + start).paths == ["/help/a"]


def test_posts_on_another_host_stay_when_they_leave_the_feed(state, serve):
    blog = serve({"/1": page("one"), "/2": page("two")})
    web = serve({"/f": feed(f"{blog.url}1")})
    crawl(f"{web.url}f")
    web.routes["/f"] = feed(f"{blog.url}2")
    assert crawl(f"{web.url}f").paths == ["/1", "/2"]
    assert crawl(f"{web.url}f", exclude=["/1$"]).paths == ["/2"]
