"""The chore that brings MongoDB into line with SQL, after an outage, an approval, a restore or a deleted site."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from analytics import history, stage
from analytics.models import SiteToForget
from analytics.mongo import loads
from analytics.mongo.connection import MongoDown, connected
from crawlmgr.db import database
from sites.models import Site
from stages.execution import fates, runs
from stages.execution.chores import Chore
from stages.models import Snapshot, StageRun

log = logging.getLogger(__name__)

LOOK_AGAIN = timedelta(hours=1)
LONGEST_WAIT = timedelta(minutes=10)


class Sync(Chore):
    name = stage.NAME
    follows_commands = True

    def run(self, check: Callable[[], None]) -> datetime | None:
        owed = list(_owed())  # before the loads, which might miss a snapshot that is published while they go on
        try:
            if settings.MONGODB_URL:
                _forget_deleted_sites()
                _load_missing(check)
        except MongoDown as error:
            log.warning("%s", error)
            _owed().update(status=StageRun.Status.RETRYING, detail=fates.storable(str(error)))
            return _next_try()
        for stage_run in owed:
            _settle(stage_run)
        return database.now() + LOOK_AGAIN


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


def _load_missing(check: Callable[[], None]) -> None:
    for sites in database.chunks(Site.objects.filter(analytics=True), 50):
        from analytics.mongo.loading import load

        check()
        with connected() as db:
            loaded = {marker["load"] for marker in loads.markers(db, sites)}
        for snapshot in history.published(sites, all_runs=True):
            if loads.token(snapshot) not in loaded and history.expiry(snapshot) > database.now():
                try:
                    load(snapshot, check)
                except FileNotFoundError as name:
                    log.warning("Run %s cannot be loaded, as %s is no longer stored", snapshot.run_id, name)


def _settle(stage_run: StageRun) -> None:
    with database.writing():
        runs.lock(stage_run.run_id)
        attempt = StageRun.objects.filter(pk=stage_run.pk)
        if StageRun.objects.filter(run=stage_run.run_id, stage=stage.NAME, attempt__gt=stage_run.attempt).exists():
            attempt.update(status=StageRun.Status.CANCELLED, detail="")  # a rerun has taken its place
        elif _owed().filter(pk=stage_run.pk).exists():
            stage.count_loaded(stage_run)
            attempt.update(status=StageRun.Status.DONE, finished_at=database.now())
