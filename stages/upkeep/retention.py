"""Retention: rows expire first, and a file goes when no row names it."""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, Min, OuterRef, Q

from crawlmgr.db import database
from sites.models import Site
from stages import files
from stages.execution import chores, runs
from stages.files import tables
from stages.models import Batch, Checkpoint, Entry, Fate, File, Host, Lease, Page, Run, SiteFile, SiteState, Snapshot
from stages.upkeep import backup_lease

EVERY = timedelta(hours=12)
UNNAMED_LIFE = timedelta(days=1)  # a file is written before its row, so a young one may be about to get it

_OF_SNAPSHOTS = [File.Kind.RECORDS, File.Kind.LINKS, File.Kind.MEDIA, File.Kind.MANIFEST, File.Kind.GRAPH]


class Retention(chores.Chore):
    name = "retention"
    follows_commands = True

    def run(self, check: Callable[[], None]) -> datetime:
        now = database.now()
        for rows in database.in_pieces(Site.objects.filter(added_at__lt=now - UNNAMED_LIFE), "slug"):
            for site_id, slug in rows:
                check()
                _archive_frontiers(site_id, now, check)
                _expire(site_id, now)
                _collect(files.site_folder(site_id, slug), now, check)
        _collect("probes", now, check)
        with database.writing():
            SiteFile.objects.filter(fetched_at__lt=now - timedelta(days=2)).delete()
            Host.objects.filter(next_fetch_at__lt=now - timedelta(days=2)).delete()
            Lease.objects.filter(expires_at__lt=now - timedelta(days=2)).delete()
        return now + EVERY


def _archive_frontiers(site_id: int, now: datetime, check: Callable[[], None]) -> None:
    """The latest run keeps its own, for `why` and for reruns, and so does the one that is published."""
    old = Run.objects.filter(site=site_id, finished_at__lt=now - timedelta(days=settings.KEEP_FRONTIER_DAYS))
    old = old.filter(latest_of=None).exclude(Exists(SiteState.objects.filter(published__run=OuterRef("pk"))))
    for run in old.filter(archived=False):
        file = _save_fates(run, check)
        with database.writing():
            file.save()
            Run.objects.filter(pk=run.pk).update(archived=True)
    for run in old.filter(Exists(Checkpoint.objects.filter(run=OuterRef("pk"))), archived=True):
        for model in (Fate, Entry, Batch):
            database.delete_in_pieces(model.objects.filter(run=run), check)
        Checkpoint.objects.filter(run=run).delete()  # last, as it marks that there is still something to delete


def _save_fates(run: Run, check: Callable[[], None]) -> File:
    import pyarrow as pa

    schema = pa.schema([(name, pa.string()) for name in ("url", "stage", "reason", "detail")])
    pages = database.in_pieces(run.fates.all(), "entry__url", "stage", "reason", "detail", size=20_000)
    pieces = tables.from_rows(pages, schema, check)
    return tables.save(run, run.current_stage_runs()["discover"], File.Kind.FATES, pieces, schema)


def _expire(site_id: int, now: datetime) -> None:
    records_from = now - timedelta(days=settings.KEEP_RECORDS_DAYS)
    with database.writing():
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
        pages = Page.objects.filter(site=site_id)
        unneeded = own_files.filter(Q(named_by=None) | Q(named_by__lt=oldest_kept), kind__in=_OF_SNAPSHOTS)
        for column in ("records_file", "links_file", "media_file"):
            unneeded = unneeded.exclude(id__in=pages.filter(**{f"{column}__isnull": False}).values(column))
        unneeded.delete()
        old_runs = Run.objects.filter(site=site_id, archived=True, finished_at__lt=records_from, snapshots=None)
        own_files.filter(run__in=old_runs, kind__in=[File.Kind.URLS, File.Kind.FATES]).delete()
        old_runs.delete()


def _collect(folder: str, now: datetime, check: Callable[[], None]) -> None:
    """Only the folders of this database's sites are looked at, so storage that is shared by mistake loses nothing."""
    old = (file.name for file in files.store().list(folder) if file.written_at < now - UNNAMED_LIFE)
    for names in database.chunks(old):
        unnamed = set(names) - set(File.objects.filter(name__in=names).values_list("name", flat=True))
        # Asked after the rows were: a backup that begins later than that cannot need these files.
        if unnamed and backup_lease.in_progress():
            return
        for name in unnamed:
            check()
            files.store().delete(name)
