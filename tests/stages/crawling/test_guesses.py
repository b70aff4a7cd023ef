"""Sitemaps that nothing announces."""

from datetime import timedelta

import pytest

from crawlmgr.engine.outcomes import Reason
from stages.crawling import probes
from tests.support.crawling import crawl, rerun
from tests.support.web import Answer, page, redirect, sitemap, text, xml

pytestmark = pytest.mark.one_database

PAGES = {"/docs/": page("home"), "/docs/orphan": page("the orphan")}
MAP = xml(sitemap("/docs/orphan"))
LLMS = text("# Quay\n\n> It has a `<title>` too.\n\n- [Cranes](/docs/orphan): lifting\n")


@pytest.mark.parametrize(
    "routes",
    [
        {"/docs/sitemap.xml": MAP},
        {"/wp-sitemap.xml": MAP},
        {"/sitemap.xml": redirect("/docs/"), "/sitemap_index.xml": MAP},
        {"/sitemap.xml": redirect("/sitemap.xml/"), "/sitemap-index.xml": MAP},
        {"/llms.txt": LLMS},
        {"/docs/llms.txt": LLMS},
    ],
)
@pytest.mark.one_database
def test_it_is_found_in_every_run(state, serve, routes):
    web = serve(PAGES | routes)
    for _ in range(2):
        assert crawl(f"{web.url}docs/").fates("discover")["/docs/orphan"] is Reason.LISTED


@pytest.mark.parametrize("routes", [{"/sitemap.xml": MAP}, {"/robots.txt": text("Sitemap: /m"), "/m": MAP}])
def test_other_names_are_not_tried_where_a_sitemap_is_known(state, serve, routes):
    crawl(f"{(web := serve(PAGES | routes)).url}docs/")
    assert not set(probes.OTHER_NAMES) & set(web.paths)


def test_what_was_tried_in_vain_is_left_alone_for_a_month(state, serve, clock):
    web = serve(PAGES)

    def asked(**options):
        web.log.clear()
        crawl(f"{web.url}docs/", **options)
        clock.advance(timedelta(days=11))
        return sorted(web.paths)

    first, usual = asked(), ["/.well-known/tdmrep.json", "/docs/", "/robots.txt", "/sitemap.xml"]
    assert len(first) == len(usual) + 3 + len(probes.OTHER_NAMES)
    assert [asked(), asked(), asked(), asked(full=True)] == [usual, usual, first, first]


def test_a_page_to_which_unknown_paths_lead_is_still_a_page(state, serve):
    routes = {"/": page("home", "/a"), "/a": page("a", "/b"), "/b": page("b"), "/robots.txt": text("")}
    assert crawl(serve(routes | {"*": redirect("/b")})).paths == ["/", "/a", "/b"]


@pytest.mark.parametrize("stage", ["discover", "fetch"])
@pytest.mark.parametrize("path", ["/sitemap.xml", "/m"])
def test_a_server_error_is_a_failure_that_a_retry_repeats(state, serve, stage, path):
    web = serve(PAGES | {path: Answer(status=503), "/robots.txt": text("Sitemap: /m" if path == "/m" else "")})
    crawled = crawl(f"{web.url}docs/")
    assert crawled.fates("discover")[path] is Reason.SERVER_ERROR
    web.routes[path] = MAP
    web.log.clear()
    assert rerun(crawled, stage, failed_only=True).paths == ["/docs/", "/docs/orphan"]
    assert "/docs/" not in web.paths
