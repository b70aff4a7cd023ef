"""A run's frontier stays in proportion to its page limit, and what it leaves out is counted."""

import io

import pytest
from django.core.management import call_command

from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy import bounds
from crawlmgr.engine.policy.traps import Traps
from stages.reporting import explain
from tests.support.crawling import add_site, crawl, rerun
from tests.support.documents import PNG
from tests.support.web import Answer, page, redirect, sitemap, text, xml


@pytest.fixture
def small(state, monkeypatch):
    """Room for 20 pages, 8 images and 12 refusals."""
    monkeypatch.setattr(bounds, "LEAST_LIMIT", 4)


def paths(name, count):
    return [f"/{name}{number}" for number in range(count)]


def elsewhere(count):
    return [f"http://elsewhere.invalid{path}" for path in paths("x", count)]


def site_of(*links, **routes):
    return {"/": page("home", *links), "*": lambda asked: page(asked.path), "/sitemap.xml": Answer(status=404)} | routes


def test_thousands_of_links_are_counted_and_every_report_says_so(state, serve, admin):
    web = serve({"/": page("home", *paths("a", 4000)), "/a0": page("first", *paths("b", 4000))})
    crawled = crawl(web, max_pages=2)
    assert (crawled.run.entries.count(), len(crawled.records)) == (1003, 2)
    discover = crawled.stage("discover")
    assert (discover.inputs, discover.reasons[Reason.UNLISTED_LINK]) == (8003, 7000)

    call_command("status", crawled.site.slug, stdout=(out := io.StringIO()))
    assert "7,000 dropped: a link in scope, counted but not listed" in out.getvalue()
    assert "counted but not listed" in admin.get(f"/admin/runs/{crawled.run.pk}/").text
    listing = admin.get(f"/admin/runs/{crawled.run.pk}/urls/discover/?outcome=dropped")
    assert "Counted but not listed: 7,000 URLs" in listing.text and listing.context["window"].count == 2
    (story,) = explain.why(f"{web.origin}/b7")
    assert story.entry is None and "may be among 7,000 URLs that were counted but not listed" in story.note


@pytest.mark.parametrize("slice_seconds", [30, 0])
def test_refused_links_have_their_own_room_whatever_the_slices(small, serve, settings, slice_seconds):
    settings.SLICE_SECONDS = slice_seconds
    routes = site_of(*elsewhere(50), *paths("a", 15), **{"/a0": page("first", *paths("b", 15))})
    crawled = crawl(serve(routes), max_pages=3)
    reasons = crawled.stage("discover").reasons
    assert (reasons[Reason.OTHER_HOST], reasons[Reason.UNLISTED_REFUSAL]) == (12, 38)
    assert (reasons[Reason.LINKED], reasons[Reason.UNLISTED_LINK]) == (20, 10)
    assert crawled.paths == ["/", "/a0", "/a1"]


def test_a_sitemap_is_bounded_too(small, serve):
    web = serve(site_of())
    web.routes["/sitemap.xml"] = xml(sitemap(*(web.origin + path for path in paths("a", 50)), *elsewhere(20)))
    reasons = crawl(web, max_pages=2).stage("discover").reasons
    assert (reasons[Reason.LISTED], reasons[Reason.OTHER_HOST], reasons[Reason.UNLISTED_IN_LISTING]) == (20, 12, 38)


def test_a_full_frontier_still_takes_each_higher_priority(small, serve):
    web = serve(site_of(*paths("a", 50), *paths("good", 50), "/best"))
    crawled = crawl(web, max_pages=3, url_rules=["/best priority=2", "/good priority=1"])
    assert crawled.paths == ["/", "/best", "/good0"]
    assert crawled.stage("discover").reasons[Reason.UNLISTED_LINK] == 60


def test_a_full_frontier_still_takes_redirect_hops_and_images(small, serve):
    routes = site_of(*paths("a", 50)) | {
        "/a0": redirect("/moved"),
        "/moved": page("the move", extra='<p><img src="/old.png" width=400 height=300></p>'),
        "/old.png": redirect("/chart.png"),
        "/chart.png": Answer(PNG, type="image/png"),
    }
    crawled = crawl(serve(routes), max_pages=3, store_media=["images"])
    assert crawled.fates("fetch")["/moved"] is Reason.FETCHED
    assert crawled.fates("discover")["/old.png"] is Reason.EMBEDDED


def test_links_that_robots_txt_forbids_leave_room_for_the_others(small, serve):
    routes = site_of(*paths("edit", 50), *paths("a", 3), **{"/robots.txt": text("User-agent: *\nDisallow: /edit")})
    assert crawl(serve(routes), max_pages=4).paths == ["/", "/a0", "/a1", "/a2"]


def test_known_pages_keep_their_entries_and_records_behind_a_flood_of_links(small, serve):
    web = serve(site_of("/linked", "/orphan"))
    assert crawl(web, max_pages=4).paths == ["/", "/linked", "/orphan"]
    web.routes["/"] = page("home", *paths("a", 50), "/linked")
    crawled = crawl(web, max_pages=4)
    assert {"/linked", "/orphan"} <= set(crawled.paths)
    assert crawled.fates("discover")["/linked"] is Reason.LINKED
    assert crawled.stage("discover").reasons[Reason.UNLISTED_LINK] == 30


def test_a_rerun_of_fetch_counts_anew_and_lists_what_a_higher_limit_has_room_for(small, serve):
    web = serve(site_of(*paths("a", 30)))
    crawled = rerun(crawl(web, max_pages=2), "fetch")
    assert crawled.stage("discover").reasons[Reason.UNLISTED_LINK] == 10
    add_site(web, max_pages=6)
    reasons = rerun(crawled, "fetch").stage("discover").reasons
    assert (reasons[Reason.LINKED], reasons[Reason.UNLISTED_LINK]) == (30, 0)


def test_links_into_a_trap_leave_room_for_the_others(small, serve, monkeypatch):
    monkeypatch.setattr(Traps, "closed_lane", lambda self, lead: "/day" if "/day" in lead.url else None)
    assert crawl(serve(site_of(*paths("day", 50), *paths("a", 3))), max_pages=4).paths == ["/", "/a0", "/a1", "/a2"]
