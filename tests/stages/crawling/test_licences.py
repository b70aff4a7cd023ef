"""RSL licences, and a licence that the user holds."""

import pytest

from crawlmgr.accounts.models import Event
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy import opt_outs, rsl
from crawlmgr.engine.policy.robots import Robots
from sites.models import Site
from tests.support.crawling import crawl, rerun
from tests.support.web import Answer, page, text

pytestmark = pytest.mark.one_database

NO_AI, FREE = '<prohibits type="usage">ai-all</prohibits>', '<permits type="usage">all</permits>'
PAID = '<payment type="crawl"><amount currency="USD">0.015</amount></payment>'


def document(*contents):
    inner = "".join(f'<content url="{url}"><license>{terms}</license></content>' for url, terms in contents)
    return f'<rsl xmlns="https://rslstandard.org/rsl">{inner}</rsl>'


def served(*contents):
    return Answer(document(*contents), type=rsl.MEDIA_TYPE)


@pytest.mark.parametrize(
    ("contents", "against"),
    [
        ([("/", NO_AI)], "retrieval training"),
        ([("/", '<prohibits type="usage">train-ai</prohibits>')], "training"),
        ([("/", '<permits type="usage">search, ai-input</permits>')], "training"),
        ([("/", FREE + NO_AI)], "retrieval training"),
        ([("/", FREE + PAID)], "retrieval search training"),
        ([("/", '<payment type="attribution"><standard>https://licences.example/by</standard></payment>')], ""),
        (
            [("/", f'<permits type="usage">ai-all</permits>{PAID}</license><license><permits>ai-input</permits>')],
            "search training",
        ),
        ([("/", '<prohibits type="user">commercial</prohibits>')], ""),
        ([("/", NO_AI), ("https://a.example/bücher/*.html$", FREE)], ""),
        ([("/b%C3%BCcher/", NO_AI), ("/", FREE)], "retrieval training"),
        ([("/other/", NO_AI), ("https://b.example/", NO_AI)], ""),
    ],
)
def test_what_a_licence_reserves(contents, against):
    found = opt_outs.of_licence(rsl.Licence(document(*contents).encode()), "https://a.example/b%c3%bccher/1.html")
    assert sorted(purpose for one in found for purpose in one.purposes) == against.split()


@pytest.mark.parametrize(
    ("lines", "ours"),
    [
        ("License: /all|User-agent: other|License: /theirs|Disallow: /", ["/all"]),
        ("User-agent: other|Disallow: /||License: /all", ["/all"]),
        ("License: /all|User-agent: crawlmgr|Allow: /|License: /ours", ["/ours"]),
    ],
)
def test_whose_licence_robots_txt_names(lines, ours):
    assert Robots.parse(lines.replace("|", "\r\n").encode()).licences == ours


def test_a_page_that_robots_txt_s_licence_reserves_is_not_fetched_and_the_price_is_told(state, serve):
    routes = {"/robots.txt": text("License: /terms"), "/terms": served(("/paid/", PAID))}
    web = serve(routes | {"/": page("home", "/paid/a"), "/paid/a": page("a")})
    crawled = crawl(web)
    assert crawled.paths == ["/"] and "/paid/a" not in web.paths
    assert "asks for payment (crawl USD 0.015)" in crawled.run.fates.get(reason=Reason.RESERVED).detail


@pytest.mark.parametrize("connections", [1, 4])
@pytest.mark.parametrize("way", ["header", "link"])
def test_a_linked_licence_is_read_once_and_counts_for_unchanged_pages_too(state, serve, way, connections):
    terms = serve({"/l": served(("/p1", NO_AI))})
    marks = {
        "header": {"headers": {"Link": f'<{terms.url}l>; type="{rsl.MEDIA_TYPE}"; rel="license"'}},
        "link": {"head": f'<link rel="license" type="{rsl.MEDIA_TYPE}" href="{terms.url}l">'},
    }
    routes = {f"/p{n}": page(f"page {n}", **marks[way]) for n in range(6)}
    web = serve(routes | {"/": page("home", *routes)}, etags=True)
    assert set(routes) - set(crawl(web, connections=connections).paths) == {"/p1"}
    assert terms.paths == ["/l"] and len(web.page_paths) == 7
    terms.routes["/l"] = served(("/p2", NO_AI))
    crawled = crawl(web)
    assert set(routes) - set(crawled.paths) == {"/p2"} and crawled.stage("fetch").reasons[Reason.NOT_MODIFIED] == 5


def test_an_inline_licence_counts(state, serve):
    web = serve({"/": page("home", head=f'<script type="{rsl.MEDIA_TYPE}">{document(("", NO_AI))}</script>')})
    assert crawl(web).fates("extract") == {"/": Reason.RESERVED}


def test_terms_that_cannot_be_had_fail_their_pages_and_a_missing_file_has_none(state, serve):
    link = {"Link": f'</l>; rel=license; type="{rsl.MEDIA_TYPE}"'}
    web = serve({"/": page("home", "/a"), "/a": page("a", headers=link), "/l": Answer(status=500)})
    crawled = crawl(web)
    assert crawled.fates("fetch")["/a"] is Reason.LICENCE_UNREACHABLE
    del web.routes["/l"]
    assert rerun(crawled, "fetch", failed_only=True).paths == ["/", "/a"]


def test_a_held_licence_lifts_the_reservations_of_its_publisher_alone_and_is_on_record(state, serve):
    web = serve({"/robots.txt": text("License: /l\nUser-agent: *\nDisallow: /closed"), "/l": served(("/", NO_AI))})
    web.routes |= {"/": page("home", "/closed", "/photo"), "/closed": page("closed")}
    crawled = crawl(web, publisher_licence="Contract 7 of March")
    (record,) = crawled.records
    assert record.metadata["license"] == "Held from the publisher: Contract 7 of March"
    assert (record.metadata["opt_outs"], record.metadata["reserved_against"]) == (
        "RSL licence that prohibits ai-all",
        "retrieval",
    )
    assert Event.objects.get(action="recorded a licence").detail == "Contract 7 of March"
    assert not Site.objects.get().licence.covers("https://elsewhere.example/")
    assert crawl(web, publisher_licence="").records == []
