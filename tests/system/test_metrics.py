import re
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.core.management import call_command
from django.db.models import F

from crawlmgr.accounts import tokens
from crawlmgr.accounts.models import User
from sites.models import Site
from stages import live, operations
from stages.execution import runs, workers
from stages.execution.tick import tick
from stages.models import Run, Tally
from tests.support import metrics
from tests.support.crawling import add_site, crawl, rerun
from tests.support.environment import ROOT
from tests.support.processes import wait_until
from tests.support.web import page, tree

FETCHED = ("outcomes_total", "done", "fetched", "fetch")


@pytest.fixture
def viewer(state):
    live.share_counts()  # those of earlier tests
    cache.clear()
    return User.objects.create_user("prometheus")


@pytest.fixture
def scrape(client, viewer):
    _, secret = tokens.create(viewer, "metrics", viewer)
    return lambda: metrics.parse(client.get("/metrics", headers={"Authorization": f"Bearer {secret}"}).text)


def test_metrics_need_a_token_or_a_login(client, viewer):
    token, secret = tokens.create(viewer, "metrics", viewer)
    header = {"Authorization": f"Token {secret}"}
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers=header).status_code == 200
    tokens.revoke(token, viewer)
    assert client.get("/metrics", headers=header).status_code == 401
    client.force_login(viewer)
    assert client.get("/metrics").status_code == 200


def test_a_crawl_is_counted(scrape, serve):
    crawl(serve({"/": page("home", "/a", "/missing"), "/a": page("a")}))
    figures = scrape()
    assert figures[FETCHED] == 2
    assert figures["outcomes_total", "failed", "not_found", "fetch"] == 1
    assert (figures["runs", "succeeded"], figures["runs", "failed"]) == (1, 0)
    assert figures["storage_seconds_count", "write"] == figures["storage_seconds_bucket", "+Inf", "write"] > 1
    assert figures["storage_errors_total", "write"] == 0


def test_counters_count_only_new_work_and_never_fall(scrape, serve):
    crawled = crawl(serve(tree(5)))
    rerun(crawled, "fetch", failed_only=True)
    assert scrape()[FETCHED] == 5
    Tally.objects.all().delete()
    assert scrape()[FETCHED] == 5


def test_the_age_of_a_queue_outlasts_resending(scrape):
    operations.run_now([add_site("http://127.0.0.1/")], "test")
    tick()
    for resends in range(3):  # time passes until the next message is due
        Run.objects.update(wake_at=F("wake_at") - runs.stall_time(resends))
        assert tick()
    figures = scrape()
    assert (figures["queue_runs", "fetch"], figures["queue_runs", "process"]) == (1, 0)
    assert figures["queue_age_seconds", "fetch"] >= sum(runs.stall_time(n).total_seconds() for n in range(3))


def test_sites_that_are_due_are_counted_until_they_start(scrape):
    add_site("http://127.0.0.1/", frequency="daily")
    Site.objects.update(next_run_at=F("next_run_at") - timedelta(days=3))
    figures = scrape()
    assert figures["due_sites",] == 1
    assert figures["due_age_seconds",] > 24 * 3600
    tick()
    assert scrape()["due_sites",] == 0


def test_the_live_rate_is_that_of_the_runs_being_fetched(scrape):
    for run in operations.run_now([add_site("http://127.0.0.1/"), add_site("http://127.0.0.2/")], "test"):
        live.report(run.pk, live.Fetching(0, 2.5))
    Run.objects.update(status=Run.Status.RUNNING, stage="fetch")
    assert scrape()["pages_per_second",] == 5


def test_workers_are_counted_by_queue(scrape):
    with workers.presence(["fetch"]):
        wait_until(workers.alive().exists)
        figures = scrape()
    assert (figures["workers", "fetch"], figures["workers", "process"]) == (1, 0)


def test_the_alert_rules_use_metrics_that_exist(stored, scrape, serve, settings, tmp_path):
    crawl(serve(tree(1)))
    tick()
    settings.BACKUP_URL = str(tmp_path / "backups")
    call_command("backup")
    used = set(re.findall(r"crawlmgr_(\w+)", (ROOT / "deploy/alerts.yml").read_text()))
    assert used <= {name for name, *_ in scrape()}
