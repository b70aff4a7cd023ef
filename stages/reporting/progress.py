"""How far runs have come, for the terminal and the dashboard."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from crawlmgr.engine.outcomes import pages_used
from stages import live
from stages.models import Run, Snapshot

ENOUGH_FOR_A_RATE = 20


@dataclass(frozen=True)
class Progress:
    run: Run
    done: int  # of the inputs of the stage that it is in
    total: int  # which grows while `fetch` finds links, up to the page limit
    per_second: float
    uncommitted: int = 0  # of those that are done, how many the stage's own counts do not have yet

    @property
    def seconds_left(self) -> float | None:
        """In this stage, for the inputs known so far."""
        return (self.total - self.done) / self.per_second if self.per_second else None


def with_held(runs: QuerySet[Run]) -> QuerySet[Any]:
    """Spares each run the query for its `is_held`."""
    later = Snapshot.objects.filter(run=OuterRef("run"), id__gt=OuterRef("id"))
    unpublished = Snapshot.objects.filter(run=OuterRef("pk"), published_at=None).exclude(Exists(later))
    return runs.annotate(is_held=Q(Exists(unpublished), status=Run.Status.SUCCEEDED))  # type: ignore[no-redef]


def with_counts(runs: QuerySet[Run]) -> QuerySet[Run]:
    return with_held(runs).select_related("site").prefetch_related("stage_runs__tallies")


def of(runs: Iterable[Run]) -> list[Progress]:
    """Give it runs `with_counts`."""
    runs = list(runs)
    fetching = live.fetching(run.pk for run in runs if run.status == Run.Status.RUNNING and run.stage == "fetch")
    found = []
    for run in runs:
        stage_run = run.current_stage_runs()[run.stage]
        done = stage_run.inputs - stage_run.pending
        total = stage_run.inputs
        if run.stage == "fetch":
            total = min(total, done + max(0, run.site.max_pages - pages_used(stage_run.reasons)))
        has_rate = done >= ENOUGH_FOR_A_RATE and run.status == Run.Status.RUNNING
        rate = done / stage_run.seconds if has_rate and stage_run.seconds else 0.0
        now = fetching.get(run.pk, live.Fetching(0, rate))
        uncommitted = min(now.uncommitted, total - done)
        found.append(Progress(run, done + uncommitted, total, now.pages_per_second, uncommitted))
    return found
