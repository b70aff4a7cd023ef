"""Removes what was taken down from the index's files."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from analytics.search.index import writing
from stages.corpus.tombstones import ANY_SITE, JUDGED, Tombstones
from stages.execution.jobs.contract import JobSlice


def erase(name: str, tombstones: Tombstones, slice: JobSlice) -> None:
    """A deleted row keeps its words in its segment, so earlier versions of a page count too."""
    with writing.writer(name, slice) as writer:
        for segment in writer.segments():
            if segment.fragment_id >= slice.cursor.get(f"{name} in {writer.table.folder}", 0):
                options = {"fragments": [segment], "include_deleted_rows": True, "with_row_id": True}
                if pc.any(
                    hidden(writer.dataset.scanner(["source", *JUDGED], **options).to_table(), tombstones)
                ).as_py():
                    writer.rewrite([segment], lambda rows: rows.filter(pc.invert(hidden(rows, tombstones))))
                slice.advance(**{f"{name} in {writer.table.folder}": segment.fragment_id + 1})
        writer.clean(thoroughly=True)


def hidden(rows: pa.Table, tombstones: Tombstones) -> Any:
    """A mask for rows of any sites."""
    mask = tombstones.hide(rows, ANY_SITE)
    for source in tombstones.hashes.keys() & set(pc.unique(rows["source"]).to_pylist()):
        is_copy = pc.is_in(rows["content_hash"], pa.array(list(tombstones.hashes[source])))
        mask = pc.or_(mask, pc.and_(pc.equal(rows["source"], source), is_copy))
    return mask
