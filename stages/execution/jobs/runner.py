"""Runs one slice of a job. The embedded loop, the Celery task and commands all come here."""

import logging
import time
from datetime import timedelta

from django.db.models import F, Q, QuerySet

from crawlmgr.config import logs
from crawlmgr.db import database
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.servers.passwords import conceal
from stages import files
from stages.execution import fates, runs, slices
from stages.execution.jobs import contract, lifecycle
from stages.execution.jobs.contract import Elsewhere, JobFailed, JobSlice, StartOver
from stages.execution.leases import Claim, Holder, LeaseLost, Stopped, process_name, shutdown
from stages.execution.slices import Park, TimeUp
from stages.models import Job, Unit

log = logging.getLogger(__name__)

MAX_FAILURES = 5  # in a row, with no progress between them
MESSAGES_AHEAD = 2  # for each job, so that its units cannot crowd runs out of the queue
MAX_WORKERS_NAMED = 50


def run_slice(holder: Holder, job_id: int, sent: int | None = None) -> bool:
    """Work on a job's units until the time is up, beginning with the one that a message names. Whether there was any.

    Safe to call at any time and any number of times. The caller closes the holder.
    """
    ends_at, worked = slices.deadline(), False
    try:
        while slice := _begin(holder, job_id, ends_at, sent, first=not worked):
            before, worked = worked, True
            with logs.about(job=slice.job.kind, unit=slice.unit):
                goes_on = _end(slice, interruption := _work(slice))
            worked = before or not isinstance(interruption, Elsewhere)
            if not goes_on or time.monotonic() > ends_at:
                break
    except LeaseLost as lease:
        log.info("Lost the lease %s", lease)
    except database.OUTAGES as error:
        log.warning("The database %s, so job %s is left for later: %s", database.trouble(), job_id, error)
    finally:
        database.let_go()
    return worked


def due() -> list[int]:
    """Starts the routines that are due, and gives the jobs that have work for any worker."""
    lifecycle.end_orphans()
    lifecycle.start_due()
    units = Unit.objects.filter(job__in=lifecycle.unfinished().filter(tied=False), status=Unit.Status.OPEN)
    return sorted(set(units.filter(due_at__lte=database.now()).order_by().values_list("job", flat=True).distinct()))


def to_send(job_id: int) -> list[int]:
    """The units that need a message now. A queued one cannot be told from a lost one, so each resend waits longer."""
    with database.writing():
        if not Job.objects.filter(pk=job_id, tied=False).select_for_update(no_key=True, skip_locked=True).first():
            return []
        now, free = database.now(), _free_units(job_id)
        room = max(0, MESSAGES_AHEAD - free.filter(sent_until__gt=now).count())
        units = list(free.exclude(sent_until__gt=now)[:room])
        for unit in units:
            free.filter(pk=unit.pk).update(sent_until=now + runs.stall_time(unit.sends), sends=F("sends") + 1)
    return [unit.pk for unit in units]


def _free_units(job_id: int) -> QuerySet[Unit]:
    now = database.now()
    taken = contract.unit_leases(job_id).filter(expires_at__gt=now).values_list("name", flat=True)
    waiting = Unit.objects.filter(job=job_id, status=Unit.Status.OPEN, due_at__lte=now)
    return waiting.exclude(id__in=[int(name.rpartition(":")[2]) for name in taken])


def _begin(holder: Holder, job_id: int, ends_at: float, sent: int | None, *, first: bool) -> JobSlice | None:
    with database.writing():
        if shutdown or not (job := contract.lock(job_id)) or job.kind not in contract.all_kinds():
            return None
        units = _free_units(job_id)
        if sent:  # other units that have a message are left to it, so that no message outlives its purpose
            units = units.filter(Q(pk=sent) if first else ~Q(sent_until__gt=database.now()))
        if not (unit := units.first()) or (claim := holder.claim(contract.unit_lease(unit))) is Claim.REFUSED:
            return None
        holder.show_progress()
        slice = JobSlice(job, unit, holder, ends_at)
        slice.row.update(sent_until=None, sends=0)
        job.status = Job.Status.RUNNING
        job.workers = list(dict.fromkeys([*job.workers, process_name()]))[-MAX_WORKERS_NAMED:]
        job.save(update_fields=["status", "workers"])
        if claim is Claim.TAKEN_OVER and _count_failure(slice, "its worker died or hung", wait=False):
            holder.release(slice.lease)
            return None
    return slice


def _work(slice: JobSlice) -> Exception | None:
    """What cut the unit short, if anything did."""
    steps = {step.name: step for step in contract.all_kinds()[slice.job.kind].steps()}
    if slice.job.step not in steps:  # as after an upgrade
        return StartOver()
    try:
        steps[slice.job.step].work(slice)
    except (LeaseLost, *database.OUTAGES):
        raise
    except files.StorageDown as error:
        return error if _is_storage_down() else Refused(f"storage refuses it: {error}")
    except (TimeUp, Park, Stopped, StartOver, JobFailed, Elsewhere, Unavailable, Refused) as interruption:
        return interruption
    except Exception as error:
        log.exception("The slice failed")
        return error
    return None


def _is_storage_down() -> bool:
    try:
        files.store().probe()
    except files.StorageDown:
        return True
    return False


def _end(slice: JobSlice, interruption: Exception | None) -> bool:
    """Whether the worker may go on with another unit."""
    with slice.transaction():
        slice.holder.release(slice.lease)
        job = Job.objects.get(pk=slice.job.pk)
        match interruption:
            case None:
                slice.row.update(status=Unit.Status.DONE, cursor=slice.cursor, items=slice.items, detail="")
                Job.objects.filter(pk=job.pk).update(progressed_at=database.now())
                _go_on(job)
            case TimeUp() | Stopped():
                return False
            case StartOver(arguments=arguments):
                lifecycle.start_over(job, **arguments)
            case JobFailed():
                lifecycle.end(job, Job.Status.FAILED, conceal(str(interruption)))
            case Elsewhere():
                slice.row.update(detail=fates.storable(conceal(str(interruption))))
                return False
            case Park():
                _wait(slice, interruption.why, interruption.seconds)
            case Unavailable():
                why = f"storage is failing: {interruption}" if isinstance(interruption, files.StorageDown) else ""
                _wait(slice, why or str(interruption), slices.backoff(slice.row.get().waits))
                return False
            case Refused():
                _count_failure(slice, str(interruption))
            case _:
                _count_failure(slice, f"{type(interruption).__name__}: {interruption}")
    return True


def _wait(slice: JobSlice, why: str, seconds: float) -> None:
    due_at = database.now() + timedelta(seconds=seconds)
    slice.row.update(due_at=due_at, waits=F("waits") + 1, detail=fates.storable(conceal(why)))


def _count_failure(slice: JobSlice, why: str, *, wait: bool = True) -> bool:
    """Whether the unit has now failed for good."""
    unit = slice.row.get()
    unit.failures, unit.detail = unit.failures + 1, fates.storable(conceal(why))
    unit.due_at = database.now() + timedelta(seconds=slices.backoff(unit.failures - 1) if wait else 0)
    unit.status = Unit.Status.FAILED if unit.failures >= MAX_FAILURES else Unit.Status.OPEN
    unit.save(update_fields=["failures", "detail", "due_at", "status"])
    if unit.status == Unit.Status.FAILED:
        _go_on(Job.objects.get(pk=unit.job_id))
    return bool(unit.status == Unit.Status.FAILED)


def _go_on(job: Job) -> None:
    if not job.units.filter(status=Unit.Status.OPEN).exists():
        lifecycle.next_step(job)
