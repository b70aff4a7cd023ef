"""Starting jobs, moving them from step to step, and ending them. Callers are in a transaction, with the job locked."""

import logging
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet

from crawlmgr.db import database
from stages.execution import fates
from stages.execution.jobs import contract
from stages.execution.jobs.contract import JobKind
from stages.models import Job, Lease, Routine, Unit

log = logging.getLogger(__name__)

RETRY = timedelta(minutes=1)  # after a routine's job has failed
KEPT = 30  # finished jobs of each kind
NAMED_FAILURES = 3


def request(name: str) -> None:
    """Have a routine's job start soon, or after the one under way. Needs no transaction, and takes effect with one."""
    Routine.objects.filter(name=name).update(due_at=database.now())


def start(kind: JobKind, **fields: Any) -> Job:
    """The caller has seen to it that no job of this kind and key is unfinished."""
    now = database.now()
    job = Job.objects.create(**{"title": kind.title or kind.name} | fields, kind=kind.name, progressed_at=now)
    next_step(job)
    return job


def start_due(among: Collection[str] | None = None) -> None:
    """This makes its own transactions."""
    for name in due_routines(among):
        with database.writing():
            lock_routine(name)
            if name in due_routines([name]):
                Routine.objects.filter(name=name).update(due_at=None)
                start(contract.all_kinds()[name])


def due_routines(among: Collection[str] | None = None) -> list[str]:
    now, known = database.now(), dict(Routine.objects.values_list("name", "due_at"))
    kinds = contract.all_kinds()
    names = [name for name in (kinds if among is None else among) if kinds[name].is_routine and kinds[name].is_wanted()]
    due = [name for name in names if name not in known or ((at := known[name]) and at <= now)]
    at_work = set(unfinished().filter(kind__in=due, key="").values_list("kind", flat=True)) if due else ()
    return [name for name in due if name not in at_work]


def lock_routine(name: str) -> None:
    """Nobody else can start its job until the transaction ends."""
    Routine.objects.bulk_create([Routine(name=name, due_at=database.now())], ignore_conflicts=True)
    Routine.objects.select_for_update().get(name=name)


def unfinished() -> QuerySet[Job]:
    return Job.objects.filter(finished_at=None)


def next_step(job: Job) -> None:
    """No unit of its step is open any more. A step that has no units is passed over."""
    kind = contract.all_kinds()[job.kind]
    steps = {step.name: step for step in kind.steps()}
    later = list(steps)[list(steps).index(job.step) + 1 :] if job.step in steps else list(steps)
    failure = _failure(job)
    for name in () if failure and not kind.outlives_units else later:
        now = database.now()
        if units := [Unit(job=job, step=name, name=str(unit), due_at=now) for unit in steps[name].units(job)]:
            Unit.objects.bulk_create(units)
            job.step = name
            return job.save(update_fields=["step"])
    result = kind.finish(job) if kind.outlives_units or not failure else ""
    return end(job, Job.Status.FAILED, failure) if failure else end(job, Job.Status.SUCCEEDED, result)


def start_over(job: Job, **arguments: object) -> None:
    contract.unit_leases(job.pk).delete()
    job.units.all().delete()
    job.step, job.arguments = "", job.arguments | arguments
    job.save(update_fields=["step", "arguments"])
    next_step(job)


def end(job: Job, status: Job.Status, detail: str = "") -> None:
    kind, now = contract.all_kinds().get(job.kind), database.now()
    job.status, job.detail, job.finished_at = status, fates.storable(detail), now
    job.save(update_fields=["status", "detail", "finished_at"])
    contract.unit_leases(job.pk).delete()  # so that slices that are still at work can commit nothing
    if kind and status != Job.Status.SUCCEEDED:
        kind.abandon(job)
    if kind and kind.is_routine:
        _plan_routine(job, kind.next_due(job))
    job.units.exclude(status=Unit.Status.FAILED).delete()
    if detail:
        level = logging.WARNING if status == Job.Status.FAILED else logging.INFO
        log.log(level, "%s %s: %s", job.title, status, detail, extra={"ended_job": job.pk})
    old = Job.objects.filter(kind=job.kind, finished_at__isnull=False).values_list("id", flat=True)[KEPT:]
    Job.objects.filter(id__in=[*old] if detail or job.requested_by or job.tied else [job.pk]).delete()


def end_orphans() -> None:
    """Jobs that nobody can do any more. This makes its own transactions."""
    for job in unfinished().filter(Q(tied=True) | ~Q(kind__in=contract.all_kinds())):
        if not (job.tied and is_alive(job)):
            with database.writing():
                if orphan := contract.lock(job.pk):
                    end(orphan, Job.Status.CANCELLED, "its command ended first" if job.tied else "its kind is unknown")


def is_alive(job: Job) -> bool:
    """Of an unfinished job."""
    return not job.tied or Lease.objects.filter(name=contract.tie_lease(job.pk), expires_at__gt=database.now()).exists()


def _failure(job: Job) -> str:
    failed = list(job.units.filter(status=Unit.Status.FAILED))
    told = [f"{unit.step if unit.name == 'all' else unit.name}: {unit.detail}" for unit in failed[:NAMED_FAILURES]]
    more = len(failed) - len(told)
    return "; ".join([*told, f"and {more:,} more"] if more else told)


def _plan_routine(job: Job, due_at: datetime | None) -> None:
    routine = Routine.objects.filter(name=job.kind)
    if not job.key and not job.tied:
        if job.status == Job.Status.SUCCEEDED:
            routine.update(done_at=job.finished_at, error="")
        elif job.status == Job.Status.FAILED:
            routine.update(error=job.detail)
            due_at = database.now() + RETRY
    if due_at:  # unless a request has come in the meantime
        routine.filter(Q(due_at=None) | Q(due_at__gt=due_at)).update(due_at=due_at)
