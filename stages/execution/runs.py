"""Locking a run, and moving it from stage to stage. All of these are called inside a transaction."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.dispatch import Signal

from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from sites.models import Site
from stages.execution import fates
from stages.models import Lease, Run, StageRun

log = logging.getLogger(__name__)

OPEN = (StageRun.Status.PENDING, StageRun.Status.RUNNING)

ended = Signal()  # with `run`, inside the transaction that ends it


def lock(run_id: int) -> bool:
    """Whether the run is still there. On SQLite the transaction already excludes all others."""
    locking = f"SELECT 1 FROM {Run._meta.db_table} WHERE id = %s FOR UPDATE"
    return connection.vendor == "sqlite" or bool(database.query(locking, run_id))


def interrupt(site_id: int) -> None:
    """The site's slices can commit nothing more, and its stage forgets its cursor. Later slices do their work again."""
    for run_id in Run.objects.filter(site=site_id, finished_at=None).values_list("id", flat=True):
        lock(run_id)
        Lease.objects.filter(run=run_id, name__startswith="run:").delete()
        StageRun.objects.filter(run=run_id).update(cursor={})


def lock_sites(site_ids: Iterable[int]) -> None:
    """No run of theirs can start until the transaction ends."""
    list(Site.objects.filter(id__in=list(site_ids)).order_by("id").select_for_update(no_key=True).values_list("id"))


def advance(stage_run: StageRun, chain: int | None, status: StageRun.Status) -> bool:
    """Finish a stage. Of several slices that try, one wins, and its chain of messages is the one that goes on."""
    now = database.now()
    running = StageRun.objects.filter(pk=stage_run.pk, status=StageRun.Status.RUNNING)
    if not running.update(status=status, finished_at=now, cursor={}):
        return False
    run = Run.objects.get(pk=stage_run.run_id)
    waiting = [name for name, later in run.current_stage_runs().items() if later.status in OPEN]
    if not waiting:
        mark_ended(run, Run.Status.SUCCEEDED)
        announce_end(run)
        return True
    run.stage, run.chain = waiting[0], run.chain if chain is None else chain
    if run.status == Run.Status.PARKED:
        run.status, run.detail = Run.Status.RUNNING, ""
    run.save(update_fields=["stage", "chain", "status", "detail"])
    return True


def mark_ended(run: Run, status: Run.Status, reason: Reason | None = None, detail: str = "") -> None:
    run.status, run.reason, run.detail = status, reason or "", fates.storable(detail)
    run.finished_at, run.waiting_for = database.now(), ""
    run.save(update_fields=["status", "reason", "detail", "finished_at", "waiting_for"])


def announce_end(run: Run) -> None:
    log.info("The run %s%s", run.status, f": {run.cause}" if run.cause else "")
    ended.send(Run, run=run)


def stall_time(resends: int = 0) -> timedelta:
    """How long an active run may go without a slice before its message is taken for lost."""
    return timedelta(seconds=settings.LEASE_SECONDS * 2 ** min(resends, 3))
