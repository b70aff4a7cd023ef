"""The routine that brings MongoDB into line with SQL, after an outage, an approval, a restore or a deleted site."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from analytics import history, stage
from analytics.models import SiteToForget
from analytics.mongo import loads, spans
from analytics.mongo.connection import MongoDown, connected
from crawlmgr.db import database
from crawlmgr.web.formatting import counted
from sites.models import Site
from stages.execution import fates, runs
from stages.execution.jobs import contract
from stages.execution.jobs.contract import JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.execution.slices import Cursor
from stages.models import Job, Snapshot, StageRun, Unit

log = logging.getLogger(__name__)

LOOK_AGAIN = timedelta(hours=1)
LONGEST_WAIT = timedelta(minutes=10)

_LOOKING, _LOADING = "Looking for what is missing", "Loading"


class Sync(RoutineKind):
    name = stage.NAME
    title = "Loading into MongoDB"
    follows_commands = True
    outlives_units = True

    def steps(self) -> Sequence[Step]:
        return [
            Step(_LOOKING, _look),
            Step(_LOADING, _load_site, lambda job: _looked(job).get("missing", ()), "snapshot"),
            Step("Closing the stages", _settle_owed, lambda job: ["all"] if _looked(job).get("owed") else []),
        ]

    def finish(self, job: Job) -> str:
        loaded = contract.items(job, _LOADING)
        return f"Loaded {counted(loaded, 'snapshot')}" if loaded else ""

    def next_due(self, job: Job) -> datetime:
        return _next_try() if _was_down(job) else database.now() + LOOK_AGAIN


def _owed() -> QuerySet[StageRun]:
    """The attempts that MongoDB failed, and those whose held snapshot has since been approved."""
    approved = Snapshot.objects.filter(run=OuterRef("run"), published_for__isnull=False).exclude(approved_by="")
    waiting = Q(status=StageRun.Status.RETRYING) | Q(Exists(approved), detail=stage.HELD)
    return StageRun.objects.filter(waiting, stage=stage.NAME)


def _next_try() -> datetime:
    """Waiting as long as the outage has lasted doubles the wait each time, with no count to keep."""
    now = database.now()
    since: datetime | None = _owed().aggregate(at=Min("finished_at"))["at"]
    wait = max(now - since, timedelta(seconds=settings.RETRY_SECONDS)) if since else LONGEST_WAIT
    return now + min(wait, LONGEST_WAIT)


def _forget_deleted_sites() -> None:
    for site in SiteToForget.objects.all():
        with connected() as db:
            loads.forget_site(db, site.name)
        if site.deleted_at < database.now() - timedelta(seconds=settings.HANG_SECONDS):  # no load can be under way
            site.delete()


def _looked(job: Job) -> Cursor:
    return next(iter(contract.cursors(job, _LOOKING)), {})


def _was_down(job: Job) -> bool:
    return any("down" in cursor for cursor in [_looked(job), *contract.cursors(job, _LOADING)])


@contextmanager
def _unless_down(slice: JobSlice) -> Iterator[None]:
    """The job ends, and a later one takes up whatever is missing then. The stages that wait say why."""
    try:
        yield
    except MongoDown as error:
        log.warning("%s", error)
        with slice.transaction():
            _owed().update(status=StageRun.Status.RETRYING, detail=fates.storable(str(error)))
        slice.cursor |= {"down": True, "missing": []}


def _look(slice: JobSlice) -> None:
    # Before the loads, which might miss a snapshot that is published while they go on.
    slice.cursor.setdefault("owed", list(_owed().values_list("id", flat=True)))
    if settings.MONGODB_URL:
        with _unless_down(slice):
            _forget_deleted_sites()
            with connected() as db:
                spans.sweep_expired(db)
            missing = slice.cursor.setdefault("missing", [])
            rest = Site.objects.filter(analytics=True, id__gt=slice.cursor.get("site", 0)).order_by("id")
            for sites in database.chunks(list(rest), 50):
                missing += dict.fromkeys(snapshot.site.slug for snapshot in _missing(sites))
                slice.advance(site=sites[-1].pk)


def _missing(sites: list[Site]) -> list[Snapshot]:
    with connected() as db:
        loaded = {marker["load"] for marker in loads.markers(db, sites)}
    kept = (one for one in history.published(sites, all_runs=True) if history.expiry(one) > database.now())
    return [snapshot for snapshot in kept if loads.token(snapshot) not in loaded]


def _load_site(slice: JobSlice) -> None:
    from analytics.mongo.loading import load_in_slices

    if _was_down(slice.job):
        return
    with _unless_down(slice):
        for snapshot in _missing(list(Site.objects.filter(slug=slice.unit))):
            try:
                load_in_slices(slice, snapshot)
                slice.items += 1
            except FileNotFoundError as name:
                log.warning("Run %s cannot be loaded, as %s is no longer stored", snapshot.run_id, name)


def _settle_owed(slice: JobSlice) -> None:
    if _was_down(slice.job):
        return
    failed = slice.job.units.filter(status=Unit.Status.FAILED).values("name")
    owed = StageRun.objects.filter(id__in=_looked(slice.job)["owed"], id__gt=slice.cursor.get("stage_run", 0))
    for stage_run in owed.exclude(run__site__slug__in=failed):
        with slice.saving(stage_run=stage_run.pk):
            _settle(stage_run)


def _settle(stage_run: StageRun) -> None:
    runs.lock(stage_run.run_id)
    attempt = StageRun.objects.filter(pk=stage_run.pk)
    if StageRun.objects.filter(run=stage_run.run_id, stage=stage.NAME, attempt__gt=stage_run.attempt).exists():
        attempt.update(status=StageRun.Status.CANCELLED, detail="")  # a rerun has taken its place
    elif _owed().filter(pk=stage_run.pk).exists():
        stage.count_loaded(stage_run)
        attempt.update(status=StageRun.Status.DONE, finished_at=database.now())
