"""The chore that removes what tombstones cover from every store."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.system.backups import takedowns
from sites.models import Site
from stages import files
from stages.corpus.tombstones import PURGE, Tombstones
from stages.execution import chores
from stages.files import tables
from stages.models import Entry, Export, Page, Snapshot, Tombstone
from stages.upkeep import backup_lease

AFTER_BACKUP = timedelta(minutes=1)


class Purge(chores.Chore):
    name = PURGE
    follows_commands = True

    def run(self, check: Callable[[], None]) -> datetime | None:
        if not (pending := list(Tombstone.objects.filter(purged_at=None))):
            return None
        from analytics import takedown as analytics
        from crawlmgr.system.takedown.rewriting import SiteFiles

        _bury_copies(pending, check)
        pending = list(Tombstone.objects.filter(Q(id__in=[one.pk for one in pending]) | Q(copy_of__in=pending)))
        takedowns.tell_all()
        if backup_lease.in_progress():  # which may be about to copy the very files that would go
            return database.now() + AFTER_BACKUP
        tombstones, sites = Tombstones(), list(_sites_touched(pending))
        for site in sites:
            SiteFiles(site, tombstones, check).purge()
        _drop_downloads({site.pk for site in sites})
        analytics.purge(tombstones, check)
        Tombstone.objects.filter(id__in=[one.pk for one in pending]).update(purged_at=database.now())
        return None


def _sites_touched(tombstones: list[Tombstone]) -> QuerySet[Site]:
    """Generously: a site that has dropped a page may still hold it in an older snapshot."""
    ids: set[int] = set()
    for host in {one.target if one.is_domain else urls.host(one.target) for one in tombstones}:
        name = host.removeprefix("www.")
        ids.update(
            Site.objects.filter(Q(start_urls__contains=name) | Q(further_hosts__gt="")).values_list("id", flat=True)
        )
        ids.update(Page.objects.filter(url__contains=name).order_by().values_list("site", flat=True).distinct())
        fetched = Entry.objects.filter(host__endswith=name, batch__isnull=False)
        ids.update(fetched.order_by().values_list("run__site", flat=True).distinct())
    return Site.objects.filter(id__in=ids)


def _bury_copies(pending: list[Tombstone], check: Callable[[], None]) -> None:
    """Exact duplicates, on any site, get tombstones of their own."""
    covering = [(one, Tombstones([one])) for one in pending if one.copy_of_id is None]
    sites = _sites_touched(pending)
    originals: dict[str, Tombstone] = {}
    for url, content_hash in _records(Snapshot.objects.filter(site__in=sites), check):
        originals.update((content_hash, one) for one, tombstones in covering if tombstones.cover(url))
    if not originals:
        return
    known, copies = Tombstones(), {}
    for url, content_hash in _records(
        Snapshot.objects.filter(Q(site__in=sites) | Q(published_for__isnull=False)), check
    ):
        if content_hash in originals and not known.cover(url):
            original = originals[content_hash]
            copies[url] = Tombstone(target=url, copy_of=original, created_by=original.created_by)
    Tombstone.objects.bulk_create(copies.values(), ignore_conflicts=True)


def _records(snapshots: QuerySet[Snapshot], check: Callable[[], None]) -> Iterator[tuple[str, str]]:
    for name in list(snapshots.values_list("manifest__name", flat=True)):
        check()
        manifest = tables.read(name, ["url", "content_hash"])
        yield from zip(manifest["url"].to_pylist(), manifest["content_hash"].to_pylist(), strict=True)


def _drop_downloads(site_ids: set[int]) -> None:
    for export in Export.objects.exclude(name=""):
        if site_ids.intersection(export.site_ids):
            files.store().delete(export.name)
            failed = {"status": Export.Status.FAILED, "detail": "it was deleted after a takedown; ask for a new one"}
            Export.objects.filter(pk=export.pk).update(name="", **failed)
