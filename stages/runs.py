"""The steps in a run's life. All of these are called inside a transaction."""

import logging
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection
from django.dispatch import Signal

from crawlmgr import database
from crawlmgr.engine.outcomes import Reason
from sites.models import Site
from stages import fates, files
from stages.contract import all_stages, stages_of
from stages.models import Lease, Run, SiteState, StageRun

log = logging.getLogger(__name__)

_OPEN = (StageRun.Status.PENDING, StageRun.Status.RUNNING)

ended = Signal()  # with `run`, inside the transaction that ends it


def lock(run_id: int) -> bool:
    """Whether the run is still there. On SQLite the transaction already excludes all others."""
    locking = f"SELECT 1 FROM {Run._meta.db_table} WHERE id = %s FOR UPDATE"
    return connection.vendor == "sqlite" or bool(database.query(locking, run_id))


def lock_sites(site_ids: Iterable[int]) -> None:
    """No run of theirs can start until the transaction ends."""
    list(Site.objects.filter(id__in=list(site_ids)).order_by("id").select_for_update(no_key=True).values_list("id"))


def create(runs: Sequence[Run], now: datetime) -> None:
    """Save new runs, each with a pending attempt at every stage, so that a stage can count inputs for a later one."""
    for run in runs:
        run.stage, run.wake_at = stages_of(run.site)[0], now
    Run.objects.bulk_create(runs)
    StageRun.objects.bulk_create(new_attempt(run, stage) for run in runs for stage in stages_of(run.site))
    SiteState.objects.bulk_create(
        (SiteState(site_id=run.site_id, latest_run=run) for run in runs),
        update_conflicts=True,
        unique_fields=["site"],
        update_fields=["latest_run"],
    )


def new_attempt(run: Run, stage: str, attempt: int = 1) -> StageRun:
    path = f"{files.site_folder(run.site_id, run.site.slug)}/run-{run.pk}/{stage}-{attempt}"
    return StageRun(run=run, stage=stage, attempt=attempt, storage_path=path)


def advance(stage_run: StageRun, chain: int | None, status: StageRun.Status) -> bool:
    """Finish a stage. Of several slices that try, one wins, and its chain of messages is the one that goes on."""
    now = database.now()
    running = StageRun.objects.filter(pk=stage_run.pk, status=StageRun.Status.RUNNING)
    if not running.update(status=status, finished_at=now):
        return False
    run = Run.objects.get(pk=stage_run.run_id)
    waiting = [name for name, later in run.current_stage_runs().items() if later.status in _OPEN]
    if not waiting:
        end(run, Run.Status.SUCCEEDED)
        return True
    run.stage, run.chain = waiting[0], run.chain if chain is None else chain
    if run.status == Run.Status.PARKED:
        run.status, run.detail = Run.Status.RUNNING, ""
    run.save(update_fields=["stage", "chain", "status", "detail"])
    return True


def end(run: Run, status: Run.Status, reason: Reason | None = None, detail: str = "") -> None:
    now = database.now()
    run.status, run.reason, run.detail = status, reason or "", fates.storable(detail)
    run.finished_at, run.waiting_for = now, ""
    run.save(update_fields=["status", "reason", "detail", "finished_at", "waiting_for"])
    if status != Run.Status.SUCCEEDED:
        # A slice that is still at work can now commit nothing. It keeps its host until its last request has ended.
        Lease.objects.filter(run=run, name__startswith="run:").delete()
        unfinished = run.stage_runs.filter(status__in=_OPEN)
        unfinished.filter(stage=run.stage).update(status=status, finished_at=now)
        unfinished.update(status=StageRun.Status.CANCELLED)
        for stage in all_stages().values():
            stage.abandon(run)
    log.info("The run %s%s", status, f": {run.cause}" if run.cause else "")
    ended.send(Run, run=run)


def stall_time(resends: int = 0) -> timedelta:
    """How long an active run may go without a slice before its message is taken for lost."""
    return timedelta(seconds=settings.LEASE_SECONDS * 2 ** min(resends, 3))
