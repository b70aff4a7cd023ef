"""The Parquet files of a run. Each carries its format's version."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import IO, TYPE_CHECKING, Any

from crawlmgr.engine.documents import Scan
from stages import files
from stages.models import File, Run, StageRun

if TYPE_CHECKING:
    from crawlmgr.engine.extraction import Signed

Table = Any  # pyarrow's, which is imported only where it is used

FORMAT = 1
_VERSION_KEY = b"crawlmgr.format"
_OPTIONS = "manner"  # the column of `Links.options`


@dataclass(frozen=True)
class Links:
    url: str
    links: list[str]
    listings: list[str]
    media: list[str] = field(default_factory=list)
    options: str = ""  # the site's options that decided which links were found
    body_bytes: int = 0  # unpacked


def write(tables: Iterable[Table], schema: Any, file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    versioned = schema.with_metadata({_VERSION_KEY: str(FORMAT)})
    with pq.ParquetWriter(file, versioned, compression="zstd", write_statistics=False, use_dictionary=False) as writer:
        for table in tables:
            writer.write_table(table)


def save(run: Run, stage_run: StageRun, kind: str, tables: Iterable[Table], schema: Any) -> File:
    """As `files.save` does, with one piece in memory at a time."""
    with tempfile.SpooledTemporaryFile(1024 * 1024) as content:
        write(tables, schema, content)
        return files.save(run, stage_run, kind, content)


def read(name: str, columns: Sequence[str] | None = None) -> Table:
    """Columns that an older file lacks are left out."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(files.store().read(name)))
    if (version := int(file.schema_arrow.metadata[_VERSION_KEY])) > FORMAT:
        raise ValueError(f"{name} has format {version}, which needs a newer crawlmgr")
    return file.read(columns, use_threads=False)


def write_links(pages: list[Links], file: IO[bytes]) -> None:
    import pyarrow as pa

    lists = [(name, pa.list_(pa.string())) for name in ("links", "listings", "media")]
    schema = pa.schema([("url", pa.string()), *lists, (_OPTIONS, pa.string()), ("body_bytes", pa.int64())])
    rows = [vars(page) | {_OPTIONS: page.options} for page in pages]
    write([pa.Table.from_pylist(rows, schema)], schema, file)


def links_at(table: Table, row: int, options: str = "") -> Scan | None:
    """None if the page was scanned under other options, which may have found other links."""
    (stored,) = table.slice(row, 1).to_pylist()
    if stored.get(_OPTIONS, "") != options:
        return None
    return Scan(
        stored["links"], stored["listings"], media=stored.get("media", []), body_bytes=stored.get("body_bytes") or 0
    )


def write_records(records: list["Signed"], file: IO[bytes], page_urls: Sequence[str | None] = ()) -> None:
    """`page_urls` has an entry for each record, which is None unless the record has a URL of its own."""
    import pyarrow as pa

    from crawlmgr.engine.formats import parquet

    schema = parquet.SCHEMA.append(pa.field("signature", pa.binary())).append(pa.field("characters", pa.int32()))
    schema = schema.append(pa.field("page_url", pa.string()))
    rows = [
        parquet.to_row(signed.record)
        | {"signature": signed.signature, "characters": len(signed.record.text), "page_url": page_url}
        for signed, page_url in zip_longest(records, page_urls)
    ]
    write([pa.Table.from_pylist(rows, schema)], schema, file)


def from_rows(pages: Iterable[list[Any]], schema: Any, check: Callable[[], None]) -> Iterator[Table]:
    """The rows of `database.in_pieces`, without their ids."""
    import pyarrow as pa

    for rows in pages:
        check()
        yield pa.table([list(column) for column in zip(*rows, strict=True)][1:], schema=schema)
