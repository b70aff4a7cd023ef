"""A run from end to end."""

import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawlmgr.engine.outcomes import Reason
from stages.execution.slices import Slice
from stages.files import tables
from stages.models import File, Page, Run, SiteState, StageRun
from tests.support.crawling import crawl
from tests.support.web import Answer, html, page, pdf, redirect, text, tree


def test_every_page_is_fetched_once_and_becomes_a_record(state, serve, settings):
    settings.COMMIT_PAGES = 10
    web = serve(tree(35))
    crawled = crawl(web)
    assert crawled.run.status == Run.Status.SUCCEEDED
    assert crawled.paths == sorted(web.routes) == sorted(web.page_paths)
    assert crawled.stage("dedupe").reasons == {Reason.KEPT: 35}
    assert File.objects.filter(kind=File.Kind.PAGES).count() == 5  # the start page, then batches of ten
    for stage_run in crawled.run.stage_runs.all():
        assert stage_run.status == StageRun.Status.DONE
        assert stage_run.server and stage_run.started_at <= stage_run.finished_at
        assert File.objects.filter(name__startswith=stage_run.storage_path).exists()


def test_pages_are_fetched_breadth_first_within_priority(state, serve):
    web = serve({"/": page("home", "/a", "/news/1", "/b"), "/a": page("a", "/deep"), "/news/1": page("n", "/news/2")})
    crawl(web, url_rules=["/news/ priority=5"])
    assert web.page_paths == ["/", "/news/1", "/news/2", "/a", "/b", "/deep"]


def test_a_run_of_many_short_slices_gives_the_same_result(state, serve, settings):
    settings.SLICE_SECONDS = 0.05
    web = serve(tree(30), latency=0.01)
    crawled = crawl(web)
    assert web.page_paths == list(web.routes)
    assert len(crawled.records) == 30
    assert crawled.run.batches.count() > 3


def test_the_whole_url_list_is_stored_as_the_file_of_discover(state, serve):
    web = serve({"/": page("home", "/a", "https://elsewhere.example/"), "/a": page("a", "/b.png")})
    crawl(web)
    stored = tables.read(File.objects.get(kind=File.Kind.URLS).name).to_pylist()
    assert {row["url"] for row in stored if row["reason"] == "no_listing"} >= {
        f"{web.url}sitemap.xml",
        f"{web.url}llms.txt",
    }
    assert {row["url"]: row["reason"] for row in stored if row["reason"] != "no_listing"} == {
        web.url: "start_url",
        f"{web.url}a": "linked",
        f"{web.url}b.png": "unwanted_type",
        "https://elsewhere.example/": "other_host",
    }


def test_the_page_limit_ends_a_run_with_success(state, serve):
    web = serve(tree(30) | {"/p1": redirect("/p2")})
    crawled = crawl(web, max_pages=5)
    assert crawled.run.status == Run.Status.SUCCEEDED
    assert crawled.paths == ["/", "/p2", "/p3", "/p4", "/p5"]
    assert crawled.fates("fetch")["/p6"] is Reason.PAGE_LIMIT
    assert "/p6" not in web.paths


def test_depth_is_the_shortest_way_even_past_a_retry_or_a_redirect(state, serve):
    flaky = lambda asked: Answer(status=500) if asked.count == 1 else page("flaky", "/c")  # noqa: E731
    routes = {
        "/": page("home", "/flaky", "/a"),
        "/flaky": flaky,
        "/a": page("a", "/b", "/go"),
        "/b": page("b", "/c", "/e"),
    }
    routes |= {"/c": page("c", "/d"), "/go": redirect("/e"), "/e": page("e")}
    crawled = crawl(serve(routes), max_depth=2)
    assert crawled.paths == ["/", "/a", "/b", "/c", "/e", "/flaky"]
    assert crawled.fates("discover")["/d"] is Reason.DEPTH_LIMIT


def test_patterns_decide_what_is_followed_and_what_yields_a_record(state, serve):
    routes = {"/": page("home", "/list", "/doc/1", "/doc/draft", "/shop"), "/list": page("list", "/doc/2")}
    web = serve(routes | {"*": lambda asked: page(asked.path)})
    crawled = crawl(web, include=["/doc/", "/list"], exclude=["draft"], follow_only=["/list$"])
    assert crawled.paths == ["/doc/1", "/doc/2"]
    assert crawled.fates("extract")["/"] is crawled.fates("extract")["/list"] is Reason.FOLLOW_ONLY
    assert crawled.fates("discover")["/shop"] is Reason.NOT_INCLUDED
    assert crawled.fates("discover")["/doc/draft"] is Reason.EXCLUDED


def test_the_scope_is_the_start_folder_and_further_hosts(state, serve):
    other = serve({"/x": page("the other host")})
    web = serve({"/docs/": page("docs", "/docs/a", "/blog", f"{other.url}x"), "*": lambda asked: page(asked.path)})
    assert crawl(f"{web.url}docs/").paths == ["/docs/", "/docs/a"]
    assert other.log == []
    wider = crawl(f"{web.url}docs/", scope="host", further_hosts=[other.origin])
    assert wider.paths == ["/blog", "/docs/", "/docs/a", "/x"]


def test_pdf_and_text_files_become_records(state, serve):
    routes = {"/": page("home", "/a.pdf", "/b.txt"), "/b.txt": text("Plain words, kept as they are.")}
    crawled = crawl(serve(routes | {"/a.pdf": Answer(pdf("Words in a PDF"), type="application/pdf")}))
    assert crawled.holding("Words in a PDF") == crawled.holding("Plain words") == 1


def test_a_page_that_cannot_be_parsed_is_stored_with_its_reason(state, serve):
    crawled = crawl(
        serve({"/": page("home", "/bad.pdf"), "/bad.pdf": Answer(b"%PDF-1.7 junk", type="application/pdf")})
    )
    assert crawled.fates("extract")["/bad.pdf"] is Reason.UNPARSEABLE
    assert Page.objects.get(url__endswith="bad.pdf").body_file is not None
    assert crawled.paths == ["/"]


def test_a_run_whose_start_url_cannot_be_read_fails_and_publishes_nothing(state, serve):
    web = serve({"/": page("home")})
    good = crawl(web)
    web.routes["/"] = Answer(status=403)
    failed = crawl(web)
    assert (failed.run.status, failed.run.reason) == (Run.Status.FAILED, Reason.ACCESS_DENIED)
    assert SiteState.objects.get().published.run == good.run


def test_one_readable_start_url_is_enough(state, serve):
    web = serve({"/a/": page("a")})
    crawled = crawl(f"{web.url}gone/", start_urls=[f"{web.url}gone/", f"{web.url}a/"])
    assert (crawled.run.status, crawled.paths) == (Run.Status.SUCCEEDED, ["/a/"])


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from([200, 200, 200, 301, 302, 404, 500]), st.lists(st.integers(0, 9), max_size=4)),
        max_size=9,
    ),
    st.integers(1, 12),
    st.none() | st.integers(0, 3),
)
def test_the_counts_add_up_on_any_site(state, serve, pages, max_pages, max_depth):
    routes = {"/": page("home", "/0", "/1", "/2")}
    for number, (status, targets) in enumerate(pages):
        links = [f"/{target}" for target in targets]
        routes[f"/{number}"] = Answer(html(number, *links), status, headers={"Location": links[0] if links else None})
    web = serve(routes)
    crawled = crawl(web, max_pages=max_pages, max_depth=max_depth)  # which checks the sums
    downloads = [asked.path for asked in web.log if asked.status == 200 and asked.method == "GET"]
    assert sorted(downloads) == crawled.paths
    assert len(downloads) <= max_pages


@pytest.mark.parametrize("late", [0.001, 5])
def test_slices_whose_time_is_up_at_once_still_fetch_every_page(state, serve, monkeypatch, late):
    def check(slice):
        slice._ends_at = time.monotonic() - late

    monkeypatch.setattr(Slice, "check", check)
    assert len(crawl(serve(tree(3))).records) == 3
