"""A run changes nothing lasting until it is published."""

from datetime import timedelta
from email.utils import parsedate_to_datetime

import pytest
from django.core.management import CommandError, call_command

from crawlmgr.engine import extraction
from crawlmgr.engine.outcomes import Reason
from crawlmgr.system.takedown import operations as takedowns
from stages import operations
from stages.corpus import publishing
from stages.models import Page, Run, SiteState
from tests.support.crawling import crawl, rerun
from tests.support.web import Answer, html, page, redirect, text

INNER = [f"/p{number}" for number in range(20)]
WHOLE = {"/": page("home", *INNER)} | {path: page(path) for path in INNER}
WITH_ORPHANS = WHOLE | {"/": page("home", *INNER[4:])}
BACK_SOON = Answer("<title>Works</title><p>We are making some improvements to this part, and will be back soon.</p>")
FRAMES = {path: Answer(f"<p>The text of {'x' * n} will be back.</p>") for n, path in enumerate(INNER)}
OUTAGES = {
    "404": dict.fromkeys(INNER, Answer(status=404)),
    "301": dict.fromkeys(INNER, redirect("/", 301)),
    "robots.txt": {"/robots.txt": text("User-agent: *\nDisallow: /p")},
    "noindex": {path: page(path, head="<meta name=robots content=noindex>") for path in INNER},
    "empty frames": FRAMES,
    "one text": dict.fromkeys(INNER, BACK_SOON),
}


@pytest.fixture
def web(state, serve):
    return serve(WHOLE, etags=True)


def texts(crawled):
    return {record.url: record.text for record in crawled.records}


def held():
    return SiteState.objects.get().held


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_held_run_forgets_no_page(web, outage):
    crawl(web)
    web.routes = WITH_ORPHANS
    before = texts(crawl(web))
    web.routes = WITH_ORPHANS | OUTAGES[outage]
    assert texts(crawl(web)) == before and held()
    web.routes = WITH_ORPHANS
    assert texts(crawl(web)) == before and len(before) == 21 and not held()


@pytest.mark.parametrize("outage", ["404", "noindex", "empty frames"])
def test_pages_that_the_next_run_cannot_read_keep_their_published_text_and_not_the_held_one(web, outage, settings):
    settings.MAX_ATTEMPTS = 1
    before = texts(crawl(web))
    web.routes = WHOLE | OUTAGES[outage]
    crawl(web)
    web.routes = WHOLE | dict.fromkeys(INNER[:3], Answer(status=500))
    assert texts(crawl(web)) == before and not held()
    web.routes = WHOLE | {"/p0": OUTAGES[outage]["/p0"]}  # now for good
    assert texts(crawl(web)).get(f"{web.url}p0") != before[f"{web.url}p0"]


def test_a_cancelled_run_forgets_no_page(web, settings):
    def cancel(asked):
        operations.cancel(Run.objects.get(finished_at=None))
        return Answer(status=404)

    settings.COMMIT_PAGES = 1
    crawl(web)
    web.routes = WITH_ORPHANS | OUTAGES["404"] | {"/p3": cancel}
    assert crawl(web).run.status == "cancelled" and Page.objects.filter(gone_in__isnull=False).count() > 16
    web.routes = WITH_ORPHANS
    assert len(crawl(web).records) == 21


def test_approval_forgets_the_pages_and_a_rerun_that_cannot_read_them_does_not(web, settings):
    settings.MAX_ATTEMPTS = 1
    crawl(web)
    web.routes = WHOLE | OUTAGES["404"]
    broken = crawl(web)
    web.routes = WHOLE | {"/p0": Answer(status=500)}
    assert len(rerun(broken, "fetch", failed_only=True).records) == 21 and not held()
    web.routes = WHOLE | OUTAGES["404"]
    publishing.approve(crawl(web).site, "test")
    assert Page.objects.count() == 1


@pytest.mark.parametrize(
    "broken", [FRAMES | {"/": BACK_SOON}, dict.fromkeys(INNER[:2], BACK_SOON)], ids=["held", "few"]
)
def test_a_maintenance_page_with_a_later_date_does_not_hide_the_real_one(state, serve, broken):
    def dated(answer, day):
        def reply(asked):
            modified, since = f"{day} Jan 2026 00:00:00 GMT", asked.headers["If-Modified-Since"]
            unchanged = since and parsedate_to_datetime(since) >= parsedate_to_datetime(modified)
            return Answer(status=304) if unchanged else Answer(answer.body, headers={"Last-Modified": modified})

        return reply

    web = serve(real := {path: dated(answer, 10) for path, answer in WHOLE.items()})
    before = texts(crawl(web))
    web.routes = real | {path: dated(answer, 20) for path, answer in broken.items()}
    crawl(web)
    web.routes = real
    back = crawl(web)
    assert texts(back) == before and not held() and back.stage("dedupe").reasons == {Reason.KEPT: 21}
    assert crawl(web).stage("fetch").reasons == {Reason.NOT_MODIFIED: 21}


@pytest.mark.parametrize("count", [2, 4, 6])
def test_distinct_pages_that_collapse_into_one_text_keep_their_records(web, count):
    before = texts(crawl(web))
    web.routes = WHOLE | dict.fromkeys(INNER[:count], BACK_SOON)
    for _ in range(2):
        collapsed = crawl(web)
        assert texts(collapsed) == before and collapsed.stage("extract").reasons[Reason.STAND_IN] == count
        assert collapsed.stage("dedupe").reasons == {Reason.KEPT: 21 - count, Reason.KEPT_FROM_BEFORE: count}
    web.routes = WHOLE | dict.fromkeys(["/p0", "/p19"], BACK_SOON)  # one stays so, and another turns
    assert texts(crawl(web)) == before
    web.routes = WHOLE
    assert crawl(web).stage("dedupe").reasons == {Reason.KEPT: 21}


def test_pages_that_stay_collapsed_go_as_failed_ones_do(web, clock):
    crawl(web)
    web.routes = WHOLE | dict.fromkeys(INNER[:3], BACK_SOON)
    for expected in (21, 21, 18, 19):
        assert len(crawl(web).records) == expected
        clock.advance(timedelta(days=20))


def test_a_page_that_becomes_a_copy_of_another_or_copies_that_change_together_are_no_collapse(web):
    web.routes = WHOLE | {"/p3": WHOLE["/p2"]}
    crawl(web)
    web.routes = WHOLE | {"/p1": WHOLE["/p0"]} | dict.fromkeys(["/p2", "/p3"], page("a new story"))
    changed = crawl(web)
    assert (len(changed.records), changed.holding("a new story"), changed.holding("of /p1,")) == (19, 1, 0)


CHANGES = [{"max_pages": 500}, {"max_pages": 15}, {"exclude": ["/p1$"]}, {"keep_links": True}, {"similarity": 0.9}]


@pytest.mark.parametrize("outage", ["404", "empty frames"])
@pytest.mark.parametrize("change", CHANGES, ids=str)
@pytest.mark.one_database
def test_a_change_of_options_excuses_no_loss_that_it_does_not_explain(web, change, outage):
    before = texts(crawl(web))
    web.routes = WHOLE | OUTAGES[outage]
    if change == CHANGES[0]:
        crawl(web)
    assert texts(crawl(web, **change)) == before and held()
    web.routes = WHOLE
    assert len(crawl(web).records) == 21 - ("exclude" in change) and not held()


@pytest.mark.parametrize(
    ("change", "records"),
    [
        ({"max_pages": 3}, 21),
        ({"max_depth": 0}, 1),
        ({"follow_only": ["/p"]}, 1),
        ({"include": ["/p1"]}, 11),
        ({"content_selector": "article > p:last-of-type"}, 21),
        ({"field_rules": ["other = title"]}, 21),
    ],
    ids=str,
)
@pytest.mark.one_database
def test_it_excuses_the_loss_that_it_explains_even_where_every_body_has_a_new_token(web, change, records):
    def with_token(path):
        return lambda asked: Answer(WHOLE[path].body.replace("<head>", f"<head><meta name=csrf content={asked.count}>"))

    web.routes = {path: with_token(path) for path in WHOLE}
    crawl(web, field_rules=["name = h1"])
    for _ in range(2):
        assert len(crawl(web, **change).records) == records and not held()


def test_a_new_extractor_excuses_no_broken_site(web, monkeypatch):
    before = texts(crawl(web))
    monkeypatch.setattr(extraction, "VERSION", extraction.VERSION + 1)
    web.routes = WHOLE | FRAMES
    assert texts(crawl(web)) == before and held()


def test_takedowns_are_no_symptom(web):
    crawl(web)
    for path in INNER[:10]:
        takedowns.take_down(web.origin + path, "test")
    assert len(crawl(web).records) == 11 and not held()


def test_a_page_left_open_cannot_publish_a_newer_held_run(web, admin, api):
    site = crawl(web, name="open").site
    web.routes = WHOLE | dict.fromkeys(INNER[:10], Answer(status=404))
    crawl(web)
    seen = held().pk
    assert f'name="snapshot" value="{seen}"' in admin.get(f"/admin/sites/{site.slug}/").text
    web.routes = {"/": Answer(html("home"))}
    newest = crawl(web)
    assert "Nothing was published" in admin.post("/admin/sites/open/approve/", {"snapshot": seen}, follow=True).text
    assert api.post("sites/open/approve/", {"snapshot": seen}).status_code == 409
    with pytest.raises(CommandError, match=f"of run {newest.run.pk}"):
        call_command("approve", "open", "--snapshot", seen)
    assert len(newest.records) == 21
    assert api.post("sites/open/approve/", {"snapshot": held().pk}).json()["records"] == 1


def test_a_stand_in_may_echo_the_address_a_time_and_a_reference(web):
    def back_soon(asked):
        echo = f"Requested: {asked.path} at 10:{len(web.log):02}. Reference {hash(asked.path) % 16**14:014x}-1"
        return Answer(f"{BACK_SOON.body}<p>{echo}</p>")

    before = texts(crawl(web))
    web.routes = WHOLE | dict.fromkeys(INNER[:3], back_soon)
    assert texts(crawl(web)) == before
    web.routes = WHOLE | {"/p1": back_soon}
    assert texts(crawl(web)) == before


def test_short_pages_that_all_get_new_text_in_one_frame_are_no_stand_ins(web):
    crawl(web)
    web.routes = WHOLE | {path: Answer(f"{BACK_SOON.body}<p>Price: ${n}9.00</p>") for n, path in enumerate(INNER[:3])}
    assert crawl(web).holding("Price") == 3


def test_a_mistyped_selector_does_not_publish_an_empty_site(web):
    crawl(web)
    assert len(crawl(web, content_selector=".nothere").records) == 21 and held()


@pytest.mark.parametrize("selector", [{"content_selector": ".nothere"}, {"remove_selectors": "body > *"}])
def test_a_mistyped_selector_beside_a_field_rule_does_not_publish_empty_texts(web, selector):
    before = texts(crawl(web, field_rules=["name = title"]))
    assert texts(crawl(web, **selector)) == before and held()
    publishing.approve(held().site, "test")
    assert set(texts(crawl(web)).values()) == {""} and not held()
