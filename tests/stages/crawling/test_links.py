"""Links are resolved as browsers do, and requested as written."""

import pytest

from crawlmgr.engine.fetching.client import Client
from stages.crawling import visits
from tests.support.crawling import crawl
from tests.support.web import Answer, html, page, tree

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(
    ("markup", "requested"),
    [
        ('<base href="/f/"><a href="file/1">', "/f/file/1"),
        ('<base href="http://[broken"><a href="a">', "/a"),
        ('<a href="\n  /a\tb.html \n">', "/ab.html"),
        ('<a href="/a b">', "/a%20b"),
        ('<a href="\\docs\\a">', "/docs/a"),
        ('<a href="/../../a/./b">', "/a/b"),
        ('<a href="/d/9/">', "/d/9/"),
        ('<a href="/a//b">', "/a//b"),
        ('<a href="/café?q=thé">', "/caf%C3%A9?q=th%C3%A9"),
        ('<a href="/i.php?/topic/5/">', "/i.php?/topic/5/"),
        ('<a href="/p?flag">', "/p?flag"),
        ('<a href="/p?b=2&amp;a=1&copy=3">', "/p?b=2&a=1&copy=3"),
        ('<a href="/r?u=a%2fb%2Cc">', "/r?u=a%2fb%2Cc"),
        ('<a href="/%7Eann/100%?x[]=1|2">', "/%7Eann/100%?x[]=1|2"),
        ('<a href="http://[broken"><a href="javascript:go()"><a href="mailto:a@b.example"><a href="/a">', "/a"),
        ("<A HREF=/a>", "/a"),
        ('<map><area href="/a"></map>', "/a"),
        ('<iframe src="/a"></iframe>', "/a"),
        ('<frameset><frame src="/a"></frameset>', "/a"),
        ('<link rel="Next" href="/a"><link rel="stylesheet" href="/b">', "/a"),
        ('<!-- <a href="/b"> --><script>"<a href=/c>"</script><a href="/a">', "/a"),
        ('<a href="/a#one"><a href="/a#two"><a href="/a?utm_source=x"><a href="/a;jsessionid=1F">', "/a"),
    ],
)
def test_a_link_leads_to_exactly_this_request(state, serve, markup, requested):
    web = serve({"/": Answer(markup), requested: page("the target")})
    assert crawl(web).holding("the target") == 1
    assert web.page_paths == ["/", requested]


def test_a_query_is_sent_in_the_encoding_of_its_page(state, serve):
    web = serve({"/": Answer(html("home", "/é?q=é").encode("latin-1"), type="text/html; charset=iso-8859-1")})
    crawl(web)
    assert web.page_paths == ["/", "/%C3%A9?q=%E9"]


def test_a_busy_process_reads_links_in_the_sandbox_with_the_same_result(state, serve, monkeypatch):
    web = serve(tree(8))
    alone = crawl(web)
    records, scanned, parse = [(one.url, one.text) for one in alone.records], [], Client.parse
    monkeypatch.setattr(visits, "MANY_SLICES", 0)
    monkeypatch.setattr(Client, "parse", lambda *arguments: scanned.append(1) or parse(*arguments))
    busy = crawl(web, full=True)
    assert len(scanned) == 8
    assert [(one.url, one.text) for one in busy.records] == records
