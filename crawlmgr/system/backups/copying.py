"""The steps that make a backup. Rows first, then files: a file is written before the row that names it."""

import io
import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from datetime import UTC
from functools import lru_cache
from typing import IO

from django.db.models import Model

from crawlmgr.db import database
from crawlmgr.engine.version import __version__
from crawlmgr.storage import Place, places
from crawlmgr.storage.atomic import PARTIAL
from crawlmgr.system.backups import dumping, manifests, parts, pool, schema, takedowns
from crawlmgr.system.backups.disk_map import DiskMap
from crawlmgr.system.backups.manifests import Files, Manifest, Part
from crawlmgr.system.backups.pool import Stored
from sites.models import Site
from stages.execution.jobs import contract
from stages.execution.jobs.contract import JobSlice, StartOver
from stages.execution.slices import Cursor
from stages.models import File, Job

SHARED, ROWS, FILES = "Copying the shared tables", "Copying the sites' rows", "Copying the files"
CHECKING, MANIFEST = "Checking the copies", "Writing the manifest"
SITES_A_UNIT = 16  # by their ids, so that a unit finds its files in the same unit of the backup before
OTHER_FILES = "other files"


def begun(job: Job) -> Cursor:
    """What the first step fixed: the backup's name, its migrations, its sites and the backup before it."""
    return next(iter(contract.cursors(job, SHARED)), {})


def site_units(job: Job) -> list[str]:
    return list(dict.fromkeys(map(_unit_of, begun(job).get("sites", ()))))


def copy_shared(slice: JobSlice, place: Place) -> None:
    """Before the sites, so that a site that is deleted meanwhile is either whole or absent, and never both."""
    migrations = schema.Schema.of_database().migrations
    name, earlier = database.now().astimezone(UTC).strftime(manifests.NAME_FORMAT), _latest(place)
    with _Rows(slice, [model for model in _models(*migrations) if not dumping.way_to_site(model)]) as rows:
        with dumping.one_moment():
            site_ids = list(Site.objects.order_by("id").values_list("id", flat=True))
            rows.add(None)
        rows.store(place, name)
    slice.cursor |= {"name": name, "migrations": migrations, "sites": site_ids, "earlier": earlier}


def copy_rows(slice: JobSlice, place: Place) -> None:
    """Each site is read at a moment of its own, as no row of one refers to another's."""
    backup = begun(slice.job)
    models = [model for model in _models(*backup["migrations"]) if dumping.way_to_site(model)]
    left = [pk for pk in backup["sites"] if _unit_of(pk) == slice.unit and pk > slice.cursor.get("site", 0)]
    for site_ids in slice.stretches(left):
        with _Rows(slice, models) as rows:
            for site_id in site_ids:
                with dumping.one_moment():
                    rows.add(site_id)
                slice.cursor["site"] = site_id
            rows.store(place, backup["name"])
        slice.save()


def copy_files(slice: JobSlice, place: Place) -> None:
    backup, cursor, storage = begun(slice.job), slice.cursor, places.own_storage()
    afresh = slice.job.arguments.get("afresh", False)
    wanted = _other_files(storage) if slice.unit == OTHER_FILES else _named_files(slice, place, backup)
    left = sorted(file for file in slice.checking(wanted) if file[0] > cursor.get("file", ""))
    with DiskMap(_copied_before(place, backup["earlier"], slice.unit)) as known:

        def keep(file: tuple[str, int]) -> tuple[str, Stored | None, bool]:
            name, size = file
            before = Stored._make(found) if (found := known.get(name)) else None
            if before and before.size == size and not afresh:  # files never change
                return name, before, False
            try:
                return name, *pool.copy(storage, place, name, slice.check, afresh=afresh)
            except FileNotFoundError:  # the backup should not follow storage in losing it
                return name, before, False

        for stretch in slice.stretches(left):
            done = list(pool.at_once(keep, stretch))
            stored = [file for _, file, _ in done if file]
            with parts.Scratch(slice.check) as index:
                parts.write(database.chunks(stored), index)
                _store(slice, place, backup["name"], manifests.INDEX, index)
            counts = {
                "size": sum(file.size for file in stored),
                "copied": sum(new for *_, new in done),
                "missing": 0 if slice.unit == OTHER_FILES else len(done) - len(stored),
            }
            slice.items += len(stored)
            slice.save(file=done[-1][0], **{name: cursor.get(name, 0) + n for name, n in counts.items()})


def check_copies(slice: JobSlice, place: Place) -> None:
    """A copy that an earlier backup made may have gone since. Listing them is far cheaper than asking for each."""
    storage, lost = places.own_storage(), slice.cursor.setdefault("lost", [])
    left = list(enumerate(_parts(slice.job, FILES), 1))[slice.cursor.get("parts_checked", 0) :]
    with DiskMap((file.name, file.size) for file in slice.checking(pool.contents(place, slice.unit))) as pooled:
        for group in database.chunks(left, pool.THREADS):
            for file in pool.listed_in(place, begun(slice.job)["name"], [part for _, part in group]):
                if pool.is_in_share(file, slice.unit) and pooled.get(file.path) != file.size and list(file) not in lost:
                    copied = None
                    with suppress(FileNotFoundError):
                        copied, _ = pool.copy(storage, place, file.name, slice.check, afresh=True)
                    lost += [] if copied == file else [list(file)]
                    slice.items += copied == file
                    slice.advance()
            slice.advance(parts_checked=group[-1][0])


def write_manifest(slice: JobSlice, place: Place) -> None:
    job, backup = slice.job, begun(slice.job)
    if schema.Schema.of_database().migrations != backup["migrations"]:
        raise StartOver
    rows = sum((Counter(one.get("rows", {})) for one in [backup, *contract.cursors(job, ROWS)]), Counter[str]())
    tables = [dumping.describe(model, rows[model._meta.db_table]) for model in _models(*backup["migrations"])]
    lost = [Stored._make(file) for cursor in contract.cursors(job, CHECKING) for file in cursor["lost"]]
    total = {
        name: sum(one.get(name, 0) for one in contract.cursors(job, FILES)) for name in ("size", "missing", "copied")
    }
    size = total["size"] - sum(file.size for file in lost)
    files = Files(contract.items(job, FILES) - len(lost), size, total["missing"] + len(lost))
    all_parts = [*_parts(job, SHARED), *_parts(job, ROWS)], _parts(job, FILES)
    manifest = Manifest(
        backup["name"], __version__, backup["migrations"], tables, files, *all_parts, [one.name for one in lost]
    )
    takedowns.tell(place)
    slice.check()
    manifests.write(place, manifest)
    slice.cursor |= {"name": manifest.name, "copied": total["copied"] + contract.items(job, CHECKING)}


class _Rows(ExitStack):
    """They wait on the local disk, so that a slow destination keeps no transaction open."""

    def __init__(self, slice: JobSlice, models: list[type[Model]]) -> None:
        super().__init__()
        self._slice, self._counts = slice, Counter[str]()
        self._files = {model: self.enter_context(parts.Scratch(slice.check)) for model in models}

    def add(self, site_id: int | None) -> None:
        for model, file in self._files.items():
            self._counts[model._meta.db_table] += dumping.dump(model, file, self._slice.check, site_id).rows

    def store(self, place: Place, backup: str) -> None:
        database.let_go()
        joined, spans = self.enter_context(parts.Scratch(self._slice.check)), {}
        for model, file in self._files.items():
            start = joined.tell()
            file.seek(0)
            shutil.copyfileobj(file, joined)
            spans[model._meta.db_table] = [start, joined.tell()]
        _store(self._slice, place, backup, "rows", joined, spans)
        self._slice.items += self._counts.total()
        self._slice.cursor["rows"] = dict(Counter(self._slice.cursor.get("rows", {})) + self._counts)


def _store(
    slice: JobSlice, place: Place, backup: str, kind: str, file: IO[bytes], spans: dict[str, list[int]] | None = None
) -> None:
    """Under a name that no other slice can have. It counts once the cursor is saved."""
    part = Part(f"{kind}-{uuid.uuid4().hex[:16]}", parts.checksum(file), slice.unit, spans)
    place.write(manifests.part_path(backup, part.name), file)
    slice.cursor.setdefault("parts", []).append(asdict(part))


def _parts(job: Job, step: str) -> list[Part]:
    return [Part(**part) for cursor in contract.cursors(job, step) for part in cursor.get("parts", ())]


@lru_cache(maxsize=1)
def _models(*migrations: str) -> list[type[Model]]:
    return [
        model for table, model in sorted(schema.Schema(migrations).models().items()) if table not in schema.LEFT_OUT
    ]


def _unit_of(site_id: int) -> str:
    first = site_id - site_id % SITES_A_UNIT
    return f"sites {first} to {first + SITES_A_UNIT - 1}"


def _latest(place: Place) -> str:
    for name in reversed(manifests.names(place)):
        with suppress(parts.Damaged):
            return manifests.read(place, name).name
    return ""


def _copied_before(place: Place, earlier: str, unit: str) -> Iterable[tuple[str, Stored]]:
    with suppress(parts.Damaged):  # then everything is read again
        yield from (
            ((file.name, file) for file in pool.index(place, manifests.read(place, earlier), unit)) if earlier else ()
        )


def _named_files(slice: JobSlice, place: Place, backup: Cursor) -> Iterator[tuple[str, int]]:
    """By the rows in the backup: the database may have dropped some since."""
    table = File._meta.db_table
    [model] = (model for model in _models(*backup["migrations"]) if model._meta.db_table == table)
    name, size, kind = map(dumping.describe(model, 0).columns.index, ("name", "size", "kind"))
    for part in slice.job.units.get(step=ROWS, name=slice.unit).cursor.get("parts", ()):
        start, end = part["spans"][table]
        stored = place.read(manifests.part_path(backup["name"], part["name"]), start, end - start)
        rows = (row for batch in parts.read(io.BytesIO(stored)) for row in batch)
        yield from ((row[name], row[size]) for row in rows if row[kind] != File.Kind.PACKED)


def _other_files(storage: Place) -> Iterator[tuple[str, int]]:
    """Those of any other model, such as exports."""
    left_out = "sites", "probes", "search", "builds", "imports"
    listed = (file for file in storage.list_outside(*left_out) if not file.name.endswith(PARTIAL))
    for files in database.chunks(listed):
        named = set(File.objects.filter(name__in=[file.name for file in files]).values_list("name", flat=True))
        yield from ((file.name, file.size) for file in files if file.name not in named)
