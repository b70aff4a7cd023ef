"""A snapshot's manifest: the addresses of its records in order, where their pages are, and which are duplicates.

All else is read from the records, so a manifest costs about a byte for each. One of an earlier version is `FULL`.
"""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.db import database
from stages.files import packs, tables
from stages.files.ranged import Ranged
from stages.models import File

STORED = pa.schema(
    [
        ("records_file", pa.int64()),
        ("records_row", pa.int32()),
        ("body_file", pa.int64()),  # null once the page has expired: a snapshot does not keep it alive
        ("body_offset", pa.int64()),
        ("body_length", pa.int32()),
        ("survivor", pa.int64()),  # a duplicate's, as an address
        ("similarity", pa.float32()),
    ]
)
FULL = pa.schema(
    [
        *((name, pa.string()) for name in ("id", "url", "title", "language", "content_hash", "records_file")),
        ("records_row", pa.int32()),
        ("links_file", pa.string()),
        ("links_row", pa.int32()),
        ("body_file", pa.string()),
        ("body_offset", pa.int64()),
        ("body_length", pa.int32()),
        ("duplicate_of", pa.string()),  # the survivor's id, or null for a survivor
        ("similarity", pa.float32()),
        ("page_url", pa.string()),  # null unless the record has a URL of its own
        ("sketch", pa.binary()),  # see `engine.dedupe.resemblance`
    ]
)

_OF_RECORDS = ("id", "url", "title", "language", "content_hash", "page_url", "sketch")


def is_full(stored: tables.Table) -> bool:
    return "duplicate_of" in stored.column_names


def survives(stored: tables.Table) -> Any:
    return pc.is_null(stored["duplicate_of" if is_full(stored) else "survivor"])


def addresses(rows: tables.Table) -> packs.Addresses:
    """Of rows that have `records_file`, as an id or a name, and `records_row`."""
    file_ids = rows["records_file"]
    if not pa.types.is_integer(file_ids.type):
        file_ids = translated(file_ids.cast(pa.string()), "name", "id")
        if file_ids.null_count:
            raise FileNotFoundError(rows["records_file"].filter(pc.is_null(file_ids))[0].as_py())
    return packs.addresses(file_ids, rows["records_row"])


def in_full(stored: tables.Table, columns: Collection[str], reader: packs.Reader) -> tables.Table:
    """These columns of `FULL`, for rows of either kind of manifest."""
    found = {name: stored[name] for name in columns if name in stored.column_names}
    lacking = [name for name in _OF_RECORDS if name in columns and name not in found]
    if is_full(stored):  # which has no `page_url`, and nor have its records
        lacking = [name for name in lacking if name != "page_url"]
    else:
        found |= {
            name: translated(found[name], "id", "name") for name in ("records_file", "body_file") if name in found
        }
        if "duplicate_of" in columns:
            is_copy = pc.is_valid(stored["survivor"]).combine_chunks()
            ids = reader.take(np.asarray(stored["survivor"].drop_null()), ["id"])["id"].combine_chunks()
            found["duplicate_of"] = pc.replace_with_mask(pa.nulls(len(stored), pa.string()), is_copy, ids)
    if lacking:
        found |= zip(lacking, reader.take(addresses(stored), lacking).columns, strict=True)
    return pa.table({name: found.get(name, pa.nulls(len(stored), FULL.field(name).type)) for name in columns})


def rows_at(file: File, wanted: packs.Addresses) -> tables.Table:
    """The rows for some records. Only the row groups that can hold them are read."""
    manifest, file_ids = Ranged(file.name, file.size), packs.split(wanted)[0]
    groups = list(range(len(manifest.rows)))
    if "survivor" in manifest.names:
        spans = [manifest.metadata.row_group(group).column(0).statistics for group in groups]
        groups = [
            at for at, span in enumerate(spans) if span and ((span.min <= file_ids) & (file_ids <= span.max)).any()
        ]
    rows = manifest.read(manifest.names, groups)
    return rows.filter(pa.array(np.isin(addresses(rows), wanted)))


def translated(values: Any, given: str, wanted: str) -> Any:
    """One column of `File` for the values of another, such as ids for names. One that has no row becomes null."""
    distinct = pc.unique(values).drop_null()
    known: dict[object, object] = {}
    chunks: Iterable[list[Any]] = database.chunks(distinct.to_pylist())
    for chunk in chunks:
        known.update(File.objects.filter(**{f"{given}__in": chunk}).values_list(given, wanted))
    others = pa.array([known.get(one) for one in distinct.to_pylist()], pa.string() if wanted == "name" else pa.int64())
    return pc.take(others, pc.index_in(values, distinct))
