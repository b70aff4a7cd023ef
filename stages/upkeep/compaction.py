"""Compaction: a site's many small files of records and links become a few large packs."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, Q, QuerySet

from crawlmgr.db import database
from crawlmgr.web.formatting import counted
from stages.execution.jobs import contract, lifecycle
from stages.execution.jobs.contract import JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.models import File, Job, Snapshot

MOST_FILES = 4  # small ones of each kind that a site may have
PACK_BYTES = 32 * 1024 * 1024
EVERY = timedelta(hours=1)
SETTLING = timedelta(minutes=10)  # after a site's first snapshot, so that a first `crawl` does not wait for this
KINDS = (File.Kind.RECORDS, File.Kind.LINKS)

_PACKING = "Packing"


class Compaction(RoutineKind):
    name = "compaction"
    title = "Compaction"
    follows_commands = True
    outlives_units = True

    def steps(self) -> Sequence[Step]:
        return [Step(_PACKING, _pack, _scattered_sites, "file")]

    def finish(self, job: Job) -> str:
        merged = sum(cursor.get("merged", 0) for cursor in contract.cursors(job, _PACKING))
        return f"Merged {counted(merged, 'file')}" if merged else ""

    def next_due(self, job: Job) -> datetime:
        return database.now() + EVERY


def request_if_scattered(snapshot: Snapshot, **signal: object) -> None:
    if _scattered(mergeable().filter(site=snapshot.site_id)).exists():
        lifecycle.request(Compaction.name)


def mergeable() -> QuerySet[File]:
    """Hot packs, and files that are older than their site's published snapshot."""
    own = Q(is_pack=False, id__lt=F("site__state__published__manifest"))
    return File.objects.filter(own | Q(is_pack=True, named_by=None), kind__in=KINDS)


def _scattered(files: QuerySet[File]) -> QuerySet[Any, Any]:
    small = files.filter(size__lt=PACK_BYTES // 2).order_by()
    return small.values("site__slug", "kind").annotate(count=Count("id")).filter(count__gt=MOST_FILES)


def _scattered_sites(job: Job) -> Iterable[str]:
    settled = Snapshot.objects.filter(Q(created_at__lt=database.now() - SETTLING) | Q(published_for=None))
    return sorted({str(row["site__slug"]) for row in _scattered(mergeable().filter(site__in=settled.values("site")))})


def _pack(slice: JobSlice) -> None:
    from stages.upkeep.packing import pack_site

    pack_site(slice, mergeable().filter(site__slug=slice.unit), MOST_FILES, PACK_BYTES)
