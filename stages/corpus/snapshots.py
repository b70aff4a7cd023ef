"""Reading a snapshot's records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.engine.formats import parquet
from crawlmgr.engine.records import Record
from stages.corpus.tombstones import JUDGED, Tombstones
from stages.files import manifests, packs, tables, traces
from stages.models import File, Snapshot

MANIFEST = manifests.FULL
TEXTS_AT_ONCE = 500


@dataclass(frozen=True)
class Figures:
    """What a snapshot is like, for comparing it with the site's others."""

    settings: str  # a hash of the options that shape it
    records: int
    read: int  # records that its run made or confirmed, duplicates included
    fetched_share: float
    extracted_share: float
    characters: int
    length: int  # the median
    fields: dict[str, int]  # how many records have each
    options: dict[str, str] = field(default_factory=dict)  # a hash of each option that shapes it
    extraction: str = ""  # a hash of the extractor's version and settings
    takedowns: int = 0  # that had touched the site
    stand_ins: list[str] = field(default_factory=list)  # hashes of the texts that pages show in place of theirs

    def is_comparable(self, other: "Figures") -> bool:
        """Whether only the site can have made a difference. Version 1 did not note its extractor, which was another."""
        return all(getattr(self, name) == getattr(other, name) for name in ("settings", "extraction", "takedowns"))


def survivors(snapshot: Snapshot, *columns: str) -> tables.Table:
    """Columns of `MANIFEST` for the records that the snapshot gives out, in the order in which they were found."""
    reader = packs.Reader(snapshot.site_id)
    return manifests.in_full(given_out(snapshot, reader), _or_all(columns), reader)


def visible(snapshot: Snapshot, *columns: str) -> tables.Table:
    """The same with the duplicates."""
    return split(snapshot, *columns)[0]


def split(snapshot: Snapshot, *columns: str) -> tuple[tables.Table, tables.Table]:
    """The rows that may be seen, and those that were taken down and are not yet purged."""
    tombstones, reader = Tombstones(), packs.Reader(snapshot.site_id)
    stored = tables.read(snapshot.manifest.name)
    rows, mask = manifests.in_full(stored, _or_all(columns), reader), hidden(snapshot, stored, reader, tombstones)
    return (rows, rows.slice(0, 0)) if mask is None else (rows.filter(pc.invert(mask)), rows.filter(mask))


def given_out(snapshot: Snapshot, reader: packs.Reader, tombstones: Tombstones | None = None) -> tables.Table:
    """The survivors' rows as the manifest stores them."""
    tombstones = Tombstones() if tombstones is None else tombstones
    stored = tables.read(snapshot.manifest.name)
    return _seen(snapshot, stored.filter(manifests.survives(stored)), reader, tombstones)


def hidden(snapshot: Snapshot, stored: tables.Table, reader: packs.Reader, tombstones: Tombstones) -> Any:
    """A mask for rows of its manifest, or None if it can hide none. A purge takes its rows out of manifests."""
    if not (tombstones if manifests.is_full(stored) else tombstones.are_pending):
        return None
    return tombstones.hide(manifests.in_full(stored, JUDGED, reader), snapshot.site.slug)


def find(snapshot: Snapshot, trace: int, column: str, matches: Callable[[Any], Any], *columns: str) -> tables.Table:
    """The visible rows, duplicates too, of the few records that have a trace and match in one column.

    Only that column of the files with the trace is read, and only a part of the manifest.
    """
    tombstones, reader = Tombstones(), packs.Reader(snapshot.site_id)
    wanted = {"site": snapshot.site_id, "kind": File.Kind.RECORDS}
    holding = {*traces.files_with([trace], **wanted), *traces.untraced().filter(**wanted)}
    found = [np.empty(0, np.int64)]
    for file in holding:
        addresses = reader.addresses_of(file.pk)
        found.append(addresses[np.asarray(matches(reader.take(addresses, [column])[column]), bool)])
    stored = manifests.rows_at(snapshot.manifest, np.concatenate(found))
    return manifests.in_full(_seen(snapshot, stored, reader, tombstones), columns, reader)


def records(snapshot: Snapshot) -> Iterator[Record]:
    return records_at(survivors(snapshot, "records_file", "records_row"))


def records_at(rows: tables.Table) -> Iterator[Record]:
    """The records that these rows of a manifest name, some hundreds in memory at a time."""
    return map(parquet.from_row, stored_rows(rows, parquet.SCHEMA.names))


def stored_rows(rows: tables.Table, columns: list[str]) -> Iterator[dict[str, Any]]:
    return (row for table in stored_tables(rows, columns) for row in table.to_pylist())


def stored_tables(rows: tables.Table, columns: list[str]) -> Iterator[tables.Table]:
    """The rows may be of several sites."""
    addresses = manifests.addresses(rows)
    sites = np.asarray(manifests.translated(pa.array(packs.split(addresses)[0]), "id", "site").fill_null(0))
    for run in np.split(np.arange(len(sites)), np.flatnonzero(np.diff(sites)) + 1) if len(sites) else ():
        reader = packs.Reader(int(sites[run[0]]))
        for start in range(0, len(run), TEXTS_AT_ONCE):
            yield reader.take(addresses[run[start : start + TEXTS_AT_ONCE]], columns)


def _seen(snapshot: Snapshot, stored: tables.Table, reader: packs.Reader, tombstones: Tombstones) -> tables.Table:
    mask = hidden(snapshot, stored, reader, tombstones)
    return stored if mask is None else stored.filter(pc.invert(mask))


def _or_all(columns: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(columns)) or MANIFEST.names
