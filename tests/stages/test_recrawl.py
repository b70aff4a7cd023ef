"""A second run fetches only what changed, and loses nothing by accident."""

import io
import json
from collections import Counter
from datetime import timedelta

import pytest
from django.db.models import Sum

from crawlmgr.engine.outcomes import Reason
from sites.models import Site
from stages.corpus import changes, exports
from stages.models import File, Page
from tests.support.crawling import crawl, rerun
from tests.support.web import Answer, html, page, redirect, text, tree, xml


def downloads(web):
    return [asked.path for asked in web.log if asked.status == 200 and asked.path in web.page_paths]


def again(web, **options):
    web.log.clear()
    return crawl(web, **options)


def feed(first, second):
    chosen = exports.published([second.site])
    exports.write_changes(chosen, first.run, ".jsonl", file := io.BytesIO())
    return [json.loads(line) for line in file.getvalue().splitlines()]


def test_only_what_changed_is_downloaded_stored_and_fed(state, serve):
    web = serve(tree(500), etags=True)
    first = crawl(web)
    ids = {record.url: record.id for record in first.records}
    web.routes |= {f"/p{n}": page(f"the new page {n}", f"/new{n}" if n == 100 else "/") for n in range(100, 105)}
    web.routes |= {"/new100": page("a newcomer"), "/p499": Answer(status=410)}
    second = again(web)
    assert len(downloads(web)) == 6 and len(second.records) == 500
    assert second.stage("extract").reasons == {Reason.RECORDS_REUSED: 494, Reason.EXTRACTED: 6}
    entries = feed(first, second)
    assert Counter(entry["change"] for entry in entries) == {"changed": 5, "added": 1, "removed": 1}
    assert all(ids[entry["url"]] == entry["id"] for entry in entries if entry["change"] != "added")
    sizes = [File.objects.filter(run=one.run).aggregate(size=Sum("size"))["size"] for one in (first, second)]
    assert sizes[1] < sizes[0] / 8


def test_validators_go_back_as_they_came(state, serve):
    marks = {"ETag": 'W/"a b"', "Last-Modified": "Sunday, 06-Nov-94 08:49:37 GMT"}
    web = serve(
        {
            "/": lambda asked: (
                Answer(status=304) if asked.headers["If-None-Match"] else page("home", "/a", headers=marks)
            ),
            "/a": page("a"),
        }
    )
    first = crawl(web).records
    second = again(web)
    sent = next(asked.headers for asked in web.log if asked.path == "/")
    assert (sent["If-None-Match"], sent["If-Modified-Since"]) == tuple(marks.values())
    assert second.fates("fetch") == {"/": Reason.NOT_MODIFIED, "/a": Reason.SAME_BODY}
    assert second.records == first


def test_an_unchanged_page_keeps_its_links(state, serve):
    web = serve(tree(3) | {"/p2": Answer(status=404)}, etags=True)
    crawl(web)
    web.routes["/p2"] = page("here at last")
    assert again(web).holding("here at last") == 1
    assert downloads(web) == ["/p2"]


def test_new_settings_extract_again_from_storage_or_else_from_the_site(state, serve):
    web = serve(tree(3), etags=True)
    crawl(web)
    assert (again(web, keep_links=True).stage("extract").reasons, downloads(web)) == ({Reason.EXTRACTED: 3}, [])
    File.objects.filter(kind=File.Kind.PAGES).delete()
    assert (len(again(web).records), downloads(web)) == (3, [])
    assert (again(web, keep_links=False).stage("extract").reasons, len(downloads(web))) == ({Reason.EXTRACTED: 3}, 3)


def test_full_downloads_everything(state, serve):
    web = serve(tree(3), etags=True)
    crawl(web)
    assert (again(web, full=True).stage("extract").reasons, len(downloads(web))) == ({Reason.EXTRACTED: 3}, 3)


def test_a_change_outside_the_main_content_is_no_change(state, serve):
    web = serve({"/": page("home")})
    first = crawl(web)
    web.routes["/"] = Answer(html("home").replace("</body>", "<footer>Open daily from nine</footer></body>"))
    second = again(web)
    assert (second.stage("fetch").reasons, feed(first, second)) == ({Reason.FETCHED: 1}, [])


def test_the_feed_shows_what_a_rerun_changed(state, serve):
    first = crawl(
        serve(tree(2) | {"/p1": page("x", extra='<p>It is all in the <a href="/">chart</a> of the bay.</p>')})
    )
    Site.objects.update(keep_links=True)
    (entry,) = feed(first, rerun(first, "extract"))
    lines = changes.difference(*changes.between(first.site).versions(entry["id"]))
    assert [line[:22] for line in lines if line[0] in "+-"] == ["-It is all in the char", "+It is all in the [cha"]


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        ({"/p1": Answer(status=404)}, False),
        ({"/p1": redirect("/p2", 301)}, False),
        ({"/robots.txt": text("User-agent: *\nDisallow: /p1")}, False),
        ({"/p1": page("page 1", head="<meta name=robots content=noindex>")}, False),
        ({"/p1": Answer(status=500)}, True),
        ({"/p1": Answer(status=403)}, True),
        ({"/p1": redirect("/p2", 302)}, True),
        ({"/p1": Answer("<title>Just a moment...</title><p>Checking your browser before accessing</p>")}, True),
        ({"/": page("page 0")}, True),
    ],
)
def test_what_removes_a_record_at_once(state, serve, change, stays):
    web = serve(tree(4))
    crawl(web)
    web.routes |= change
    assert again(web).holding("tells of page 1,") == stays


def test_a_limit_removes_nothing_and_leaving_the_scope_does(state, serve):
    web = serve(tree(6))
    crawl(web)
    assert again(web, max_pages=2).stage("dedupe").reasons == {Reason.KEPT: 2, Reason.KEPT_FROM_BEFORE: 4}
    assert again(web, exclude=["p[45]"]).paths == ["/", "/p1", "/p2", "/p3"]


@pytest.mark.parametrize(("days_apart", "runs_with_it"), [(20, 2), (11, 3)])
def test_a_page_goes_after_failing_in_three_runs_over_thirty_days(
    state, serve, settings, clock, days_apart, runs_with_it
):
    settings.MAX_ATTEMPTS = 1
    web = serve(tree(4))
    crawl(web)
    web.routes["/p1"] = Answer(status=500)
    for _ in range(runs_with_it):
        assert "/p1" in rerun(again(web), "dedupe").paths
        clock.advance(timedelta(days=days_apart))
    last = again(web)
    assert (last.fates("dedupe")["/p1"], last.paths) == (Reason.FAILING_TOO_LONG, ["/", "/p2", "/p3"])


def test_one_good_read_starts_the_count_again(state, serve, settings):
    settings.MAX_ATTEMPTS = 1
    web = serve(tree(3) | {"/p1": lambda asked: page("a") if len(crawls) != 1 else Answer(status=500)})
    crawls = []
    for expected in (0, 1, 0):
        crawls.append(again(web))
        assert Page.objects.get(url__endswith="/p1").failed_runs == expected


def test_pages_are_visited_when_their_rule_or_their_sitemap_says(state, serve, clock):
    def sitemap(asked):
        return xml(f"<urlset><url><loc>/doc/b</loc><lastmod>{modified}</lastmod></url></urlset>")

    routes = {"/": page("home", "/news", "/doc/a", "/doc/b"), "/sitemap.xml": sitemap}
    web, modified = serve(routes | {path: page(path) for path in ("/news", "/doc/a", "/doc/b")}), "2001-01-01"
    crawl(web, frequency="weekly", url_rules=["/news every=6h"])
    clock.advance(timedelta(hours=6))
    second = again(web)
    assert (web.page_paths, len(second.records), second.fates("fetch")["/"]) == (["/news"], 4, Reason.NOT_DUE)
    modified = clock.now().isoformat()
    clock.advance(timedelta(hours=6))
    Page.objects.filter(url__endswith="/news").update(checked_at=clock.now())
    again(web)
    assert web.page_paths == ["/doc/b"]
    clock.advance(timedelta(days=6, hours=10))
    again(web)
    assert sorted(web.page_paths) == ["/", "/doc/a", "/news"]


def test_a_site_can_forbid_revisits_for_some_days(state, serve, clock):
    web = serve(tree(3))
    crawl(web, revisit_days=3)
    for days, asked in [(2, 0), (1, 3)]:
        clock.advance(timedelta(days=days))
        assert (len(again(web).records), len(web.page_paths)) == (3, asked)
