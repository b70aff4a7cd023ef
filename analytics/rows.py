"""A snapshot's records as the rows that queries see. Both back ends are filled from here, so they hold the same."""

import json
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from analytics.columns import COSTLY, FIELDS, VALUES, is_chosen, value_key
from crawlmgr.engine import urls
from crawlmgr.engine.records import Metadata
from stages.corpus import snapshots
from stages.files import tables
from stages.models import Snapshot

_TIME = pa.timestamp("s")
_ALWAYS = ("id", "source", "url")
_OPTIONAL = ("title", "text", "language", "content_hash")
_LARGEST_EXACT = 2**53

SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in (*_ALWAYS, "host", *_OPTIONAL)),
        *((name, pa.int64()) for name in ("words", "characters", "run")),
        *((name, _TIME) for name in ("fetched_at", "crawled_at")),
        ("metadata", pa.struct([(name, pa.string()) for name in Metadata.__annotations__])),
        *((name, pa.string()) for name in ("fields", VALUES)),  # JSON
    ]
)


@dataclass(frozen=True)
class Part:
    """The rows of one file of records that a snapshot gives out."""

    snapshot: Snapshot
    file: str
    rows: list[int]

    def read(self, costly: Collection[str] = COSTLY) -> tables.Table:
        """Costly columns that are not asked for are null, as is all that the site keeps out of analytics."""
        chosen = self.snapshot.site.analytics_fields
        names = [*_ALWAYS, *_OPTIONAL, "characters", "fetched_at", "metadata", "fields"]
        if not {"text", "words"} & set(costly):
            names.remove("text")
        stored = tables.read(self.file, names).take(self.rows)
        columns = {name: stored[name] for name in (*_ALWAYS, "characters")}
        columns |= {name: stored[name] for name in _OPTIONAL if name in names and is_chosen(name, chosen)}
        if "text" not in costly:
            columns.pop("text", None)
        if "words" in costly:
            columns["words"] = [len(text.as_py().split()) for text in stored["text"]]
        columns |= {
            "host": [urls.host(url) for url in stored["url"].to_pylist()],
            "run": [self.snapshot.run_id] * len(stored),
            "fetched_at": stored["fetched_at"].cast(pa.timestamp("s", "UTC")).cast(_TIME),
            "crawled_at": pa.repeat(pa.scalar(int(self.snapshot.run.created_at.timestamp()), _TIME), len(stored)),
            "metadata": _metadata(stored["metadata"].combine_chunks(), chosen),
        }
        fields = [_chosen_fields(_tidied(json.loads(text)), chosen, FIELDS) for text in stored["fields"].to_pylist()]
        columns["fields"] = [json.dumps(each) for each in fields]
        if VALUES in costly:
            columns[VALUES] = [json.dumps(dict(_values(each, FIELDS))) for each in fields]
        return pa.table([columns.get(name, [None] * len(stored)) for name in SCHEMA.names], schema=SCHEMA)


def parts(snapshot: Snapshot) -> Iterator[Part]:
    manifest = snapshots.survivors(snapshot, "records_file", "records_row")
    places = zip(manifest["records_file"].to_pylist(), manifest["records_row"].to_pylist(), strict=True)
    for file, in_file in groupby(places, key=lambda place: place[0]):
        yield Part(snapshot, file, [row for _, row in in_file])


def _metadata(stored: Any, chosen: list[str]) -> Any:
    known = {field.name for field in stored.type}  # an older file may lack some
    names = list(Metadata.__annotations__)
    arrays = [
        pc.struct_field(stored, name)
        if name in known and is_chosen(f"metadata.{name}", chosen)
        else pa.nulls(len(stored), pa.string())
        for name in names
    ]
    return pa.StructArray.from_arrays(arrays, names)


def _tidied(value: Any) -> Any:
    """Without the names and numbers that MongoDB could not store or address."""
    match value:
        case dict():
            return {name.translate({0: "_", ord("."): "_", ord("$"): "_"}): _tidied(v) for name, v in value.items()}
        case list():
            return [_tidied(item) for item in value]
        case int() if abs(value) > _LARGEST_EXACT:
            return str(value)
        case float() if not math.isfinite(value):
            return None
    return value


def _chosen_fields(fields: dict[str, Any], chosen: list[str], prefix: str) -> dict[str, Any]:
    kept = {}
    for name, value in fields.items():
        if is_chosen(prefix + name, chosen):
            kept[name] = value
        elif isinstance(value, dict) and (inner := _chosen_fields(value, chosen, f"{prefix}{name}.")):
            kept[name] = inner
    return kept


def _values(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, float | str]]:
    for name, value in fields.items():
        key = value_key(prefix + name)
        if isinstance(value, dict):
            yield from _values(value, f"{prefix}{name}.")
        elif isinstance(value, str):
            yield key, value
        elif type(value) in (int, float):
            yield key, float(value)
        elif value not in (None, []):
            yield key, json.dumps(value, ensure_ascii=False)
