"""Whatever happens to a slice, nothing is committed twice and the run goes on."""

import threading
from contextlib import closing
from datetime import timedelta

import pytest

from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from crawlmgr.storage import atomic
from stages import operations
from stages.dedupe import Dedupe
from stages.discover import Discover
from stages.execution.leases import Holder, LeaseLost, _heartbeat
from stages.execution.runner import Result, run_slice
from stages.models import Fate, File, Lease, Run, SiteState, Snapshot
from tests.support.crawling import add_site, assert_counts_add_up, crawl, finish
from tests.support.processes import wait_until
from tests.support.threads import in_background
from tests.support.web import page, tree


def start(web, **options):
    return operations.run_now([add_site(web, **options)], "test")[0]


def test_a_heartbeat_before_the_claim_is_committed_does_not_take_the_lease_for_lost(state):
    with closing(Holder()) as holder:
        with database.writing():
            holder.claim("host:a.test")
            early = in_background(_heartbeat._extend, [holder])
            early.join(0.2 if database.connection.vendor == "sqlite" else None)  # there it waits for the commit
        early.join()
        holder.check()
        Lease.objects.all().delete()
        _heartbeat._extend([holder])
        with pytest.raises(LeaseLost):
            holder.check()


def test_a_site_has_one_unfinished_run(state, serve):
    web = serve()
    assert start(web) == start(web)


def test_repeated_and_stale_messages_change_nothing(state, serve):
    web = serve(tree(5))
    run = start(web)
    for stage in ["dedupe", "discover", "discover", "extract", "fetch", "discover", "fetch"]:
        run_slice(Holder(run.pk), stage)
    assert len(finish(run)[0].records) == 5
    assert run_slice(Holder(run.pk), "dedupe") is Result.NOTHING
    assert sorted(web.page_paths) == sorted(web.routes)
    assert Snapshot.objects.count() == 1


@pytest.mark.parametrize(("newer_arrives", "result"), [(True, Result.MORE), (False, Result.NOTHING)])
def test_an_outdated_chain_goes_on_only_if_the_newest_met_it(state, serve, monkeypatch, newer_arrives, result):
    run = start(serve())
    Run.objects.update(chain=2)

    def work(stage, slice):
        assert not newer_arrives or run_slice(Holder(run.pk), "discover", chain=2) is Result.NOTHING

    monkeypatch.setattr(Discover, "work", work)
    assert run_slice(Holder(run.pk), "discover", chain=1) is result


def test_a_slice_that_has_lost_its_lease_commits_nothing(state, serve):
    def expire(asked):
        Lease.objects.update(expires_at=database.now() - timedelta(seconds=1))
        return page("home")

    web = serve({"/": expire})
    run = start(web)
    assert run_slice(Holder(run.pk), "discover") is Result.NOTHING
    assert not File.objects.exists() and not Fate.objects.filter(stage="fetch").exists()
    web.routes["/"] = page("home")
    assert finish(run)[0].paths == ["/"]


def test_a_hung_slice_loses_its_lease_to_another(state, serve, settings, monkeypatch):
    settings.LEASE_SECONDS, settings.HANG_SECONDS = 1, 2
    thaw, work, calls = threading.Event(), Dedupe.work, []

    def hang_once(stage, slice):
        calls.append(threading.current_thread())
        if len(calls) == 1:
            thaw.wait()
            return
        work(stage, slice)

    monkeypatch.setattr(Dedupe, "work", hang_once)
    try:
        assert crawl(serve({"/": page("home")})).paths == ["/"]
    finally:
        thaw.set()
    calls[0].join()
    assert len(calls) >= 2 and Snapshot.objects.count() == 1


def test_a_stage_that_keeps_failing_ends_its_run(state, serve, settings, monkeypatch):
    settings.RETRY_SECONDS = 0.001
    monkeypatch.setattr(Dedupe, "work", lambda stage, slice: 1 / 0)
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        crawl(serve({"/": page("home")}))
    assert Run.objects.get().reason == Reason.INTERNAL_ERROR


def test_cancelling_stops_the_requests_and_publishes_nothing(state, serve, settings):
    settings.LEASE_SECONDS = 3
    web = serve(tree(500), latency=0.05)
    run = start(web)
    thread = in_background(finish, run)
    wait_until(lambda: len(web.log) > 5)
    operations.cancel(run)
    thread.join()
    assert len(web.log) < 500
    assert SiteState.objects.get().published is None
    assert not Lease.objects.exists()
    run = Run.objects.get()
    assert_counts_add_up(run)
    assert (run.status, run.current_stage_runs()["fetch"].pending) == (Run.Status.CANCELLED, 0)


def test_pausing_keeps_what_was_fetched(state, serve, settings):
    settings.LEASE_SECONDS = 3
    web = serve(tree(200), latency=0.05)
    run = start(web)
    thread = in_background(finish, run)
    wait_until(lambda: len(web.log) > 5)
    operations.pause([run.site])
    thread.join()
    assert Run.objects.get().status == Run.Status.PAUSED and len(web.log) < 200
    web.latency = 0
    operations.resume([run.site])
    assert len(finish(run)[0].records) == 200
    assert len(web.page_paths) <= 201  # but for a request that was under way


def test_failing_storage_parks_the_run_and_uses_no_retries(state, serve, settings, monkeypatch):
    settings.COMMIT_PAGES, settings.MAX_ATTEMPTS = 5, 1
    web, save, calls = serve(tree(30)), atomic.replacing, []

    def save_unless_down(path, mode):
        if "/extract-" in str(path):  # which goes on beside `fetch`
            return save(path, mode)
        calls.append(len(web.log))
        if 4 < len(calls) <= 10:
            raise OSError("the disk is gone")
        return save(path, mode)

    monkeypatch.setattr(atomic, "replacing", save_unless_down)
    assert crawl(web).stage("fetch").reasons == {Reason.FETCHED: 30}
    assert len(set(calls[4:11])) == 1  # no request went out while it was down
    assert len(web.page_paths) == 35
