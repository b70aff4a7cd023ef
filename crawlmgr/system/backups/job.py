"""A backup as a job: on a schedule, on request, or tied to a command."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.storage import Full, Place, places
from crawlmgr.system.backups import ages, copying, listing, manifests, parts, pool, pruning, takedowns
from sites.models import Site
from stages.execution import disposal
from stages.execution.jobs import contract
from stages.execution.jobs.contract import JobFailed, JobSlice, StartOver, Step
from stages.execution.jobs.routines import RoutineKind
from stages.execution.slices import Cursor, Park
from stages.models import BackupPlace, Job, Lease

LOOK_AGAIN = timedelta(hours=1)  # so that a change of the settings takes effect
PATIENCE = timedelta(hours=1)  # with an outage; no file can be deleted for as long as a backup is unfinished

# By job. A command's place may be a local folder, or have keys in its URL, and so is known only to its own process.
own_places: dict[int, Place] = {}

LOOKING, _ROOM, _DELETING = "Looking at the place", "Making room", "Deleting old backups"


class Backup(RoutineKind):
    """Its arguments are `keep`, `afresh`, and `url`, the place's without its keys. The schedule's job has none."""

    name = disposal.BACKUP
    title = "Backup"

    def is_wanted(self) -> bool:
        return bool(settings.BACKUP_URL)

    def steps(self) -> Sequence[Step]:
        def when(name: str) -> Callable[[Job], list[str]]:
            return lambda job: ["all"] if _looked(job).get(name) else []

        def file_units(job: Job) -> list[str]:
            return [*copying.site_units(job), copying.OTHER_FILES] if copying.begun(job) else []

        def copies(job: Job) -> list[str]:
            return pool.shares(contract.items(job, copying.FILES)) if copying.begun(job) else []

        return [
            _step(LOOKING, _look, lambda job: ["all"]),
            _step(_ROOM, _make_room, when("is_full"), "backup"),
            _step("Making room among the files", _sweep, lambda job: _shares(job, _ROOM), "file"),
            _step(copying.SHARED, _begin, when("is_due"), "row"),
            _step(copying.ROWS, copying.copy_rows, copying.site_units, "row"),
            _step(copying.FILES, copying.copy_files, file_units, "file"),
            _step(copying.CHECKING, copying.check_copies, copies, "file"),
            _step(copying.MANIFEST, _write_manifest, when("is_due")),
            _step(_DELETING, _delete_old, when("keep"), "backup"),
            _step("Deleting their files", _sweep, lambda job: _shares(job, _DELETING), "file"),
        ]

    def finish(self, job: Job) -> str:
        for taken in contract.cursors(job, copying.MANIFEST):
            job.arguments |= {"name": taken["name"], "copied": taken["copied"], "deleted": _deleted(job)}
            job.save(update_fields=["arguments"])
            return f"Saved {taken['name']}: {taken['summary']}; {taken['copied']:,} files were new"
        return ""

    def next_due(self, job: Job) -> datetime:
        """The place says when one is due, so a backup by command counts, and a new place is filled."""
        now, due_at = database.now(), _looked(job).get("due_at")
        return min(datetime.fromisoformat(due_at), now + LOOK_AGAIN) if due_at else now + LOOK_AGAIN


def _step(
    name: str, work: Callable[[JobSlice, Place], None], units: Callable[[Job], Iterable[str]], noun: str = ""
) -> Step:
    def guarded(slice: JobSlice) -> None:
        job = slice.job
        try:
            work(slice, _place(job))
        except Full as error:
            raise StartOver(full=str(error), room=_room_to_make(job), deleted=_deleted(job)) from None
        except Refused as error:
            has_begun = copying.begun(job) and not isinstance(error, parts.Damaged)
            if has_begun and database.now() < job.progressed_at + PATIENCE:
                raise Unavailable(str(error)) from None
            raise JobFailed(str(error)) from None

    return Step(name, guarded, units, noun)


def _place(job: Job) -> Place:
    if job.tied:
        return own_places[job.pk]
    url = _looked(job).get("url") or job.arguments.get("url")
    if not settings.BACKUP_URL or url not in (None, places.without_keys(settings.BACKUP_URL)):
        raise JobFailed("CRAWLMGR_BACKUP_URL has changed, or is not the same on all workers")
    return places.at(settings.BACKUP_URL)


def _looked(job: Job) -> Cursor:
    return next(iter(contract.cursors(job, LOOKING)), {})


def _look(slice: JobSlice, place: Place) -> None:
    arguments, storage, now = slice.job.arguments, places.own_storage(), database.now()
    if storage.holds(place) or (place.holds(storage) and storage.label.startswith(f"{place.label}/{pool.FOLDER}")):
        raise Refused(f"backups in {place.label} would mix with the installation's own files; choose another place")
    is_scheduled, interval = "keep" not in arguments, timedelta(hours=settings.BACKUP_HOURS)
    url = places.without_keys(settings.BACKUP_URL) if is_scheduled else arguments["url"]
    newest = ages.newest_in(place)
    due_at = newest + interval if newest else now
    # A new system that is yet to be restored must not bury the backups under ones of nothing.
    is_due = not is_scheduled or (due_at <= now and Site.objects.exists())
    if is_due and not slice.job.tied and Lease.objects.filter(name=disposal.BACKUP_LEASE, expires_at__gt=now).exists():
        raise Park(settings.RETRY_SECONDS * 5, "another backup is in progress")
    if url and newest:
        with slice.transaction():
            BackupPlace.objects.update_or_create(url=url, defaults={"newest_at": newest})
    slice.cursor |= {
        "url": url,
        "is_due": is_due,
        "is_full": "full" in arguments,
        "keep": is_due and arguments.get("keep", settings.BACKUP_KEEP),
        "due_at": (now + interval if due_at <= now else due_at).isoformat() if is_scheduled else None,
    }


def _room_to_make(job: Job) -> int:
    """How many whole backups may stay for the next try, or 0 to give up.

    First those go that the new one would displace anyway, and then one more for each try, but never the last.
    """
    keep, stayed = _looked(job).get("keep") or 0, [one["whole"] for one in contract.cursors(job, _ROOM)]
    if "room" not in job.arguments:
        return keep and max(keep - 1, 1)
    return max(min([job.arguments["room"], *stayed]) - 1, 0)


def _deleted(job: Job) -> list[str]:
    now = (name for step in (_ROOM, _DELETING) for one in contract.cursors(job, step) for name in one["deleted"])
    return [*job.arguments.get("deleted", ()), *now]


def _make_room(slice: JobSlice, place: Place) -> None:
    """What the last try has written goes in any case, so that giving up leaves nothing behind."""
    _prune(slice, place, slice.job.arguments["room"] or None)


def _delete_old(slice: JobSlice, place: Place) -> None:
    _prune(slice, place, _looked(slice.job)["keep"])


def _prune(slice: JobSlice, place: Place, keep: int | None) -> None:
    deleted = slice.cursor.setdefault("deleted", [])
    for name in pruning.delete_backups(place, keep):
        if name and name not in deleted:
            deleted.append(name)
        slice.items = len(deleted)
        slice.advance(has_deleted=True)
    kept = pruning.kept(place)
    slice.cursor |= {"whole": len(kept), "files": kept[-1].files.count if kept else 0}


def _shares(job: Job, step: str) -> list[str]:
    """Only a backup that has gone can have left files that no other needs. A cut-off one has a folder too."""
    pruned = (cursor for cursor in contract.cursors(job, step) if "has_deleted" in cursor)
    return [share for cursor in pruned for share in pool.shares(cursor["files"])]


def _sweep(slice: JobSlice, place: Place) -> None:
    for path in pool.unneeded(place, pruning.kept(place), slice.check, slice.unit):
        place.delete(path)
        slice.items += 1
        slice.advance()


def _begin(slice: JobSlice, place: Place) -> None:
    if slice.job.arguments.get("room") == 0:
        advice = "" if _looked(slice.job)["keep"] else ", or let older backups go with --keep"
        deleted = "".join(f"; {name} was deleted in vain" for name in _deleted(slice.job))
        raise JobFailed(f"{slice.job.arguments['full']}{deleted}; free some space{advice}")
    if url := _looked(slice.job)["url"]:
        with slice.transaction():
            takedowns.remember(url)
    copying.copy_shared(slice, place)


def _write_manifest(slice: JobSlice, place: Place) -> None:
    copying.write_manifest(slice, place)
    manifest = manifests.read(place, slice.cursor["name"])
    slice.cursor["summary"] = listing.describe(manifest)
    with slice.transaction():
        BackupPlace.objects.filter(url=_looked(slice.job)["url"]).update(newest_at=manifest.taken_at, is_told=True)
