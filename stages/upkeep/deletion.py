"""Deleting a site: its rows at once, and its files by a chore."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, QuerySet, Sum

from crawlmgr.db import database
from crawlmgr.errors import Refused
from sites.models import Site
from stages import files, operations
from stages.execution import chores
from stages.models import DeletedSite, Entry, Fate, File, Page, Run, SiteState, Snapshot
from stages.upkeep import backup_lease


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
        **File.objects.filter(site__in=ids).aggregate(files=Count("id"), bytes=Sum("size", default=0)),
    )


def delete(site: Site) -> None:
    """If this is cut off, a paused site is left, which can be deleted again."""
    operations.pause([site])
    for run in site.runs.filter(finished_at=None):
        with suppress(Refused):
            operations.cancel(run)
    runs = site.runs.values("id")
    for rows in (Fate.objects.filter(run__in=runs), Entry.objects.filter(run__in=runs), Page.objects.filter(site=site)):
        database.delete_in_pieces(rows)
    with database.writing():
        DeletedSite.objects.create(folder=files.site_folder(site.pk, site.slug))
        SiteState.objects.filter(site=site).delete()
        Site.objects.filter(pk=site.pk).delete()
        chores.request(RemoveFiles.name)


class RemoveFiles(chores.Chore):
    """Empties a deleted site's folder at once, and again when no slice of the site can still be writing to it."""

    name = "deleted_sites"

    def run(self, check: Callable[[], None]) -> datetime | None:
        patience = timedelta(seconds=settings.HANG_SECONDS)
        waiting = list(DeletedSite.objects.order_by("id"))
        for deleted in [] if backup_lease.in_progress() else waiting:
            settled = database.now() > deleted.deleted_at + patience
            for file in files.store().list(deleted.folder):
                check()
                files.store().delete(file.name)
            files.store().delete(deleted.folder)
            if settled:
                deleted.delete()
        return database.now() + patience if DeletedSite.objects.exists() else None
