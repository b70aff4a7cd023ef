"""The first stage: read the start URLs, then fill the frontier from sitemaps, feeds and known pages.

The start URLs come first because where they land decides the scope. Their pages count under `fetch`.
"""

from crawlmgr.engine.outcomes import Reason
from stages.crawling import frontier
from stages.execution import fates
from stages.execution.contract import Queue, Stage
from stages.execution.slices import Slice
from stages.models import Batch, Checkpoint, Entry, Fate, Run, StageRun


class Discover(Stage):
    name = "discover"
    queue = Queue.FETCH

    def work(self, slice: Slice) -> None:
        from stages.crawling.crawler import drain
        from stages.importing import replaying

        if replaying.discover(slice) if slice.run.source_import else drain(slice, Entry.Kind.LISTING):
            with slice.transaction():
                slice.finish_stage()

    def reset(self, attempt: StageRun, previous: StageRun | None, *, failed_only: bool) -> None:
        if failed_only:
            failed = fates.of(attempt).filter(reason__in=fates.UNSUCCESSFUL).values("entry")
            frontier.requeue(Entry.objects.filter(id__in=failed))
            fates.carry(previous, attempt, failed_only=True)
        else:
            for model in (Fate, Entry, Batch, Checkpoint):
                model.objects.filter(run_id=attempt.run_id).delete()
            attempt.run.site.pages.filter(gone_in=attempt.run_id).update(gone_in=None)

    def abandon(self, run: Run) -> None:
        frontier.settle_all(run.current_stage_runs(), run.entries.filter(status__in=frontier.OPEN), Reason.CANCELLED)
