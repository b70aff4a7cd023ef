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
from stages.files import manifests, packs, tables
from stages.models import Snapshot

_TIME = pa.timestamp("s")
_ALWAYS = ("id", "source", "url")
_OPTIONAL = ("title", "text", "language", "content_hash")
_SOURCES = {"host": "url", VALUES: "fields"}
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
    reader: packs.Reader | None = None

    def read(self, costly: Collection[str] = COSTLY) -> tables.Table:
        """Costly columns that are not asked for are null, as is all that the site keeps out of analytics."""
        places = pa.table({"records_file": [self.file] * len(self.rows), "records_row": self.rows})
        names = [name for name in SCHEMA.names if name in costly or name not in COSTLY]
        table = read(
            self.snapshot, self.reader or packs.Reader(self.snapshot.site_id), manifests.addresses(places), names
        )
        return pa.table([table[name] if name in names else [None] * len(table) for name in SCHEMA.names], schema=SCHEMA)


def parts(snapshot: Snapshot) -> Iterator[Part]:
    manifest, reader = snapshots.survivors(snapshot, "records_file", "records_row"), packs.Reader(snapshot.site_id)
    places = zip(manifest["records_file"].to_pylist(), manifest["records_row"].to_pylist(), strict=True)
    for file, in_file in groupby(places, key=lambda place: place[0]):
        yield Part(snapshot, file, [row for _, row in in_file], reader)


def schema_of(names: Collection[str]) -> Any:
    """For some columns, among which may be parts of `metadata`."""
    inner = [field for field in SCHEMA.field("metadata").type if {"metadata", f"metadata.{field.name}"} & {*names}]
    found = (field.with_type(pa.struct(inner)) if field.name == "metadata" else field for field in SCHEMA)
    return pa.schema(field for field in found if field.name in names or (field.name == "metadata" and inner))


def read(snapshot: Snapshot, reader: packs.Reader, addresses: packs.Addresses, names: Collection[str]) -> tables.Table:
    """Only what these columns need is fetched."""
    chosen, schema, count = snapshot.site.analytics_fields, schema_of(names), len(addresses)
    shown = [name for name in schema.names if name not in _OPTIONAL or is_chosen(name, chosen)]
    constants = {"source": snapshot.site.slug, "run": snapshot.run_id}
    constants["crawled_at"] = int(snapshot.run.created_at.timestamp())
    sources = [_SOURCES.get(name, name) for name in shown if name not in (*constants, "metadata")]
    sources += [f"metadata.{field.name}" for field in schema.field("metadata").type] if "metadata" in shown else []
    stored = reader.take(addresses, list(dict.fromkeys(sources))) if sources else None
    columns = {
        name: pa.repeat(pa.scalar(constants[name], SCHEMA.field(name).type), count) for name in {*constants} & {*shown}
    }
    if stored is not None:
        columns |= {name: stored[name] for name in shown if name in stored.column_names}
        columns |= _worked_out(stored, shown, chosen, schema)
    return pa.table([columns.get(field.name, pa.nulls(count, field.type)) for field in schema], schema=schema)


def _worked_out(stored: tables.Table, shown: list[str], chosen: list[str], schema: Any) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    if "host" in shown:
        origins = pc.replace_substring_regex(stored["url"], "(?s)^([^/]*//[^/?]*).*", r"\1/", max_replacements=1)
        distinct = pc.unique(origins)
        columns["host"] = pc.take(
            pa.array(map(urls.host, distinct.to_pylist()), pa.string()), pc.index_in(origins, distinct)
        )
    if "fetched_at" in shown:
        columns["fetched_at"] = stored["fetched_at"].cast(pa.timestamp("s", "UTC")).cast(_TIME)
    if "metadata" in shown:
        columns["metadata"] = _metadata(stored["metadata"].combine_chunks(), schema.field("metadata").type, chosen)
    if "fields" in stored.column_names:
        distinct = pc.unique(stored["fields"])  # most sites have no fields, and so one value
        fields = [_chosen_fields(_tidied(json.loads(text)), chosen, FIELDS) for text in distinct.to_pylist()]
        at = pc.index_in(stored["fields"], distinct)
        columns["fields"] = pa.array(map(json.dumps, fields), pa.string()).take(at)
        if VALUES in shown:
            columns[VALUES] = pa.array([json.dumps(dict(_values(each, FIELDS))) for each in fields], pa.string()).take(
                at
            )
    return columns


def _metadata(stored: Any, kind: Any, chosen: list[str]) -> Any:
    known = {field.name for field in stored.type}  # an older file may lack some
    names = [field.name for field in kind]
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
