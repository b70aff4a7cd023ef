"""The job that removes what tombstones cover from every store."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q, QuerySet

from analytics.datasets import upkeep as datasets
from analytics.models import SearchTable
from analytics.search.index import layouts
from analytics.search.jobs import ERASING, Indexing
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.system.backups import takedowns
from crawlmgr.system.takedown import addresses
from crawlmgr.web.formatting import counted
from sites.models import Site
from stages import files, templates
from stages.corpus import export_jobs, fingerprints, tombstones
from stages.corpus.fingerprints import Version
from stages.corpus.tombstones import PURGE, Tombstones
from stages.execution import disposal, runs
from stages.execution.jobs import contract, lifecycle
from stages.execution.jobs.contract import JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.execution.slices import Cursor, Park
from stages.files import traces
from stages.importing import job as imports
from stages.models import BackupPlace, DeletedSite, File, Job, Run, Tombstone, Unit, WithheldBody
from stages.upkeep import tracing
from stages.upkeep.deletion import RemoveFiles

AGAIN = timedelta(hours=1)

_BEGINNING, _PRINTING, _FINDING = "Beginning", "Taking fingerprints", "Finding the sites"
_REWRITING, _DELETING, _TIDYING = "Rewriting the files", "Deleting the originals", "Deleting downloads"


class Purge(RoutineKind):
    """One job does all takedowns that wait. A site that fails holds up only those that touch it."""

    name = PURGE
    title = "Purge"
    follows_commands = True
    outlives_units = True
    waits_for = (disposal.BACKUP, RemoveFiles.name)

    def steps(self) -> Sequence[Step]:
        def if_begun(job: Job) -> list[str]:
            return ["all"] if _result(job, _BEGINNING) else []

        def sites(job: Job) -> list[str]:
            return list(_result(job, _FINDING).get("sites", ()))

        def untraced(job: Job) -> Iterable[object]:
            return tracing.STEP.units(job) if _pending(job) else []

        return [
            Step(_BEGINNING, _begin, lambda job: ["all"] if _is_needed() else []),
            Step(tracing.STEP.name, tracing.STEP.work, untraced, tracing.STEP.noun),
            Step(_PRINTING, _take_fingerprints, _own_sites, "record"),
            Step(_FINDING, _find_sites, if_begun),
            Step(_REWRITING, _rewrite, sites, "file"),
            Step("Deleting from MongoDB", _purge_analytics, lambda job: if_begun(job) if settings.MONGODB_URL else []),
            Step(ERASING, _erase_from_index, lambda job: if_begun(job) if _pending(job) and _has_index() else []),
            Step(_DELETING, _delete_originals, sites, "file"),
            Step(_TIDYING, _tidy, if_begun, "file"),
        ]

    def finish(self, job: Job) -> str:
        failed = list(job.units.filter(status=Unit.Status.FAILED).values_list("step", "name"))
        notes = [
            note
            for step in (_DELETING, _TIDYING)
            for one in contract.cursors(job, step)
            for note in one.get("notes", ())
        ]
        done = 0
        if all(step in (_PRINTING, _REWRITING, _DELETING) for step, _ in failed):
            for stone in _pending(job).select_for_update():
                # One that was widened meanwhile waits for the next job.
                is_current = _result(job, _FINDING)["fingerprints"].get(str(stone.pk)) == _extent(stone)
                if is_current and not {name for _, name in failed}.intersection(stone.sites):
                    family = Tombstone.objects.filter(Q(pk=stone.pk) | Q(copy_of=stone))
                    family.update(purged_at=database.now(), old_versions="\n".join(notes))
                    done += 1
        count = contract.items(job, _REWRITING)
        rewritten = counted(count, "file")
        return f"Purged {counted(done, 'takedown')}, and rewrote {rewritten}" if done or count else ""

    def next_due(self, job: Job) -> datetime | None:
        """Cancelling a purge only puts it off, and a place of backups that could not be told is tried again."""
        return database.now() + AGAIN if _is_needed() else None


def note_sites(stone: Tombstone, *, has_grown: bool = False) -> None:
    """Add the sites that have stored any of it, whose downloads are withdrawn. Call this in a transaction."""
    kinds = fingerprints.kinds_by_site(family(stone))
    new = {site: found for site, found in kinds.items() if has_grown or site[1] not in stone.sites}
    export_jobs.withdraw({site_id for (site_id, _), found in new.items() if File.Kind.RECORDS in found})
    stone.sites = sorted({*stone.sites, *(slug for _, slug in kinds)})
    stone.save(update_fields=["sites"])


def family(stone: Tombstone) -> Tombstones:
    return Tombstones([stone, *stone.copies.all()])


def _is_needed() -> bool:
    waiting = Tombstone.objects.filter(purged_at=None), WithheldBody.objects.all(), _untold()
    return any(rows.exists() for rows in waiting)


def _untold() -> QuerySet[BackupPlace]:
    return BackupPlace.objects.filter(is_told=False)


def _result(job: Job, step: str) -> Cursor:
    return next(iter(contract.cursors(job, step)), {})


def _pending(job: Job) -> QuerySet[Tombstone]:
    """Those that the job began with, each of which stands for its copies too."""
    return Tombstone.objects.filter(id__in=_result(job, _BEGINNING).get("tombstones", ())).order_by("id")


def _all_pending(job: Job) -> Tombstones:
    return Tombstones(Tombstone.objects.filter(Q(id__in=_pending(job)) | Q(copy_of__in=_pending(job))))


def _own_addresses(stone: Tombstone) -> Tombstones:
    return Tombstones([stone, *stone.copies.filter(relation=Tombstone.Relation.ALIAS)])


def _extent(stone: Tombstone) -> list[int]:
    return [stone.copies.count(), stone.fingerprints.count(), stone.everywhere]


def _begin(slice: JobSlice) -> None:
    waiting = Tombstone.objects.filter(purged_at=None).values_list("id", "copy_of")
    slice.cursor["tombstones"] = sorted({original or pk for pk, original in waiting})


def _own_sites(job: Job) -> list[str]:
    digests = {digest for stone in _pending(job) for digest in fingerprints.url_traces(_own_addresses(stone))}
    return sorted({file.site.slug for file in traces.files_with(digests, kind=File.Kind.RECORDS)})


def _take_fingerprints(slice: JobSlice) -> None:
    """Of every version that the site has stored, and then of the near duplicates of those in all its history."""
    for stone in _pending(slice.job).filter(id__gte=slice.cursor.get("tombstone", 0)):
        if slice.cursor.get("tombstone") != stone.pk:
            slice.cursor |= {"tombstone": stone.pk, "own": 0, "near": 0}
        own, wanted = _own_addresses(stone), {"site__slug": slice.unit, "kind": File.Kind.RECORDS}
        for file in traces.files_with(fingerprints.url_traces(own), id__gt=slice.cursor["own"], **wanted):
            with suppress(FileNotFoundError):
                _save(slice, stone, [fingerprints.of_target(one, stone) for one in fingerprints.versions_in(file, own)])
            slice.advance(own=file.pk)
        if not stone.is_domain:
            pages = [page for page in addresses.pages_at(stone.target) if page.site.slug == slice.unit]
            records = (one.record for one in templates.plain_records(pages, slice.check))
            plain = (Version(one.source, one.id, one.url, one.content_hash) for one in records)
            _save(slice, stone, [fingerprints.of_target(one, stone) for one in plain])
        wholes = tombstones.signatures(stone.fingerprints.filter(source=slice.unit))
        for file in File.objects.filter(id__gt=slice.cursor["near"], **wanted).order_by("id") if wholes else ():
            with suppress(FileNotFoundError):
                _save(slice, stone, _near_duplicates(file, wholes, slice.unit))
            slice.advance(near=file.pk)


def _near_duplicates(file: File, wholes: list[bytes], source: str) -> list[Version]:
    from crawlmgr.engine.dedupe import resemblance
    from stages.files import tables

    return [
        Version(source, row["id"], row["url"], row["content_hash"])
        for row in tables.read(file.name, ["id", "url", "content_hash", "signature", "text"]).to_pylist()
        if row["id"] and resemblance.near_duplicate(row["signature"], row["text"], wholes) is not None
    ]


def _save(slice: JobSlice, stone: Tombstone, versions: list[Version]) -> None:
    if versions:
        with slice.transaction():
            slice.items += fingerprints.save(stone, versions)


def _find_sites(slice: JobSlice) -> None:
    # A commit that began before the fingerprints were there has ended after this, and any later one honours them.
    for run_id in slice.checking(Run.objects.filter(finished_at=None).values_list("id", flat=True)):
        with database.writing():
            runs.lock(run_id)
    slugs, extents = set(WithheldBody.objects.values_list("file__site__slug", flat=True)), {}
    for stone in slice.checking(_pending(slice.job)):
        nearby = _nearby(stone)
        with slice.transaction():
            stone = Tombstone.objects.select_for_update().get(pk=stone.pk)
            note_sites(stone, has_grown=bool(contract.items(slice.job, _PRINTING)))
            extents[str(stone.pk)] = _extent(stone)
        slugs.update(stone.sites, nearby)
    if extents or _untold().exists():
        takedowns.tell_all()
    slice.cursor |= {"sites": sorted(slugs), "fingerprints": extents}


def _nearby(stone: Tombstone) -> set[str]:
    """Sites that may hold it in files without traces: in links, or in what a dead slice or retention left behind."""
    if stone.is_domain:
        sites = Site.objects.filter(start_urls__contains=stone.target).values_list("slug", "start_urls")
        return {slug for slug, starts in sites if any(stone.target in urls.domains(urls.host(url)) for url in starts)}
    with_page = {page.site.slug for page in addresses.pages_at(stone.target)}
    return with_page | {site.slug for site in addresses.sites_in_scope(stone.target)}


def _rewrite(slice: JobSlice) -> None:
    from crawlmgr.system.takedown.rewriting import SiteFiles

    if site := Site.objects.filter(slug=slice.unit).first():
        SiteFiles(site, _all_pending(slice.job), slice).purge()


def _purge_analytics(slice: JobSlice) -> None:
    from analytics import stage, takedown

    sites = Site.objects.filter(slug__in=_result(slice.job, _FINDING)["sites"])
    try:
        takedown.purge(_all_pending(slice.job), slice.check, sites)
    except Unavailable as error:  # to wait for it would hold up the files, and later takedowns
        raise Refused(str(error)) from None
    lifecycle.request(stage.NAME)  # which loads the rewritten snapshots


def _has_index() -> bool:
    return SearchTable.objects.exists()


def _erase_from_index(slice: JobSlice) -> None:
    """The chunks first, since the vectors' rows are copied from them."""
    from analytics.search.index import erasing

    for name in SearchTable.objects.order_by("name").values_list("name", flat=True):
        erasing.erase(name, _all_pending(slice.job), slice)
    lifecycle.request(Indexing.name)


def _delete_originals(slice: JobSlice) -> None:
    """With whatever else no row names: what dead slices or retention left behind may hold the pages too."""
    if site := Site.objects.filter(slug=slice.unit).first():
        folder = files.site_folder(site.pk, site.slug)
        stored = {file.name for file in slice.checking(files.store().list(folder))}
        if stored - set(site.files.filter(File.STORED).values_list("name", flat=True)):
            disposal.wait_for_backup()
            with slice.transaction():  # so that a listed file that has no row after this never will
                runs.interrupt(site.pk)
            disposal.delete(slice, stored - set(site.files.filter(File.STORED).values_list("name", flat=True)))
        _erase_old_versions(slice, [folder])


def _tidy(slice: JobSlice) -> None:
    """Downloads, datasets, and the folders of deleted sites, which no trace leads to."""
    datasets.tidy(slice, _all_pending(slice.job), _result(slice.job, _FINDING).get("sites", ()))
    export_jobs.delete_unneeded(slice)
    imports.tidy(slice)
    if DeletedSite.objects.filter(emptied_at=None).exists():
        if not slice.row.get().waits:
            lifecycle.request(RemoveFiles.name)
        lifecycle.start_due([RemoveFiles.name])
        if lifecycle.unfinished().filter(kind=RemoveFiles.name).exists():
            raise Park(settings.RETRY_SECONDS, "the files of deleted sites are being removed")
        raise Refused("the files of a deleted site could not be removed")
    hosts = {one.target if one.is_domain else urls.host(one.target) for one in _pending(slice.job)}
    deleted = [
        folder
        for folder, starts in DeletedSite.objects.values_list("folder", "start_urls")
        if any(hosts.intersection(urls.domains(urls.host(url))) for url in starts)
    ]
    _erase_old_versions(slice, [export_jobs.FOLDER, layouts.FOLDER, imports.FOLDER, *datasets.FOLDERS, *deleted])


def _erase_old_versions(slice: JobSlice, folders: list[str]) -> None:
    notes = (files.store().erase_old_versions(folder, slice.advance) for folder in folders)
    slice.cursor["notes"] = list(filter(None, notes))
