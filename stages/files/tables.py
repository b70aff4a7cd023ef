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

FORMAT = 2  # since 1: packs, manifests and graphs that hold only addresses, and lists that name a base
_VERSION_KEY = b"crawlmgr.format"
BASE_KEY = b"crawlmgr.base"
_OPTIONS = "manner"  # the column of `Links.options`


@dataclass(frozen=True)
class Links:
    url: str
    links: list[str]
    listings: list[str]
    media: list[str] = field(default_factory=list)
    options: str = ""  # the site's options that decided which links were found
    body_bytes: int = 0  # unpacked


def write(tables: Iterable[Table], schema: Any, file: IO[bytes], base: str = "") -> None:
    """Each table becomes a row group. Whole numbers are stored as differences, so runs of them cost next to nothing."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    numbers = [field.name for field in schema if pa.types.is_integer(field.type)]
    with pq.ParquetWriter(
        file,
        schema.remove_metadata(),
        compression="zstd",
        write_statistics=[name for name in numbers if name == "records_file"],
        use_dictionary=False,
        column_encoding=dict.fromkeys(numbers, "DELTA_BINARY_PACKED"),
        store_schema=False,
    ) as writer:
        writer.add_key_value_metadata({_VERSION_KEY: str(FORMAT)} | ({BASE_KEY: base} if base else {}))
        for table in tables:
            writer.write_table(table)


def save(run: Run, stage_run: StageRun, kind: str, tables: Iterable[Table], schema: Any, base: str = "") -> File:
    """As `files.save` does, with one piece in memory at a time."""
    with tempfile.SpooledTemporaryFile(1024 * 1024) as content:
        write(tables, schema, content, base)
        return files.save(run, stage_run, kind, content)


def read(name: str, columns: Sequence[str] | None = None) -> Table:
    """Columns that an older file lacks are left out. A list that names a base is given whole."""
    import pyarrow as pa

    file = opened(name, pa.BufferReader(files.store().read(name)))
    if base := file.metadata.metadata.get(BASE_KEY):
        table = _on_base(file.read(use_threads=False), read(base.decode()))
        return table.select(columns) if columns else table
    return file.read(columns, use_threads=False)


def opened(name: str, source: Any) -> Any:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(source, pre_buffer=False)
    if (version := int(file.metadata.metadata[_VERSION_KEY])) > FORMAT:
        raise ValueError(f"{name} has format {version}, which needs a newer crawlmgr")
    return file


def _on_base(differences: Table, base: Table) -> Table:
    import pyarrow as pa
    import pyarrow.compute as pc

    then = base.take(differences["base_row"])
    return pa.table({name: pc.coalesce(differences[name], then[name]) for name in base.column_names})


LINK_COLUMNS = ["url", "links", "listings", "media", _OPTIONS, "body_bytes"]


def write_links(pages: list[Links], file: IO[bytes]) -> None:
    import pyarrow as pa

    lists = [(name, pa.list_(pa.string())) for name in ("links", "listings", "media")]
    schema = pa.schema([("url", pa.string()), *lists, (_OPTIONS, pa.string()), ("body_bytes", pa.int64())])
    rows = [vars(page) | {_OPTIONS: page.options} for page in pages]
    write([pa.Table.from_pylist(rows, schema)], schema, file)


def links_at(table: Table, row: int, options: str = "") -> Scan | None:
    """None if the page was scanned under other options, which may have found other links."""
    (stored,) = table.slice(row, 1).to_pylist()
    if (stored.get(_OPTIONS) or "") != options:
        return None
    media, body_bytes = stored.get("media") or [], stored.get("body_bytes") or 0
    return Scan(stored["links"], stored["listings"], media=media, body_bytes=body_bytes)


def write_records(records: list["Signed"], file: IO[bytes], page_urls: Sequence[str | None] = ()) -> None:
    """`page_urls` has an entry for each record, which is None unless the record has a URL of its own."""
    import pyarrow as pa

    from crawlmgr.engine.dedupe import resemblance
    from crawlmgr.engine.formats import parquet

    rows = [
        parquet.to_row(signed.record)
        | {"signature": signed.signature, "sketch": resemblance.sketch(signed.signature), "page_url": page_url}
        | {"characters": len(signed.record.text), "words": len(signed.record.text.split())}
        for signed, page_url in zip_longest(records, page_urls)
    ]
    write([pa.Table.from_pylist(rows, schema := records_schema())], schema, file)


def records_schema() -> Any:
    """The small columns lie together, so that one request reads them."""
    import pyarrow as pa

    from crawlmgr.engine.formats import parquet

    own = {"signature": pa.binary(), "sketch": pa.binary(), "page_url": pa.string()}
    own |= {"characters": pa.int32(), "words": pa.int32()}
    types = dict(zip(parquet.SCHEMA.names, parquet.SCHEMA.types, strict=True)) | own
    first = ["text", "signature", "fields", "metadata"]
    return pa.schema([(name, types[name]) for name in dict.fromkeys([*first, *types])])


def from_rows(pages: Iterable[list[Any]], schema: Any, check: Callable[[], None]) -> Iterator[Table]:
    """The rows of `database.in_pieces`, without their ids."""
    import pyarrow as pa

    for rows in pages:
        check()
        yield pa.table([list(column) for column in zip(*rows, strict=True)][1:], schema=schema)
