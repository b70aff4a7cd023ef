"""Rows of cells as Markdown tables."""

from collections.abc import Iterable, Sequence
from itertools import groupby, islice

from crawlmgr.engine.extractors.native.writing.inline import escape_line_start, inline
from crawlmgr.engine.extractors.native.writing.tables import table_of

MAX_ROWS = 10_000  # of one sheet
MAX_COLUMNS = 250


def markdown(rows: Iterable[Sequence[str]], name: str = "") -> tuple[str, str]:
    """The text, and a note if some was left out. Empty rows part tables, and lone cells above one are its caption."""
    kept, is_wide = [], False
    remaining = iter(rows)
    for row in islice(remaining, MAX_ROWS):
        is_wide = is_wide or any(row[MAX_COLUMNS:])
        cells = [" ".join(cell.replace("\0", "").split()) if cell else "" for cell in row[:MAX_COLUMNS]]
        while cells and not cells[-1]:
            cells.pop()
        kept.append(cells)
    is_long = any(map(any, islice(remaining, MAX_ROWS)))
    limits = [f"{MAX_ROWS:,} rows"] * is_long + [f"{MAX_COLUMNS} columns"] * is_wide
    note = f"only the first {' and '.join(limits)}{name and f' of “{name}”'}" if limits else ""
    return "\n\n".join(block for table in _tables(kept) for block in _blocks(table)), note


def _tables(rows: list[list[str]]) -> list[list[list[str]]]:
    """A single row, or rows as wide as the table above, go on with that table."""
    tables: list[list[list[str]]] = []
    for group in (list(group) for is_filled, group in groupby(rows, key=bool) if is_filled):
        if (
            tables
            and len(group[0]) > 1
            and len(tables[-1][-1]) > 1
            and (len(group) == 1 or len(group[0]) == len(tables[-1][0]))
        ):
            tables[-1] += group
        else:
            tables.append(group)
    return tables


def _blocks(rows: list[list[str]]) -> list[str]:
    start = next((at for at, row in enumerate(rows) if sum(map(bool, row)) > 1), len(rows) if len(rows) < 3 else 0)
    captions = [escape_line_start(inline(row[-1])) for row in rows[:start]]
    return [*captions, table_of(rows[start:])] if rows[start:] else captions
