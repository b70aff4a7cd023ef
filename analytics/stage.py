"""The fifth stage: copy the published records to MongoDB. Without one, DuckDB reads them where they are."""

import logging

from django.conf import settings

from analytics import history
from analytics.mongo.connection import MongoDown
from crawlmgr.engine.outcomes import Reason
from sites.models import Site
from stages.execution import fates
from stages.execution.contract import Stage
from stages.execution.jobs import lifecycle
from stages.execution.slices import Slice
from stages.models import Entry, StageRun

log = logging.getLogger(__name__)

NAME = "analytics"  # of the stage, and of the routine that makes up for it
HELD = "the snapshot is held back, and will be loaded if it is approved"


class Analytics(Stage):
    name = NAME

    def applies_to(self, site: Site) -> bool:
        return site.analytics

    def work(self, slice: Slice) -> None:
        snapshot = next(iter(history.published([slice.site], all_runs=False)), None)
        if snapshot is None or snapshot != slice.run.snapshots.first():
            return _finish(slice, StageRun.Status.DONE, HELD)
        if settings.MONGODB_URL:
            from analytics.mongo.loading import load_in_slices

            try:
                load_in_slices(slice, snapshot, afresh=slice.stage_run.afresh)
            except MongoDown as error:
                log.warning("The records are published, but not yet in analytics. %s", error)
                return _finish(slice, StageRun.Status.RETRYING, str(error))
        with slice.transaction():
            count_loaded(slice.stage_run)
            slice.finish_stage()
        return None


def count_loaded(stage_run: StageRun) -> None:
    """The stage's inputs are the records that `dedupe` kept. Call this in a transaction that has locked the run."""
    kept = Entry.objects.filter(
        fates__run=stage_run.run_id, fates__stage="dedupe", fates__reason__in=[Reason.KEPT, Reason.KEPT_FROM_BEFORE]
    )
    fates.record_all(stage_run, kept, Reason.LOADED)
    count = stage_run.reasons.total()
    StageRun.objects.filter(pk=stage_run.pk).update(inputs=count, produced=count, detail="")


def _finish(slice: Slice, status: StageRun.Status, detail: str) -> None:
    with slice.transaction():
        StageRun.objects.filter(pk=slice.stage_run.pk).update(detail=fates.storable(detail))
        slice.finish_stage(status)
        lifecycle.request(NAME)  # also for a snapshot that was approved a moment ago
