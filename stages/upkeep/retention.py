"""Retention: rows expire first, and a file goes when no row names it."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from crawlmgr.db import database
from crawlmgr.web.formatting import counted
from sites.models import Site
from stages import files
from stages.corpus.tombstones import PURGE
from stages.execution import disposal, runs
from stages.execution.jobs import contract, lifecycle
from stages.execution.jobs.contract import JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.files import lists, tables
from stages.models import (
    Batch,
    Checkpoint,
    DeletedSite,
    Entry,
    Fate,
    File,
    Host,
    Job,
    Lease,
    Page,
    Removal,
    Run,
    SiteFile,
    SiteState,
    Snapshot,
)
from stages.upkeep import tracing

EVERY = timedelta(hours=12)
UNNAMED_LIFE = timedelta(days=1)  # a file is written before its row, so a young one may be about to get it

_SITES = "Expiring and deleting"
_OF_SNAPSHOTS = [
    File.Kind.RECORDS,
    File.Kind.LINKS,
    File.Kind.MEDIA,
    File.Kind.MANIFEST,
    File.Kind.GRAPH,
    File.Kind.PACKED,
]


class Retention(RoutineKind):
    name = "retention"
    title = "Retention"
    follows_commands = True
    outlives_units = True

    def steps(self) -> Sequence[Step]:
        return [Step(_SITES, _clean_site, _old_sites, "file"), Step("Tidying", _tidy), tracing.STEP]

    def finish(self, job: Job) -> str:
        sites = job.units.filter(step=_SITES).count()
        deleted = counted(contract.items(job, _SITES), "file")
        return f"Went through {counted(sites, 'site')}, and deleted {deleted}" if sites else ""

    def next_due(self, job: Job) -> datetime:
        return job.created_at + EVERY


def _old_sites(job: Job) -> Iterable[str]:
    return Site.objects.filter(added_at__lt=database.now() - UNNAMED_LIFE).values_list("slug", flat=True)


def _clean_site(slice: JobSlice) -> None:
    if site := Site.objects.filter(slug=slice.unit).only("slug").first():
        _archive_frontiers(slice, site.pk, now := database.now())
        with slice.transaction():
            _expire(site.pk, now)
        _collect(slice, files.site_folder(site.pk, site.slug), now)


def _tidy(slice: JobSlice) -> None:
    now = database.now()
    _collect(slice, "probes", now)
    with slice.transaction():
        SiteFile.objects.filter(fetched_at__lt=now - timedelta(days=2)).delete()
        Host.objects.filter(next_fetch_at__lt=now - timedelta(days=2)).delete()
        Lease.objects.filter(expires_at__lt=now - timedelta(days=2)).delete()
    forgotten = DeletedSite.objects.filter(emptied_at__lt=now - timedelta(days=settings.KEEP_RECORDS_DAYS + 1))
    _delete_rows(slice, Removal.objects.filter(site_id__in=forgotten.values("site_id")))
    with slice.transaction():
        forgotten.delete()


def _delete_rows(slice: JobSlice, rows: QuerySet[Any]) -> None:
    while rows.exists():
        slice.check()
        with slice.saving():
            rows.model.objects.filter(id__in=rows.values("id")[:20_000]).delete()


def _archive_frontiers(slice: JobSlice, site_id: int, now: datetime) -> None:
    """The latest run keeps its own, for `why` and for reruns, and so does the one that is published."""
    old = Run.objects.filter(site=site_id, finished_at__lt=now - timedelta(days=settings.KEEP_FRONTIER_DAYS))
    old = old.filter(latest_of=None).exclude(Exists(SiteState.objects.filter(published__run=OuterRef("pk"))))
    for run in old.filter(archived=False):
        file = _save_fates(run, slice.check)
        with slice.saving():
            file.save()
            Run.objects.filter(pk=run.pk).update(archived=True)
    for run in old.filter(Exists(Checkpoint.objects.filter(run=OuterRef("pk"))), archived=True):
        for model in (Fate, Entry, Batch):
            _delete_rows(slice, model.objects.filter(run=run))
        with slice.transaction():  # last, as it marks that there is still something to delete
            Checkpoint.objects.filter(run=run).delete()


def _save_fates(run: Run, check: Callable[[], None]) -> File:
    import pyarrow as pa

    schema = pa.schema([(name, pa.string()) for name in ("url", "stage", "reason", "detail")])
    pages = database.in_pieces(run.fates.all(), "entry__url", "stage", "reason", "detail", size=20_000)
    pieces = tables.from_rows(pages, schema, check)
    return lists.save(run, run.current_stage_runs()["discover"], File.Kind.FATES, pieces, schema)


def _expire(site_id: int, now: datetime) -> None:
    records_from = now - timedelta(days=settings.KEEP_RECORDS_DAYS)
    # No run may be under way, or start, that could be using what goes.
    runs.lock_sites([site_id])
    state = SiteState.objects.filter(site=site_id, latest_run__finished_at__isnull=False).first()
    if state is None:
        return
    own_files, snapshots = File.objects.filter(site=site_id), Snapshot.objects.filter(site=site_id)
    own_files.filter(kind=File.Kind.PAGES, created_at__lt=now - timedelta(days=settings.KEEP_PAGES_DAYS)).delete()
    # Only the oldest ever go, so a file is needed just as long as the newest snapshot that names it is kept.
    snapshots.filter(created_at__lt=records_from, id__lt=state.published_id or 0).delete()
    oldest_kept = snapshots.aggregate(id=Min("id"))["id"] or 0
    Removal.objects.filter(site_id=site_id, last_snapshot__lt=oldest_kept).delete()
    pages = Page.objects.filter(site=site_id)
    unneeded = own_files.filter(Q(named_by=None, is_pack=False) | Q(named_by__lt=oldest_kept), kind__in=_OF_SNAPSHOTS)
    for column in ("records_file", "links_file", "media_file"):
        unneeded = unneeded.exclude(id__in=pages.filter(**{f"{column}__isnull": False}).values(column))
    unneeded.delete()
    old_runs = Run.objects.filter(site=site_id, archived=True, finished_at__lt=records_from, snapshots=None)
    old_lists = own_files.filter(Q(run__in=old_runs) | Q(run=None), kind__in=[File.Kind.URLS, File.Kind.FATES])
    old_lists.filter(base__isnull=False).delete()
    old_lists.exclude(id__in=own_files.filter(base__isnull=False).values("base")).delete()
    old_runs.delete()


def _collect(slice: JobSlice, folder: str, now: datetime) -> None:
    """Only the folders of this database's sites are looked at, so storage that is shared by mistake loses nothing."""
    if lifecycle.unfinished().filter(kind=PURGE).exists():  # whose new files may wait long for their rows
        return
    old = (file.name for file in files.store().list(folder) if file.written_at < now - UNNAMED_LIFE)
    for names in slice.checking(database.chunks(old)):
        disposal.delete(
            slice, set(names) - set(File.objects.filter(File.STORED, name__in=names).values_list("name", flat=True))
        )
