"""Reading what a build has settled: the rows that it keeps, and the list of what it drops."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.datasets.build.pieces import Piece, Stored
from analytics.datasets.build.settling import FATES
from stages.files import tables

DROPPED = pa.schema(
    dict.fromkeys(("id", "url", "source", "rule"), pa.string())
    | {"value": pa.float64()}
    | dict.fromkeys(("match", "duplicate_of", "duplicate_url"), pa.string())
)


def kept(piece: Piece, split: str = "", start: int = 0, end: int | None = None) -> Iterator[tables.Table]:
    """Of one split or all, for the records with these numbers. A table for each part, with a last column `size`."""
    fates = Stored(*piece.fates).read(["rule", "duplicate_of", "split", "chunks"])
    numbers = np.arange(piece.first, piece.end)
    is_wanted = np.asarray(pc.equal(fates["split"], split) if split else pc.not_equal(fates["split"], ""))
    numbers = numbers[is_wanted & (numbers >= start) & (numbers < (piece.end if end is None else end))]
    for part in piece.parts:
        if len(own := numbers[(numbers >= part.first) & (numbers < part.first + part.records)]):
            stored = part.read(["rows", "measures"])
            yield _flattened(
                stored if len(own) == part.records else stored.take(own - part.first), fates.take(own - piece.first)
            )


def dropped(piece: Piece) -> tables.Table:
    """Records, and then the chunks that kept records have lost."""
    fates = Stored(*piece.fates).read(FATES.names)
    chunks = pa.Table.from_struct_array(pc.list_flatten(fates["chunks"]).combine_chunks())
    chunks = chunks.append_column("url", fates["url"].take(pc.list_parent_indices(fates["chunks"])))
    both = pa.concat_tables([fates.filter(pc.not_equal(fates["rule"], "")), chunks], promote_options="default")
    columns = dict(zip(both.column_names, both.columns, strict=True)) | {"source": pa.repeat(piece.slug, len(both))}
    filled = [columns[name] if name == "value" else pc.fill_null(columns[name], "") for name in DROPPED.names]
    return pa.table(filled, schema=DROPPED)


def _flattened(stored: tables.Table, fates: tables.Table) -> tables.Table:
    rows = pa.Table.from_struct_array(pc.list_flatten(stored["rows"]))
    rows = rows.append_column("size", pc.struct_field(pc.list_flatten(stored["measures"]), "size"))
    of, chunks = np.asarray(pc.list_parent_indices(stored["rows"])), pc.list_flatten(fates["chunks"])
    places = np.asarray(pc.struct_field(chunks, "place"), np.int64)
    repeats = of.searchsorted(np.asarray(pc.list_parent_indices(fates["chunks"]))) + places
    is_repeat = np.isin(np.arange(len(rows)), repeats)
    if "dropped_by" not in rows.column_names:
        return rows.filter(~is_repeat) if len(repeats) else rows
    for column, name in (("dropped_by", "rule"), ("duplicate_of", "duplicate_of")):
        of_records: Any = pc.fill_null(fates[name], "").take(of).combine_chunks()
        marks = pc.replace_with_mask(of_records, pa.array(is_repeat), pc.struct_field(chunks, name).combine_chunks())
        rows = rows.set_column(rows.column_names.index(column), column, marks)
    return rows
