"""Runs one slice of a run. The embedded loop and the Celery tasks both come here."""

import logging
import socket
from datetime import timedelta
from enum import Enum, auto

from django.db.models import F

from crawlmgr.config import logs
from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from stages import files
from stages.execution import disposal, fates, lifecycle, runs
from stages.execution.contract import all_stages
from stages.execution.leases import Claim, Holder, LeaseLost, Stopped, shutdown
from stages.execution.slices import Overtaken, Park, RunFailed, Slice, TimeUp, backoff, lease_name
from stages.files import StorageDown
from stages.models import Run, StageRun

log = logging.getLogger(__name__)

ANY_CHAIN = 0
MAX_CRASHES = 8
STANDSTILL = timedelta(minutes=5)  # deaths count against a run only once it has stored nothing for this long


class Result(Enum):
    MORE = auto()  # the stage has more work now
    FINISHED = auto()  # this slice finished the stage
    NOTHING = auto()  # there is nothing for this caller to do next


def run_slice(holder: Holder, stage: str, chain: int | None = None, *, early: bool = False) -> Result:
    """Safe to call at any time and any number of times: without work or a free lease it does nothing."""
    try:
        slice = _begin(holder, stage, chain, early)
        if slice is None:
            return Result.NOTHING
        with logs.about(site=slice.site.slug, run=slice.run.pk, stage=stage):
            return (_end_early if slice.is_early else _end)(slice, _work(slice))
    except LeaseLost as lease:
        log.info("Lost the lease %s", lease)
    except database.OUTAGES as error:
        log.warning("The database %s, so run %s is left to be woken: %s", database.trouble(), holder.run_id, error)
    finally:
        holder.close()
        database.let_go()
    return Result.NOTHING


def _begin(holder: Holder, stage: str, chain: int | None, early: bool) -> Slice | None:
    with database.writing():
        assert holder.run_id is not None
        runs.lock(holder.run_id)
        active = Run.objects.filter(pk=holder.run_id, status__in=Run.ACTIVE)
        run = active.select_related("site").first()
        if run is None or shutdown:
            return None
        if run.stage != stage and not (early and run.pk in all_stages()[stage].can_begin_early(active)):
            return None
        now = database.now()
        taken = set(run.leases.filter(expires_at__gt=now).values_list("name", flat=True))
        units = all_stages()[stage].units(run)
        unit = next((unit for unit in units if lease_name(run, stage, unit) not in taken), None)
        if unit is None or (claim := holder.claim(lease_name(run, stage, unit))) is Claim.REFUSED:
            if chain == run.chain:  # the newest chain ends here, so the slice that is at work must go on in its place
                active.update(chain=ANY_CHAIN)
            return None
        if run.stage == stage:
            if claim is Claim.TAKEN_OVER and not run.files.filter(created_at__gt=now - STANDSTILL).exists():
                run.crashes += 1
            if run.crashes >= MAX_CRASHES:
                lifecycle.end(run, Run.Status.FAILED, Reason.INTERNAL_ERROR, f"{run.crashes} slices in a row died")
                return None
            run.status, run.resends, run.wake_at = Run.Status.RUNNING, 0, now + runs.stall_time()
            run.save(update_fields=["status", "resends", "wake_at", "crashes"])
        slice = Slice(run, stage, holder, unit, chain)
        attempt = slice.stage_run
        attempt.status, attempt.server = StageRun.Status.RUNNING, socket.gethostname()
        attempt.started_at = attempt.started_at or now
        attempt.save(update_fields=["status", "server", "started_at"])
    return slice


def _work(slice: Slice) -> Exception | None:
    """What cut the slice short, if anything did."""
    try:
        if slice.run.outages:
            files.store().probe()  # before pages are downloaded that could not be kept
        try:
            all_stages()[slice.stage_run.stage].work(slice)
        except Overtaken as overtaken:
            disposal.delete_unnamed(overtaken.names)
    except TimeUp:
        return None
    except (LeaseLost, *database.OUTAGES):
        raise
    except (Park, RunFailed, Stopped, StorageDown) as interruption:
        return interruption
    except Exception as error:
        log.exception("The slice failed")
        slice.finished_stage = False
        return error
    return None


def _end_early(slice: Slice, interruption: Exception | None) -> Result:
    """The run's state is the business of the stage that it is in, so a failure here costs it nothing."""
    with slice.transaction():
        slice.holder.release(slice.lease)
    return Result.NOTHING if interruption else Result.MORE


def _end(slice: Slice, interruption: Exception | None) -> Result:
    with slice.transaction():
        slice.holder.release(slice.lease)
        run = Run.objects.get(pk=slice.run.pk)
        if run.is_finished:
            return Result.FINISHED if slice.finished_stage else Result.NOTHING
        match interruption:
            case RunFailed(reason=reason, detail=detail):
                lifecycle.end(run, Run.Status.FAILED, reason, detail)
            case StorageDown():
                log.warning("Storage is failing: %s", interruption)
                _park(slice, Park(backoff(run.outages), f"storage is failing: {interruption}"))
                Run.objects.filter(pk=run.pk).update(outages=F("outages") + 1)
            case Park():
                _park(slice, interruption)
                Run.objects.filter(pk=run.pk).update(outages=0, crashes=0)
            case Stopped():  # `tick` gives it to another worker at once
                Run.objects.filter(pk=run.pk, status__in=Run.ACTIVE).update(wake_at=database.now(), waiting_for="")
            case Exception() if run.crashes + 1 >= MAX_CRASHES:
                lifecycle.end(run, Run.Status.FAILED, Reason.INTERNAL_ERROR, repr(interruption))
            case Exception():
                _park(slice, Park(backoff(run.crashes), f"trying again after {interruption!r}"))
                Run.objects.filter(pk=run.pk).update(crashes=F("crashes") + 1)
            case None:
                Run.objects.filter(pk=run.pk, status__in=Run.ACTIVE).update(
                    wake_at=database.now() + runs.stall_time(), waiting_for="", detail="", outages=0, crashes=0
                )
                if slice.finished_stage:
                    return Result.FINISHED
                is_outdated = slice.chain is not None and run.chain not in (slice.chain, ANY_CHAIN)
                return Result.NOTHING if is_outdated else Result.MORE
    return Result.NOTHING


def _park(slice: Slice, park: Park) -> None:
    now, run = database.now(), slice.run
    keeps_its_place = park.host and park.host == run.waiting_for
    Run.objects.filter(pk=run.pk, status__in=Run.ACTIVE).update(
        status=Run.Status.PARKED,
        detail=fates.storable(park.why),
        wake_at=now + timedelta(seconds=park.seconds),
        waiting_for=park.host,
        waiting_since=run.waiting_since if keeps_its_place else now,
    )
