"""The records of an export: filtered, freed of duplicates, masked and chunked, one stored file at a time."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from analytics.datasets.recipe import Recipe
from analytics.search.index import vectors
from crawlmgr.engine.dedupe.finder import find_duplicates
from crawlmgr.engine.dedupe.signatures import content_hash, signature
from crawlmgr.engine.formats import parquet
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.records import Record, extended
from crawlmgr.engine.training import quality
from crawlmgr.engine.training.chunk_records import ChunkRecord
from crawlmgr.engine.training.markdown import plain_text
from crawlmgr.engine.training.masking import Masker
from stages.corpus import exports, snapshots
from stages.files import tables
from stages.models import Snapshot

_PLACE = ["id", "content_hash", "records_file", "records_row"]
_COMPARED = pa.schema([("hash", pa.string()), ("signature", pa.binary()), ("fields_hash", pa.string())])

# From this many characters, a record is its text. A shorter one may be a mere label for its fields, as in a catalogue.
LONG_TEXT = 500


@dataclass
class Counts:
    """Every record that is read is either kept or dropped for one reason."""

    read: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    unjudged: int = 0  # passed by the quality rules because they are not in English
    rows: int = 0  # records, or chunks
    characters: int = 0
    masked: Counter[str] = field(default_factory=Counter)
    sources: Counter[str] = field(default_factory=Counter)  # of the kept records, as are the next two
    languages: Counter[str] = field(default_factory=Counter)
    licenses: Counter[str] = field(default_factory=Counter)

    @property
    def kept(self) -> int:
        return self.sources.total()


class Selection:
    def __init__(self, chosen: Sequence[Snapshot], recipe: Recipe, confirm: Callable[[], None] = lambda: None) -> None:
        """`confirm` is called after the last record, and raises if they can no longer be given out."""
        self.snapshots, self.recipe, self._confirm = chosen, recipe, confirm
        self.kind = extended(
            ChunkRecord if recipe.chunk_size else Record, **{"vector": list[float]} if recipe.vectors else {}
        )
        self._chunker = recipe.chunker
        self._masker = Masker()
        self.counts = Counts(masked=self._masker.counts)

    def __iter__(self) -> Iterator[Record]:
        yield from vectors.attached(self._rows(), self.kind) if self.recipe.vectors else self._rows()
        self._confirm()

    def rows_of(self, record: Record) -> list[Record]:
        """What one record gives, but for duplicates and vectors."""
        return [] if self._objection(record) else self._shaped(record)

    def _shaped(self, record: Record) -> list[Record]:
        record = self._masked(record) if self.recipe.mask else record
        return list(self._chunker(record)) if self._chunker else [record]

    def _rows(self) -> Iterator[Record]:
        for record in self._filtered() if self.recipe.similarity is None else self._distinct(self.recipe.similarity):
            self.counts.sources[record.source] += 1
            self.counts.languages[record.language] += 1
            self.counts.licenses[record.metadata.get("license") or ""] += 1
            for row in self._shaped(record):
                self.counts.rows += 1
                self.counts.characters += len(row.text)
                yield row

    def _filtered(self) -> Iterator[Record]:
        return filter(self._passes, exports.records(self.snapshots))

    def _distinct(self, similarity: float) -> Iterator[Record]:
        """The filters come first, so that no record is dropped as the duplicate of one that is then dropped too."""
        passed = [self._passing(snapshot) for snapshot in self.snapshots]
        table = pa.concat_tables(passed)

        def texts(indexes: set[int]) -> Iterator[tuple[int, str]]:
            rows = snapshots.stored_rows(table.select(_PLACE).take(sorted(indexes)), ["text"])
            return zip(sorted(indexes), (row["text"] for row in rows), strict=True)

        keep = [True] * len(table)
        sites, fields = [site for site, part in enumerate(passed) for _ in range(len(part))], table["fields_hash"]
        for duplicate in find_duplicates(table["hash"].to_pylist(), table["signature"].to_pylist(), texts, similarity):
            ours, theirs = duplicate.index, duplicate.survivor
            if sites[ours] == sites[theirs] and fields[ours] != fields[theirs]:  # such as two sizes of one product
                continue
            keep[duplicate.index] = False
            self.counts.dropped[Reason.EXACT_DUPLICATE.value if duplicate.exact else Reason.NEAR_DUPLICATE.value] += 1
        start = 0
        for snapshot, part in zip(self.snapshots, passed, strict=True):
            ids = part["id"].filter(pa.array(keep[start : start + len(part)], pa.bool_()))
            start += len(part)
            rows = snapshots.survivors(snapshot, *_PLACE)  # again, as a takedown may have come in the meantime
            rows = rows.filter(pc.is_in(rows["id"], ids.combine_chunks()))
            self.counts.dropped += Counter({Reason.TAKEN_DOWN.value: len(ids) - len(rows)})
            yield from snapshots.records_at(rows)

    def _passing(self, snapshot: Snapshot) -> tables.Table:
        rows = snapshots.survivors(snapshot, *_PLACE).select(_PLACE)
        stored = snapshots.stored_rows(rows, [*parquet.SCHEMA.names, "signature"])
        records = ((parquet.from_row(row), row["signature"]) for row in stored)
        found = [_compared(record, signed) if self._passes(record) else {} for record, signed in records]
        columns = [*rows.columns, *pa.Table.from_pylist(found, _COMPARED).columns]
        return pa.table(columns, names=[*_PLACE, *_COMPARED.names]).drop_null()

    def _passes(self, record: Record) -> bool:
        self.counts.read += 1
        if reason := self._objection(record):
            self.counts.dropped[reason] += 1
        return not reason

    def _objection(self, record: Record) -> str:
        recipe, declared = self.recipe, (record.metadata.get("license") or "").lower()
        if recipe.purpose and recipe.purpose in (record.metadata.get("reserved_against") or ""):
            return Reason.RESERVED.value
        if recipe.languages and record.language not in recipe.languages:
            return "language"
        if recipe.licenses and not any(wanted.lower() in declared for wanted in recipe.licenses):
            return "license"
        if recipe.rules and record.language not in ("en", ""):
            self.counts.unjudged += 1
        elif recipe.rules and (rule := quality.first_broken(recipe.rules, plain_text(record.text))):
            return rule.name
        return ""

    def _masked(self, record: Record) -> Record:
        """URLs stay as they are, or nobody could trace a record or take it down."""
        masked = {name: self._masker.value(getattr(record, name)) for name in ("text", "title", "fields")}
        metadata: Any = dict(record.metadata)
        metadata |= {name: self._masker.value(metadata[name]) for name in ("author", "description")}
        return replace(record, **masked, metadata=metadata, content_hash=content_hash(masked["text"], masked["fields"]))


def _compared(record: Record, stored_signature: bytes) -> dict[str, str | bytes]:
    """Each site has its own field rules, so with its fields an article would never match its copy on another site."""
    if not record.fields or len(record.text) < LONG_TEXT:
        return {"hash": record.content_hash, "signature": stored_signature, "fields_hash": ""}
    return {
        "hash": content_hash(record.text, {}),
        "signature": signature(record.text, {}),
        "fields_hash": content_hash("", record.fields),
    }


def with_fields_as_text(record: Record) -> Record:
    """As in Parquet. Sites have different fields, and a loader needs one schema for all shards."""
    fields: Any = json.dumps(record.fields, ensure_ascii=False)
    return replace(record, fields=fields)
