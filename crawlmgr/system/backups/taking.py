"""Taking a backup, and deleting old ones. The caller holds the lease."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC
from typing import IO

from crawlmgr.db import database
from crawlmgr.engine.version import __version__
from crawlmgr.errors import Refused
from crawlmgr.storage import Place, places
from crawlmgr.system.backups import dumping, manifests, parts, pool, schema
from crawlmgr.system.backups.manifests import Files, Manifest, Table
from stages.models import File


@dataclass(frozen=True)
class Taken:
    manifest: Manifest
    copied: int  # files that were not there yet


def take(place: Place, check: Callable[[], None], *, afresh: bool = False) -> Taken:
    """Rows first, then files: a file is written before the row that names it, so none that is needed is missed."""
    storage = places.own_storage()
    if storage.holds(place) or (place.holds(storage) and storage.label.startswith(f"{place.label}/{pool.FOLDER}")):
        raise Refused(f"backups in {place.label} would mix with the installation's own files; choose another place")
    filling = pool.Filling(storage, place, _latest(place), check)
    name = database.now().astimezone(UTC).strftime(manifests.NAME_FORMAT)
    applied = schema.Schema.of_database()
    models = [model for table, model in sorted(applied.models().items()) if table not in schema.LEFT_OUT]

    with ExitStack() as stack:
        # The parts wait on the local disk, so that a slow destination does not keep the transaction open.
        dumps = {model._meta.db_table: stack.enter_context(parts.Scratch(check)) for model in models}
        with dumping.one_moment():
            tables = [dumping.dump(model, dumps[model._meta.db_table], check) for model in models]
        database.let_go()

        index = stack.enter_context(parts.Scratch(check))
        named = _file_names(tables, dumps[File._meta.db_table])
        parts.write(database.chunks(filling.fill(named, afresh=afresh)), index)
        files = Files(filling.count, filling.size, filling.missing, parts.checksum(index))
        for part, file in (dumps | {pool.INDEX: index}).items():
            check()
            place.write(manifests.part_path(name, part), file)

    check()
    manifest = Manifest(name, __version__, applied.migrations, tables, files)
    manifests.write(place, manifest)
    return Taken(manifest, filling.copied)


def prune(place: Place, keep: int, check: Callable[[], None]) -> list[str]:
    """Keep the newest backups, and delete the other whole ones, whose names are returned, and all that were cut off."""
    whole = manifests.names(place)
    kept = [manifests.read(place, name) for name in whole[-keep:]]
    for name, paths in manifests.contents(place).items():
        if name not in whole[-keep:]:
            # The manifest goes first, so that what an interruption leaves is not taken for whole.
            for path in sorted(paths, key=manifests.path_of(name).__ne__):
                check()
                place.delete(path)
    pool.sweep(place, kept, check)
    return whole[:-keep]


def _latest(place: Place) -> Manifest | None:
    for name in reversed(manifests.names(place)):
        with suppress(parts.Damaged):
            return manifests.read(place, name)
    return None


def _file_names(tables: list[Table], dump: IO[bytes]) -> Iterator[str]:
    at = next(table for table in tables if table.name == File._meta.db_table).columns.index("name")
    return (row[at] for batch in parts.read(dump) for row in batch)
