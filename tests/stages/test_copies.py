"""Which pages of a site are copies, and which of them survives."""

import re

import pytest

from crawlmgr.engine.outcomes import Reason
from stages.reporting import explain
from tests.support.crawling import crawl
from tests.support.web import Answer, page, prose, text

pytestmark = pytest.mark.one_database

SHARED = prose("what all of them say", 7)


def article(title, own="", shared=SHARED):
    return Answer(f"<html lang=en><title>{title}</title><article><h1>{title}</h1><p>{own}</p>{shared}</article>")


def site(serve, routes):
    return serve(routes | {"/": page("home", *routes)})


def plain(html):
    return re.sub("</p>", "\n\n", html).replace("<p>", "")


def test_pages_with_a_title_and_a_paragraph_of_their_own_are_both_kept(state, serve):
    cook, mate = (
        "You will feed a crew of twelve on passages of a week.",
        "You stand the night watch and keep the log in order.",
    )
    routes = {"/cook": article("Cook", cook), "/mate": article("Mate", mate), "/cook/print": article("Print", cook)}
    assert crawl(site(serve, routes)).paths == ["/", "/cook", "/mate"]


@pytest.mark.parametrize(
    ("paths", "survivor"),
    [
        ("/1.0/a /2.0/a /latest/a", "/latest/a"),
        ("/v2.9/a /v2.10/a /next/a", "/v2.10/a"),
        ("/docs/1.0/a /docs/manual/a /docs/next/a", "/docs/manual/a"),
        ("/de/a /en-us/a /fr/a", "/en-us/a"),
    ],
)
def test_the_newest_version_and_the_language_that_fits_survive(state, serve, paths, survivor):
    assert crawl(site(serve, dict.fromkeys(paths.split(), article("Set-up")))).paths == ["/", survivor]


def test_a_published_survivor_yields_to_a_newer_version_or_to_the_site_s_preference(state, serve):
    crawl(web := site(serve, {"/1.0/a": article("Set-up")}))
    web.routes |= {"/": page("home", "/1.0/a", "/2.0/a"), "/2.0/a": article("Set-up")}
    assert crawl(web).paths == ["/", "/2.0/a"]
    assert crawl(web, prefer=["/lts/", r"/1\.0/"]).paths == ["/", "/1.0/a"]


def test_a_source_yields_to_its_page_but_a_file_that_only_shares_its_name_does_not(state, serve):
    routes = {"/guide/": article("Guide"), "/guide.md": text(f"# Guide\n\n{plain(SHARED)}\n\n```\nsend\n```")}
    routes |= {"/api.html": article("API", shared=prose("api")), "/_sources/api.rst.txt": text(".. automodule:: kite")}
    routes |= {"/notes": article("Notes", shared=prose("notes")), "/notes.txt": text("Zwölf Boxkämpfer jagen Viktor.")}
    crawled = crawl(web := site(serve, routes))
    assert crawled.paths == ["/", "/api.html", "/guide/", "/notes", "/notes.txt"]
    assert str(explain.why(f"{web.url}guide.md")[0].fates[-1]) == f"the source of {web.url}guide/"


def test_a_page_that_only_gathers_others_is_their_duplicate(state, serve):
    parts = [prose(f"chapter {n}", 6 + n) for n in range(3)]
    routes = {f"/c{n}": article("Chapter", shared=part) for n, part in enumerate(parts)}
    routes |= {"/book": article("Chapter", shared="".join(parts)), "/llms-full.txt": text(plain("".join(parts[:2])))}
    routes |= {"/essay": article("Essay", shared=parts[0] + prose("its own words", 8) + parts[2])}
    crawled = crawl(web := site(serve, routes))
    assert crawled.paths == ["/", "/c0", "/c1", "/c2", "/essay"]
    fate = explain.why(f"{web.url}book")[0].fates[-1]
    assert fate.reason == Reason.GATHERS and "and at least" in fate.detail
