"""The second stage: drain the frontier, keep the pages as WARC, and add the links that they hold."""

from collections import Counter

from django.db.models import F

from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from stages.crawling import frontier
from stages.execution import fates
from stages.execution.contract import Queue, Stage
from stages.execution.slices import Slice
from stages.files import lists, tables
from stages.models import Batch, Entry, File, Page, StageRun


class Fetch(Stage):
    name = "fetch"
    queue = Queue.FETCH

    def work(self, slice: Slice) -> None:
        from stages.crawling.crawler import drain
        from stages.importing import replaying

        if replaying.fetch(slice) if slice.run.source_import else drain(slice, Entry.Kind.PAGE):
            url_list = _save_url_list(slice)
            with slice.transaction():
                url_list.save()
                slice.finish_stage()

    def reset(self, attempt: StageRun, previous: StageRun | None, *, failed_only: bool) -> None:
        run = attempt.run
        if failed_only:
            failed = fates.of(attempt).filter(reason__in=fates.UNSUCCESSFUL).values("entry")
            again = Entry.objects.filter(id__in=failed)
            Page.mark_gone(run.site_id, again.values_list("url", flat=True), None)
            frontier.requeue(again)
        else:
            pages = run.entries.exclude(kind=Entry.Kind.LISTING).exclude(status=Entry.Status.REFUSED)
            Page.mark_gone(run.site_id, pages.values_list("url", flat=True), None)
            frontier.requeue(pages)
            StageRun.objects.filter(pk=attempt.pk).update(inputs=pages.update(batch=None, hops=0))
            Batch.objects.filter(run=run).delete()
            fates.revoke_unlisted(run.current_stage_runs()["discover"], Reason.UNLISTED_LINK, Reason.UNLISTED_REFUSAL)
        frontier.rewind_checkpoint(run, failed_only=failed_only)
        fates.carry(previous, attempt, failed_only=failed_only)
        if failed_only:
            _requeue_challenged(attempt)


def _requeue_challenged(attempt: StageRun) -> None:
    """Their download went well, and only `extract` saw that the site had sent a challenge instead."""
    challenged = attempt.run.fates.filter(stage="extract", reason=Reason.BOT_CHALLENGE, entry__batch__isnull=False)
    for rows in database.in_pieces(Entry.objects.filter(id__in=challenged.values("entry")), "batch"):
        for entry_id, _ in rows:
            fates.revoke(attempt, entry_id)
        for batch, count in Counter(batch for _, batch in rows).items():
            Batch.objects.filter(pk=batch).update(pages=F("pages") - count)
        frontier.requeue(entries := Entry.objects.filter(id__in=[entry_id for entry_id, _ in rows]))
        entries.update(batch=None)


def _save_url_list(slice: Slice) -> File:
    """`discover`'s file, which can only be whole when the last page's links are in."""
    import pyarrow as pa

    discover, text = slice.stage_runs["discover"], pa.string()
    schema = pa.schema([("url", text), ("found_on", text), ("depth", pa.int32()), ("reason", text)])
    pages = database.in_pieces(fates.of(discover), "entry__url", "entry__found_on", "entry__depth", "reason", size=5000)
    return lists.save(slice.run, discover, File.Kind.URLS, tables.from_rows(pages, schema, slice.check), schema)
