"""Gaps are taken from the server's own log, and only their lower bounds are checked."""

import itertools
import time
from email.utils import formatdate

import pytest

from crawlmgr.engine.outcomes import Reason
from stages import operations
from stages.models import Run
from tests.support.crawling import add_site, crawl, finish, rerun
from tests.support.web import Answer, page, redirect, text, tree


def gaps(log):
    return [after.started - before.ended for before, after in itertools.pairwise(log)]


def gap_after(web, status):
    return next(gap for asked, gap in zip(web.log, gaps(web.log), strict=False) if asked.status == status)


def together(*sites):
    return finish(*operations.run_now(sites, "test"))


@pytest.mark.one_database
def test_the_delay_counts_from_the_end_of_each_reply_robots_txt_and_hops_included(state, serve):
    web = serve(tree(3) | {"/p1": redirect("/moved"), "/moved": page("moved")}, latency=0.05)
    crawl(web, delay=0.15)
    assert len(web.log) == 13 and min(gaps(web.log)) >= 0.15


@pytest.mark.one_database
def test_crawl_delay_holds_at_no_delay_and_with_many_connections(state, serve):
    web = serve(tree(4) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 0.2")})
    crawl(web, connections=4)
    assert min(gaps(web.log)) >= 0.2


def test_sites_that_share_a_host_take_turns(state, serve, settings):
    settings.SLICE_SECONDS = 0.3
    routes = {f"/{s}/{n or ''}": page(f"{s} {n}", *map(str, range(1, 8))) for s in "abc" for n in range(8)}
    web = serve(routes)
    crawled = together(*(add_site(f"{web.url}{name}/", delay=0.08) for name in "abc"))
    assert [len(one.records) for one in crawled] == [8, 8, 8]
    assert min(gaps(web.log)) >= 0.08
    turns = [name for name, _ in itertools.groupby(path[1] for path in web.page_paths if path[-1].isdigit())]
    assert len(turns) > 3


@pytest.mark.one_database
def test_connections_are_used_side_by_side_up_to_their_number(state, serve):
    web = serve(tree(25), latency=0.1)
    assert len(crawl(web, connections=3).records) == 25
    assert max(sum(other.started <= asked.started < other.ended for other in web.log) for asked in web.log) == 3


@pytest.mark.parametrize(
    ("status", "retry_after", "least"),
    [
        (429, lambda: "1", 1),
        (503, lambda: formatdate(time.time() + 2, usegmt=True), 1),
        (429, lambda: "3", 3),
        (429, lambda: None, 0.5),
    ],
)
def test_a_host_that_asks_for_a_pause_gets_one(state, serve, status, retry_after, least):
    def busy_once(asked):
        return page("at last") if asked.count > 1 else Answer(status=status, headers={"Retry-After": retry_after()})

    web = serve(tree(3) | {"/p1": busy_once})
    assert crawl(web).holding("at last") == 1
    assert gap_after(web, status) >= least


@pytest.mark.one_database
def test_a_slow_host_delays_no_other(state, serve):
    quick = serve(tree(10))

    def after_the_other(asked):
        while len(quick.page_paths) < 10:
            time.sleep(0.01)
        return page("slow")

    crawled = together(add_site(serve({"/": after_the_other})), add_site(quick))
    assert [len(one.records) for one in crawled] == [1, 10]


@pytest.mark.parametrize("outage", ["refuses", "502"])
def test_a_host_that_stays_down_fails_its_run_and_a_rerun_finishes_it(state, serve, outage):
    web = serve(tree(60))
    routes = web.routes

    def last_words(asked):
        web.routes = {"*": Answer(status=502)}
        if outage == "refuses":
            web.stop()
        return routes["/p9"]

    web.routes = routes | {"/p3": last_words}
    failed = crawl(web)
    assert (failed.run.status, failed.run.reason, failed.records) == (Run.Status.FAILED, Reason.HOST_DOWN, [])
    assert len(web.log) < 25
    web.routes = routes
    if outage == "refuses":
        web.start()
    assert rerun(failed, "fetch", failed_only=True).run.status == Run.Status.SUCCEEDED


def test_a_host_that_comes_back_loses_no_page(state, serve):
    routes = tree(30)
    web = serve()
    web.routes["*"] = lambda asked: (
        Answer(status=502) if 6 < len(web.log) <= 14 else routes.get(asked.path, Answer(status=404))
    )
    assert len(crawl(web).records) == 30


def test_many_broken_pages_in_a_row_do_not_fail_a_healthy_host(state, serve):
    broken = {f"/b{n}": Answer(status=500) for n in range(12)}
    crawled = crawl(serve({"/": page("home", *broken, "/last"), "/last": page("last")} | broken))
    assert (crawled.paths, crawled.stage("fetch").reasons[Reason.SERVER_ERROR]) == (["/", "/last"], 12)


def test_a_further_host_that_is_down_fails_only_its_own_pages(state, serve):
    down = serve()
    down.stop()
    crawled = crawl(serve({"/": page("home", f"{down.url}x", "/a"), "/a": page("a")}), further_hosts=[down.origin])
    assert (crawled.paths, crawled.fates("fetch")["/x"]) == (["/", "/a"], Reason.CONNECTION_FAILED)
