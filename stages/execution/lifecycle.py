"""Starting a run, and ending one early. All of these are called inside a transaction."""

from collections.abc import Sequence
from datetime import datetime

from crawlmgr.engine.outcomes import Reason
from stages import files
from stages.execution import runs
from stages.execution.contract import all_stages, stages_of
from stages.models import Lease, Run, SiteState, StageRun


def create(new: Sequence[Run], now: datetime) -> None:
    """Save new runs, each with a pending attempt at every stage, so that a stage can count inputs for a later one."""
    for run in new:
        run.stage, run.wake_at = stages_of(run.site)[0], now
    Run.objects.bulk_create(new)
    StageRun.objects.bulk_create(new_attempt(run, stage) for run in new for stage in stages_of(run.site))
    SiteState.objects.bulk_create(
        (SiteState(site_id=run.site_id, latest_run=run) for run in new),
        update_conflicts=True,
        unique_fields=["site"],
        update_fields=["latest_run"],
    )


def new_attempt(run: Run, stage: str, attempt: int = 1) -> StageRun:
    path = f"{files.site_folder(run.site_id, run.site.slug)}/run-{run.pk}/{stage}-{attempt}"
    return StageRun(run=run, stage=stage, attempt=attempt, storage_path=path)


def end(run: Run, status: Run.Status, reason: Reason | None = None, detail: str = "") -> None:
    runs.mark_ended(run, status, reason, detail)
    # A slice that is still at work can now commit nothing. It keeps its host until its last request has ended.
    Lease.objects.filter(run=run, name__startswith="run:").delete()
    unfinished = run.stage_runs.filter(status__in=runs.OPEN)
    unfinished.filter(stage=run.stage).update(status=status, finished_at=run.finished_at)
    unfinished.update(status=StageRun.Status.CANCELLED)
    for stage in all_stages().values():
        stage.abandon(run)
    runs.announce_end(run)
