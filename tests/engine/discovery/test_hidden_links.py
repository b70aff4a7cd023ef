"""Ways on that are no anchors."""

import pytest

from crawlmgr.engine.fetching import scanning
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.engine.replies import Reply
from tests.support.web import prose

SITE = "https://a.example"


def scan(body, **headers):
    return scanning.scan(
        Reply(f"{SITE}/", 200, [("Content-Type", "text/html"), *headers.items()], body.encode()), Wanted()
    )


def links(body, **headers):
    return [url.removeprefix(SITE) for url in scan(body, **headers).links]


@pytest.mark.parametrize(
    "stub",
    [
        '<script>window.location.href = "/en/";</script>',
        "<script>location='en/'</script><p>Redirecting…</p>",
        '<script>// to the manual\nwindow.location.replace(\n"en/" + window.location.search + location.hash);</script>',
        '<script>document.location = "\\/en\\/"\nconsole.log(1)</script>',
        '<script>var to = "/en/"; setTimeout(function () { location.assign(to) }, 10)</script>',
        "<body onload=\"top.location.href='/en/'\">",
    ],
)
def test_a_plain_script_redirect_is_one(stub):
    assert scan(stub).moved_to == f"{SITE}/en/"


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("<script>if (german) location = '/de/'; else location = '/en/'</script>", ["/de/", "/en/"]),
        ("<p>Short.</p><script>function leave() { location.href = '/bye' }</script>", ["/bye"]),
        ("<script>location.href = '/' + language + '/'</script>", []),
        ("<script>x = location.href == '/a'; /* location = '/b' */</script>", []),
        (f"{prose('a')}<script>location.href = '/en/'</script>", []),
    ],
)
def test_any_other_script_leaves_the_page_a_page(body, found):
    assert (scan(body).moved_to, links(body)) == (None, found)


@pytest.mark.parametrize(
    ("markup", "found"),
    [
        ('<embed src="/a.pdf#page=2">', ["/a.pdf"]),
        ('<object data="a.pdf" type="application/pdf"></object>', ["/a.pdf"]),
        ('<iframe src="/js/viewer.html?file=%2Fa.pdf"></iframe>', ["/js/viewer.html?file=%2Fa.pdf", "/a.pdf"]),
        ('<button hx-get="posts?page=2">More</button>', ["/posts?page=2"]),
        ('<tr data-hx-get="/rows/2" hx-post="/delete"></tr><div data-hx-get="/r/2"></div>', ["/r/2"]),
        ('<turbo-frame src="/p/2" loading="lazy"></turbo-frame>', ["/p/2"]),
        ('<div data-next-page="/p/2"></div><div data-next="2"></div>', ["/p/2"]),
        ('<button class="load-more" data-url="/more"></button><b data-url="/share"></b>', ["/more"]),
        ("<button onclick=\"location.href='/p/2'\">Next</button>", ["/p/2"]),
        ('<a href="#/a">a</a><a href="#!/b c#top">b</a><a href="#/">c</a><a href="#!">d</a>', ["/#/a", "/#!/b%20c"]),
        ('<a href="#/types/a">a</a><h2 id="/types/a">A</h2><a href="#a/b">b</a>', []),
        ('<script>$docsify = {}</script><a href="#/a?id=x">a</a><a href="#/?id=y">b</a>', ["/#/a"]),
    ],
)
def test_links(markup, found):
    assert links(prose("a") + markup) == found


def test_the_link_header_names_a_next_page():
    assert links(prose("a"), Link='</a.css>; rel=preload, </p/2>; rel="next"') == ["/p/2"]
