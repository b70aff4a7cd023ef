"""A snapshot's manifest: one row for each record, saying where it is stored and whether it is a duplicate."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.engine.formats import parquet
from crawlmgr.engine.records import Record
from stages.corpus.tombstones import Tombstones
from stages.files import tables
from stages.models import Snapshot

MANIFEST = pa.schema(
    [
        ("id", pa.string()),
        ("url", pa.string()),
        ("title", pa.string()),
        ("language", pa.string()),
        ("content_hash", pa.string()),
        ("records_file", pa.string()),
        ("records_row", pa.int32()),
        ("links_file", pa.string()),
        ("links_row", pa.int32()),
        ("body_file", pa.string()),  # may have expired: a snapshot does not keep it alive
        ("body_offset", pa.int64()),
        ("body_length", pa.int32()),
        ("duplicate_of", pa.string()),  # the survivor's id, or null for a survivor
        ("similarity", pa.float32()),
    ]
)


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


def survivors(snapshot: Snapshot, *columns: str) -> tables.Table:
    """The manifest's rows for the records that the snapshot gives out, in the order of storage."""
    manifest = tables.read(snapshot.manifest.name, list({*columns, "url", "duplicate_of"}) if columns else None)
    manifest = manifest.filter(pc.is_null(manifest["duplicate_of"]))
    if tombstones := Tombstones():
        manifest = manifest.filter(
            pa.array([not tombstones.cover(url) for url in manifest["url"].to_pylist()], pa.bool_())
        )
    return manifest


def records(snapshot: Snapshot) -> Iterator[Record]:
    return records_at(survivors(snapshot, "records_file", "records_row"))


def records_at(rows: tables.Table) -> Iterator[Record]:
    """The records that these rows of a manifest name, one file in memory at a time."""
    return map(parquet.from_row, stored_rows(rows, parquet.SCHEMA.names))


def stored_rows(rows: tables.Table, columns: list[str]) -> Iterator[dict[str, Any]]:
    batches = rows.select(["records_file", "records_row"]).to_batches(5000)
    places = (place for batch in batches for place in zip(*batch.to_pydict().values(), strict=True))
    for name, in_file in groupby(places, key=lambda place: place[0]):
        yield from tables.read(name, columns).take([row for _, row in in_file]).to_pylist()
