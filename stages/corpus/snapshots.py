"""A snapshot's manifest: one row for each record, saying where it is stored and whether it is a duplicate."""

from collections.abc import Iterator
from dataclasses import dataclass, field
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
        # Manifests of earlier versions lack these.
        ("page_url", pa.string()),  # null unless the record has a URL of its own
        ("sketch", pa.binary()),  # see `engine.dedupe.resemblance`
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
    options: dict[str, str] = field(default_factory=dict)  # a hash of each option that shapes it
    extraction: str = ""  # a hash of the extractor's version and settings
    takedowns: int = 0  # that had touched the site
    stand_ins: list[str] = field(default_factory=list)  # hashes of the texts that pages show in place of theirs

    def is_comparable(self, other: "Figures") -> bool:
        """Whether only the site can have made a difference. Earlier versions did not note the extractor."""
        same_extraction = self.extraction == other.extraction or not (self.extraction and other.extraction)
        return same_extraction and (self.settings, self.takedowns) == (other.settings, other.takedowns)


def survivors(snapshot: Snapshot, *columns: str) -> tables.Table:
    """The manifest's rows for the records that the snapshot gives out, in the order of storage."""
    manifest = visible(snapshot, *([*columns, "duplicate_of"] if columns else []))
    return manifest.filter(pc.is_null(manifest["duplicate_of"]))


def visible(snapshot: Snapshot, *columns: str) -> tables.Table:
    """The manifest's rows, with the duplicates, but without what was taken down."""
    return split(snapshot, *columns)[0]


def split(snapshot: Snapshot, *columns: str) -> tuple[tables.Table, tables.Table]:
    """The rows that may be seen, and those that were taken down and are not yet purged."""
    tombstones = Tombstones()
    judged = ("url", "page_url", "content_hash") if tombstones else ("url",)
    manifest = tables.read(snapshot.manifest.name, list({*columns, *judged}) if columns else None)
    if not tombstones:
        return manifest, manifest.slice(0, 0)
    hidden = tombstones.hide(manifest, snapshot.site.slug)
    return manifest.filter(pc.invert(hidden)), manifest.filter(hidden)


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
