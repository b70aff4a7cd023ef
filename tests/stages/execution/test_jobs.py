"""A job is as safe as a run."""

import json
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from crawlmgr.db import database
from stages import files, operations
from stages.execution.jobs import contract, foreground, lifecycle, runner
from stages.execution.jobs.contract import JobFailed, StartOver, Step
from stages.execution.jobs.routines import RoutineKind
from stages.execution.leases import Holder
from stages.models import Job, Lease, Routine, Unit
from tests.support.jobs import one_slice


class Killed(BaseException):
    pass


class Count(RoutineKind):
    name = title = "count"

    def __init__(self):
        self.counted, self.before = [], lambda slice, number: None

    def steps(self):
        return [Step("Counting", self.count, lambda job: "abc", "number"), Step("Adding", lambda slice: None)]

    def count(self, slice):
        for number in range(slice.cursor.get("next", 0), 3):
            self.before(slice, number)
            slice.items += 1
            with slice.saving(next=number + 1):
                self.counted.append(f"{slice.unit}{number}")

    def finish(self, job):
        return f"Counted {contract.items(job, 'Counting')}"


ALL = [f"{unit}{number}" for unit in "abc" for number in range(3)]


@pytest.fixture
def kind(state, settings):
    settings.JOBS = [f"{__name__}.Count"]
    contract.all_kinds.cache_clear()
    yield contract.all_kinds()["count"]
    contract.all_kinds.cache_clear()


@pytest.fixture
def job(kind):
    [job_id] = runner.due()
    return Job.objects.get(pk=job_id)


def to_the_end(job):
    slices = 0
    while not Job.objects.get(pk=job.pk).is_finished:
        slices += one_slice(job)
        assert slices < 100
    return Job.objects.get(pk=job.pk), slices


def at(unit, number, error):
    def before(slice, reached):
        if (slice.unit, reached) == (unit, number):
            raise error

    return before


@pytest.mark.parametrize(("seconds", "slices"), [(30, 1), (0, 13)])
def test_however_short_the_slices_are_all_is_done_once(kind, job, settings, seconds, slices):
    settings.SLICE_SECONDS = seconds
    ended, used = to_the_end(job)
    assert (ended.status, ended.detail, used, kind.counted) == ("succeeded", "Counted 9", slices, ALL)
    assert not Unit.objects.exists() and not Lease.objects.exists()


def test_after_a_kill_it_goes_on_from_the_cursor(kind, job):
    kind.before = at("b", 1, Killed())
    with pytest.raises(Killed):
        one_slice(job)
    kind.before = lambda slice, number: None
    one_slice(job)
    assert kind.counted == [*ALL[:4], *ALL[6:]]  # the dead worker's unit is left until its lease ends
    Lease.objects.update(expires_at=database.now())
    assert (to_the_end(job)[0].detail, sorted(kind.counted)) == ("Counted 9", ALL)


def test_workers_share_the_units_and_one_that_lost_its_lease_commits_nothing(kind, job):
    def freeze(slice, number):
        kind.before = lambda slice, number: None
        one_slice(job)
        assert kind.counted == ALL[3:]
        Lease.objects.update(expires_at=database.now())
        one_slice(job)

    kind.before = freeze
    one_slice(job)
    assert (Job.objects.get().detail, sorted(kind.counted)) == ("Counted 9", ALL)


def test_a_unit_that_keeps_failing_fails_alone_and_says_so(kind, job, capsys):
    kind.before = at("a", 1, ValueError("a bad file at s3://key:hunter2@bucket"))
    ended, _ = to_the_end(job)
    assert (ended.status, ended.detail) == ("failed", "a: ValueError: a bad file at s3://key:***@bucket")
    assert kind.counted == [ALL[0], *ALL[3:]]
    routine = Routine.objects.get()
    assert routine.error == ended.detail and timedelta(0) < routine.due_at - database.now() <= lifecycle.RETRY
    call_command("jobs", str(job.pk), "--json")
    assert [unit["name"] for unit in json.loads(capsys.readouterr().out)[0]["troubles"]] == ["a"]


def test_a_unit_that_keeps_killing_its_worker_fails_too(kind, job):
    kind.before = at("a", 0, Killed())
    for _ in range(runner.MAX_FAILURES):
        with pytest.raises(Killed):
            one_slice(job)
        Lease.objects.update(expires_at=database.now())
    one_slice(job)
    assert (to_the_end(job)[0].detail, kind.counted) == ("a: its worker died or hung", ALL[3:])


def test_an_outage_uses_up_no_attempts_but_a_refusal_does(kind, job, monkeypatch):
    def fail():
        raise files.StorageDown("no connection")

    kind.before = lambda slice, number: fail()
    with monkeypatch.context() as down:
        down.setattr(files.store(), "probe", fail)
        for _ in range(3 * runner.MAX_FAILURES):
            one_slice(job)
    assert foreground.waiting_for(job) == "storage is failing: no connection"
    assert set(Unit.objects.values_list("failures", flat=True)) == {0}
    assert "storage refuses it: no connection" in to_the_end(job)[0].detail


def test_a_job_can_start_over_or_give_up(kind, job):
    def before(slice, number):
        if slice.unit == "b":
            raise JobFailed("no use") if slice.job.arguments else StartOver(again=True)

    kind.before = before
    assert (to_the_end(job)[0].detail, kind.counted) == ("no use", ALL[:3] * 2)


def test_a_cancelled_job_commits_nothing_more(kind, job):
    kind.before = lambda slice, number: number and operations.cancel_job(job)
    one_slice(job)
    assert (Job.objects.get().status, kind.counted) == ("cancelled", ["a0"])
    with pytest.raises(CommandError, match="already ended"):
        call_command("jobs", str(job.pk), "--cancel")


def test_a_request_during_a_job_starts_another_after_it(kind, job):
    lifecycle.request("count")
    assert runner.due() == [job.pk]
    to_the_end(job)
    to_the_end(Job.objects.get(pk=runner.due()[0]))
    assert (runner.due(), kind.counted) == ([], ALL * 2)


def test_a_job_has_few_messages_on_their_way_and_lost_ones_are_sent_again(kind, job, clock, settings):
    first, second = runner.to_send(job.pk)
    assert runner.to_send(job.pk) == []
    clock.advance(timedelta(seconds=settings.LEASE_SECONDS + 1))
    assert runner.to_send(job.pk) == [first, second]
    for expected in (True, False):
        with closing(Holder()) as holder:
            assert runner.run_slice(holder, job.pk, second) == expected
    assert kind.counted == ALL[3:]


def test_a_job_that_is_tied_to_a_command_is_nobody_else_s_and_ends_with_it(kind):
    with foreground.tied(kind) as (job, _):
        assert (runner.due(), runner.to_send(job.pk)) == ([], [])
        Lease.objects.update(expires_at=database.now())
        runner.due()
        assert Job.objects.get(pk=job.pk).detail == "its command ended first"


def test_progress_is_the_same_in_the_command_the_api_and_the_admin(kind, job, settings, api, admin, capsys):
    settings.SLICE_SECONDS = 0
    for _ in range(5):
        one_slice(job)
    call_command("jobs")
    for shown in (capsys.readouterr().out, admin.get("/admin/jobs/").text, admin.get(f"/admin/jobs/{job.pk}/").text):
        assert "Counting: 1 of 3 units, 4 numbers" in shown
    [listed] = api.all("jobs/?status=running")
    assert [listed[name] for name in ("step", "units_done", "units", "items", "stuck")] == ["Counting", 1, 3, 4, False]
    call_command("jobs", str(job.pk), "--wait")
    assert api.get(f"jobs/{job.pk}/").json()["detail"] == "Counted 9"
    assert api.post("routines/count/run/").status_code == 202 and len(runner.due()) == 1
    assert api.post("routines/nothing/run/").status_code == 409
