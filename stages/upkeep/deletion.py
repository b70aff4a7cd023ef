"""Deleting a site: its rows at once, and its files by a job."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, F, Q, QuerySet, Sum

from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.web.formatting import counted
from sites.models import Site
from stages import files, operations
from stages.execution import disposal
from stages.execution.jobs import contract, lifecycle
from stages.execution.jobs.contract import JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.models import DeletedSite, Entry, Fate, File, Job, Page, Run, SiteState, Snapshot


@dataclass(frozen=True)
class Holdings:
    """What goes with some sites."""

    sites: int
    runs: int
    unfinished_runs: int
    records: int
    files: int
    bytes: int


def holdings(sites: QuerySet[Site]) -> Holdings:
    ids = sites.order_by().values("id")
    runs = Run.objects.filter(site__in=ids)
    return Holdings(
        sites=sites.count(),
        runs=runs.count(),
        unfinished_runs=runs.filter(finished_at=None).count(),
        **Snapshot.objects.filter(published_for__in=ids).aggregate(records=Sum("records", default=0)),
        **File.objects.filter(File.STORED, site__in=ids).aggregate(files=Count("id"), bytes=Sum("size", default=0)),
    )


def delete(site: Site, log: Callable[[], None] = lambda: None) -> None:
    """If this is cut off, a paused site is left, which can be deleted again. `log` is part of the last transaction."""
    operations.pause([site])
    for run in site.runs.filter(finished_at=None):
        with suppress(Refused):
            operations.cancel(run)
    runs = site.runs.values("id")
    for rows in (Fate.objects.filter(run__in=runs), Entry.objects.filter(run__in=runs), Page.objects.filter(site=site)):
        database.delete_in_pieces(rows)
    with database.writing():
        _remember(site)
        SiteState.objects.filter(site=site).delete()
        Site.objects.filter(pk=site.pk).delete()
        lifecycle.request(RemoveFiles.name)
        log()


def _remember(site: Site) -> None:
    """What the change feed needs, to tell its readers that the records are gone."""
    from stages.files import packs

    published = site.snapshots.filter(published_at__isnull=False).order_by("id")
    DeletedSite.objects.create(
        folder=files.site_folder(site.pk, site.slug),
        site_id=site.pk,
        slug=site.slug,
        start_urls=list(site.start_urls),
        tags=list(site.tags),
        files=packs.homes([site.pk])[site.pk],
        runs={run.pk: (run.finished_at or run.created_at).isoformat() for run in site.runs.all()},
        snapshots=[
            {"id": pk, "run": run, "published_at": str(at), "manifest": manifest}
            for pk, run, at, manifest in published.values_list("id", "run", "published_at", "manifest__name")
        ],
    )


class RemoveFiles(RoutineKind):
    """Empties a deleted site's folder at once, and again when no slice of the site can still be writing to it."""

    name = "deleted_sites"
    title = "Removing the files of deleted sites"
    outlives_units = True

    def steps(self) -> Sequence[Step]:
        return [Step("Deleting", _empty_folder, lambda job: _unsettled().values_list("folder", flat=True), "file")]

    def finish(self, job: Job) -> str:
        deleted = contract.items(job, "Deleting")
        return f"Deleted {counted(deleted, 'file')}" if deleted else ""

    def next_due(self, job: Job) -> datetime | None:
        return database.now() + _patience() if _unsettled().exists() else None


def _patience() -> timedelta:
    return timedelta(seconds=settings.HANG_SECONDS)


def _unsettled() -> QuerySet[DeletedSite]:
    return DeletedSite.objects.filter(Q(emptied_at=None) | Q(emptied_at__lt=F("deleted_at") + _patience()))


def _empty_folder(slice: JobSlice) -> None:
    from stages.corpus import removals

    for site in DeletedSite.objects.filter(folder=slice.unit):
        for positions in slice.stretches(removals.unnoted(site)):
            removals.note(site, positions)
            slice.save()
        began = database.now()
        disposal.delete(slice, (file.name for file in files.store().list(site.folder)))
        disposal.delete_unnamed([site.folder])
        with slice.transaction():
            DeletedSite.objects.filter(pk=site.pk).update(emptied_at=began)
