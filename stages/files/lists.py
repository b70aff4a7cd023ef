"""A run's list of URLs, and its archive of fates. Both are much as the last run's, so only the differences are stored.

Such a file names its *base*, an earlier whole one. Each row has its `base_row`, and null for each cell that is as it is
there. `tables.read` puts the two together.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from stages.files import tables
from stages.models import File, Run, StageRun

MOST_DIFFERENT = 0.2  # of its base's size; after such a file the next is whole again
_PIECE = 50_000


def save(run: Run, stage_run: StageRun, kind: File.Kind, pieces: Iterable[tables.Table], schema: Any) -> File:
    """The caller saves the row."""
    last = run.site.files.filter(kind=kind).select_related("base").order_by("id").last()
    base = last and (last.base or last)
    then = None
    if last and base and (last == base or last.size <= MOST_DIFFERENT * base.size + 2000):
        with suppress(FileNotFoundError):
            then = tables.read(base.name)
    if not base or then is None:
        return tables.save(run, stage_run, kind, pieces, schema)
    differences = _differences(pieces, then, schema)
    file = tables.save(run, stage_run, kind, [differences], differences.schema, base.name)
    file.base = base
    return file


def _differences(pieces: Iterable[tables.Table], base: tables.Table, schema: Any) -> tables.Table:
    """In the base's order, in which the numbers of its rows cost nothing. New rows come last."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def keys(table: tables.Table) -> Any:
        return (
            pc.binary_join_element_wise(table["url"], table["stage"], " ") if "stage" in schema.names else table["url"]
        )

    def encoded(table: tables.Table) -> tables.Table:
        rows = pc.index_in(keys(table), base_keys)
        then = base.take(rows)
        cells = {
            name: pc.if_else(pc.fill_null(pc.equal(table[name], then[name]), False), None, table[name])
            for name in schema.names
        }
        return pa.table({"base_row": rows} | cells)

    base_keys, done, waiting = keys(base).combine_chunks(), [], [schema.empty_table()]
    for piece in pieces:
        waiting.append(piece)
        if sum(map(len, waiting)) >= _PIECE:
            done.append(encoded(pa.concat_tables(waiting)))
            del waiting[1:]
    return pa.concat_tables([*done, encoded(pa.concat_tables(waiting))]).sort_by("base_row")
