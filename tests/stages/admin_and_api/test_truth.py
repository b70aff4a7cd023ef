"""What is said of runs and URLs after a cancel, a hold, a rerun or a change in mid-flight."""

from datetime import timedelta
from html import unescape

import pytest

from analytics.datasets import operations as datasets
from analytics.models import Dataset, SavedRecipe
from analytics.search import operations as search
from crawlmgr.accounts import audit
from crawlmgr.engine.outcomes import Reason
from sites.models import Site
from stages import actions, operations
from stages.admin import funnel
from stages.execution.loop import Loop
from stages.models import Export, Job, Run
from stages.reporting import explain, site_status
from stages.reporting.word_changes import marked
from tests.stages.corpus.test_health import CHALLENGE
from tests.support.crawling import Crawled, add_site, crawl, finish, rerun
from tests.support.processes import wait_until
from tests.support.threads import in_background
from tests.support.web import page, tree

pytestmark = pytest.mark.usefixtures("state")


def cancelled_run(site):
    return operations.cancel(operations.run_now([site], "test")[0])


def under_way(web, **options):
    """A crawl that has asked for a dozen pages, and its thread."""
    [run] = operations.run_now([add_site(web, **options)], "test")
    working = in_background(Loop([run.pk]).run)
    wait_until(lambda: len(web.page_paths) >= 12)
    return run, working


@pytest.fixture
def slow(serve, settings):
    settings.LEASE_SECONDS = 3
    return serve(tree(400), latency=0.05)


def test_a_cancelled_run_counts_the_pages_that_it_had_fetched(slow, user):
    run, working = under_way(slow)
    actions.cancel(user("operator"), run)
    working.join()
    run.refresh_from_db()
    fetched = Crawled(run).stage("fetch").reasons[Reason.FETCHED]
    assert run.status == "cancelled" and 12 <= fetched >= len(slow.page_paths) - run.site.connections


@pytest.mark.parametrize(
    ("change", "reason"), [({"max_pages": 5}, Reason.PAGE_LIMIT), ({"exclude": ["/p"]}, Reason.EXCLUDED)]
)
def test_new_options_reach_the_slice_that_is_at_work(slow, change, reason):
    run, working = under_way(slow)
    Site.objects.update(**change)
    working.join()
    [crawled] = finish(run)
    assert crawled.run.status == "succeeded" and crawled.stage("fetch").reasons[reason]
    assert len(slow.page_paths) == len(set(slow.page_paths)) < 200


def test_a_longer_delay_reaches_the_slice_that_is_at_work(slow, user):
    run, working = under_way(slow)
    Site.objects.update(delay=0.5)
    wait_until(lambda: slow.log[-1].started - slow.log[-2].started > 0.5)
    actions.cancel(user("operator"), run)
    working.join()
    assert len(slow.page_paths) < 200


def test_a_rerun_leaves_who_started_the_run(crawled, user, api):
    actions.rerun(user("operator"), crawled.run, "dedupe", failed_only=False)
    run = api.get(f"runs/{crawled.run.pk}/").json()
    assert (run["started_by"], [stage["started_by"] for stage in run["stages"]]) == ("test", ["", "", "", "operator"])


def test_a_held_run_says_so_and_so_does_the_url_search(serve, admin, api):
    first = crawl(web := serve(tree(14)))
    web.routes = {"/": web.routes["/"]}
    held = crawl(web).run
    assert [(run["id"], run["held"]) for run in api.all("runs/?held=true")] == [(held.pk, True)]
    for path in ("/admin/runs/?held=true", f"/admin/runs/{held.pk}/"):
        assert 'cm-degraded">held<' in (text := admin.get(path).text) and 'cm-succeeded">succeeded' not in text
    [story] = explain.why(f"{web.origin}/p3")
    assert story.standing == f"published, from run {first.run.pk}; run {held.pk}, which is held back, would remove it"
    assert "Open the record" in admin.get(f"/admin/why/?url={web.origin}/p3").text


def test_the_url_search_answers_from_the_last_run_that_met_it(serve, admin):
    first = crawl(web := serve({"/": page("home", "/a", "/b"), "/a": page("a"), "/b": page("b")}))
    web.routes = {"/": page("home", "/a"), "/a": page("a")}
    removing = crawl(web).run
    last_good, cancelled = crawl(web).run, cancelled_run(first.site)
    [kept], [gone] = (explain.why(f"{web.origin}/{name}") for name in "ab")
    assert (kept.run, kept.is_published) == (last_good, True) and f"{cancelled.pk}, has not met" in kept.standing
    assert gone.run.pk >= removing.pk and not gone.is_published and gone.fates[-1].reason == Reason.NOT_FOUND
    assert "never met" not in admin.get(f"/admin/why/?url={web.origin}/a").text


def test_cancelling_a_run_does_not_clear_a_failing_site(serve, admin):
    failed = crawl(serve({}))
    cancelled_run(failed.site)
    assert site_status.needing_attention(5) == ([(failed.site, site_status.Concern.FAILED)], 1)
    assert f"Open run {failed.run.pk}" in admin.get(f"/admin/sites/{failed.site.slug}/").text


@pytest.mark.parametrize("stage", ["fetch", "extract"])
def test_retrying_a_bot_challenge_asks_for_that_page_again(serve, stage):
    crawled = crawl(web := serve(tree(8) | {"/p3": CHALLENGE}), revisit_days=30)
    web.routes, web.log = tree(8), []
    again = rerun(crawled, stage, failed_only=True)
    assert web.page_paths == ["/p3"] and len(again.records) == 8 and again.run.status == Run.Status.SUCCEEDED


def test_the_records_of_analytics_open_their_urls(web, admin):
    run = crawl(web, analytics=True).run
    assert f"{web.origin}/tides" in admin.get(f"/admin/runs/{run.pk}/urls/analytics/?outcome=records").text


def test_a_preview_does_not_blame_robots_txt_for_what_it_could_not_reach(web, admin):
    text = admin.post(f"/admin/sites/{add_site(web, allow_private=False).slug}/preview/").text
    assert "not read" in text and "not allowed" not in text
    site = add_site(web, field_rules=["title = h1"])
    assert '"title": "Logbook"' in unescape(admin.post(f"/admin/sites/{site.slug}/preview/").text)


def test_the_changed_words_are_marked():
    lines = [
        " same",
        "-The tide is low today.",
        "-价格是五元",
        "+The tide is high today.",
        "+价格是六元",
        "@@",
        "-a",
        "+b",
    ]
    assert marked(lines) == [
        [" same"],
        ["-The tide is ", "low", " today."],
        ["-价格是", "五", "元"],
        ["+The tide is ", "high", " today."],
        ["+价格是", "六", "元"],
        ["@@"],
        ["-a"],
        ["+b"],
    ]


def test_a_runs_duration_counts_overlapping_stages_once_and_not_the_wait_for_a_rerun(serve):
    run = crawl(serve(tree(2))).run
    for stage, span in {"discover": (0, 2), "fetch": (2, 30), "extract": (5, 31), "dedupe": (900, 904)}.items():
        started, finished = (run.created_at + timedelta(seconds=second) for second in span)
        run.stage_runs.filter(stage=stage).update(started_at=started, finished_at=finished)
    assert funnel.counts_of(Run.objects.get())["seconds"] == pytest.approx(35)


@pytest.mark.parametrize("action", [actions.delete, actions.pause, actions.resume, actions.run_now])
def test_an_action_that_is_cut_off_before_its_line_in_the_audit_log_is_not_done(user, monkeypatch, action):
    site = add_site("https://one.example/", paused=action in (actions.delete, actions.resume))
    monkeypatch.setattr(audit, "log", lambda *args, **kwargs: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        action(user("operator"), [site])
    assert Site.objects.get().paused == site.paused and not Run.objects.exists()


@pytest.mark.parametrize(
    "start",
    [
        lambda user: actions.export(user, Site.objects.all(), "jsonl"),
        lambda user: datasets.export(user, Site.objects.all(), "jsonl", {"language": ["en"]}),
        lambda user: datasets.build_unsaved({}, "test"),
        lambda user: datasets.build(SavedRecipe.objects.create(name="all", options={}), "test"),
        lambda user: search.rebuild("test"),
    ],
    ids=["export", "filtered export", "dataset", "recipe", "search index"],
)
def test_a_job_that_is_cut_off_before_its_line_in_the_audit_log_is_not_started(crawled, user, monkeypatch, start):
    jobs = Job.objects.count()
    monkeypatch.setattr(audit, "log", lambda *args, **kwargs: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        start(user("operator"))
    assert Job.objects.count() == jobs and not (Export.objects.exists() or Dataset.objects.exists())


@pytest.mark.parametrize("selector", [{"content_selector": ".nowhere"}, {"remove_selectors": "p, h1, a"}])
def test_rules_that_leave_fields_but_no_text_need_a_second_click(serve, admin, selector):
    site = crawl(serve(tree(3))).site
    typed = {"field_rules": "name = title", "rerun": "1"} | selector
    asked = admin.post(f"/admin/sites/{site.slug}/rules/", typed)
    assert "no text" in asked.context["doubt"].text and not Site.objects.get().field_rules
    admin.post(f"/admin/sites/{site.slug}/rules/", typed | {"sure": asked.context["doubt"].key})
    assert Site.objects.get().field_rules == ["name = title"]
