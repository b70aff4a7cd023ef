"""Parquet. `fields` is JSON text there, because its keys differ from site to site."""

import io
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from crawlmgr.engine.records import Metadata, Record

GROUP_CHARACTERS = 16_000_000
MAGIC = b"PAR1"

_NOTHING = bytes(1 << 20)
_TYPES: dict[object, Any] = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    list[float]: pa.list_(pa.float32()),
}
_STRINGS = ("id", "text", "source", "url", "title", "language", "fetched_at", "content_hash", "fields")
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in _STRINGS),
        ("metadata", pa.struct([(name, pa.string()) for name in Metadata.__annotations__])),
    ]
)


def write(records: Iterable[Record], file: IO[bytes], kind: type[Record] = Record, offset: int = 0) -> None:
    """With an offset, the row groups are addressed as if that many bytes came before them. See `joined_footer`."""
    schema, gate = schema_of(kind), _Gate(file)
    sink = pa.PythonFile(gate, mode="w")
    with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
        gate.is_open = False  # pyarrow takes a position from the bytes that it has written, and from nothing else
        for skipped in range(0, offset, len(_NOTHING)):
            sink.write(memoryview(_NOTHING)[: offset - skipped])
        gate.is_open = True
        rows: list[dict[str, Any]] = []
        size = 0
        for record in records:
            rows.append(to_row(record))
            size += len(record.text) + 1000 + 32 * len(rows[-1].get("vector", ()))
            if size > GROUP_CHARACTERS:
                writer.write_table(pa.Table.from_pylist(rows, schema))
                rows, size = [], 0
        if rows:
            writer.write_table(pa.Table.from_pylist(rows, schema))


def schema_of(kind: type[Record]) -> Any:
    return pa.schema([*SCHEMA, *((field.name, _TYPES[field.type]) for field in fields(kind)[len(fields(Record)) :])])


def footer_start(file: IO[bytes]) -> int:
    """A file ends with its footer, the footer's length and the magic number."""
    at = file.seek(-4 - len(MAGIC), os.SEEK_END)
    return at - int.from_bytes(file.read(4), "little")


def joined_footer(footers: Iterable[bytes]) -> bytes:
    """For one file that is made of the row groups of several, each of which was written with its offset."""
    first, *others = (pq.read_metadata(pa.BufferReader(MAGIC + footer)) for footer in footers)
    for other in others:
        first.append_row_groups(other)
    first.write_metadata_file(joined := io.BytesIO())
    return joined.getvalue().removeprefix(MAGIC)


@dataclass
class _Gate:
    file: IO[bytes]
    is_open: bool = True
    closed = False

    def write(self, data: bytes) -> int:
        return self.file.write(data) if self.is_open else len(data)


def to_row(record: Record) -> dict[str, Any]:
    return vars(record) | {"fields": json.dumps(record.fields, ensure_ascii=False)}


def from_row(row: dict[str, Any], kind: type[Record] = Record) -> Record:
    values = {name: row[name] for name in kind.__dataclass_fields__}
    metadata = {name: value for name, value in row["metadata"].items() if value is not None}  # an older one lacks some
    values |= {"fields": json.loads(row["fields"]), "metadata": metadata}
    return kind(**values)
