"""Finds the list in a grid of cells, as a sheet or a CSV file holds it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from crawlmgr.engine import urls
from crawlmgr.errors import Refused
from sites.lists import columns, limits
from sites.lists.rows import Cell, Row, SiteList, is_empty

HEADER_WITHIN = 30  # rows that are not empty
NO_HEADER = "it has no header row with a column such as start_url, URL or slug, and is not one URL a line"


class Grid(dict[int, list[Cell]]):
    """By row number."""

    def __init__(self) -> None:
        super().__init__()
        self.widths: dict[int, int] = {}  # with the empty cells at the end


def collect(rows: Iterable[Sequence[Cell]]) -> Grid:
    """Without empty rows, and without the empty cells at the end of each."""
    grid = Grid()
    for number, row in enumerate(rows, 1):
        width = len(cells := list(row))
        while cells and is_empty(cells[-1]):
            cells.pop()
        if len(cells) > limits.MAX_COLUMNS:
            raise Refused(f"row {number} has more than {limits.MAX_COLUMNS} columns")
        if cells:
            grid[number], grid.widths[number] = cells, width
            limits.check_rows(len(grid) - HEADER_WITHIN)
    return grid


def header_of(grid: Grid) -> tuple[int, int]:
    """How many columns the likeliest header names, and its row number."""
    scores = {number: columns.likeness(_texts(grid[number])) for number in list(grid)[:HEADER_WITHIN]}
    number = max(scores, key=scores.__getitem__, default=0)
    return scores.get(number, 0), number


def to_list(grid: Grid, *, is_sheet: bool = False) -> SiteList:
    """In a text file, a cell beyond the header's last separator comes of a value that lacks its quotes."""
    named, header_row = header_of(grid)
    if not named:
        return _without_header(grid)
    headings = _texts(grid[header_row])
    header = columns.Header.of(headings)
    width = limits.MAX_COLUMNS if is_sheet else grid.widths[header_row]
    body = {
        number: cells
        for number, cells in grid.items()
        if number > header_row and _texts(cells) != headings and not _is_comment(cells)
    }
    surplus = "it has more cells than the header; put quotes around a value that holds the separator"
    rows = [
        Row(
            number,
            {name: cells[at] if at < len(cells) else None for at, name in header.names.items()},
            surplus if len(cells) > width else "",
        )
        for number, cells in body.items()
    ]
    used = {at for cells in body.values() for at, cell in enumerate(cells) if not is_empty(cell)}
    return SiteList(
        rows,
        {name: headings[at] for at, name in header.names.items()},
        [headings[at] or f"column {at + 1}" for at in header.ignored if headings[at] or at in used]
        + [f"column {at + 1}" for at in sorted(used) if len(headings) <= at < width],
        [f"row {number} is above the header, and was passed over" for number in grid if number < header_row],
    )


def _without_header(grid: Grid) -> SiteList:
    """One URL a row, perhaps under a title."""
    filled = {n: [cell for cell in cells if not is_empty(cell)] for n, cells in grid.items() if not _is_comment(cells)}
    if not filled:
        return SiteList([])
    first = next((number for number, cells in filled.items() if _is_url(cells[0])), None)
    if first is None or any(len(cells) > 1 for cells in filled.values()):
        raise Refused(NO_HEADER)
    # A title has no dot or slash inside a word, as a mistyped URL would.
    titles = [n for n, cells in filled.items() if n < first and not set(str(cells[0]).split()[0][:-1]) & set("./")]
    return SiteList(
        [Row(number, {"start_urls": cells[0]}) for number, cells in filled.items() if number not in titles],
        {"start_urls": "URL"},
        notes=[f"row {number} was taken for a title, and passed over" for number in titles],
    )


def _texts(cells: list[Cell]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def _is_comment(cells: list[Cell]) -> bool:
    return len(cells) == 1 and str(cells[0]).lstrip().startswith("#")


def _is_url(cell: Cell) -> bool:
    with suppress(ValueError):
        return isinstance(cell, str) and bool(urls.typed_url(cell.split()[0]))
    return False
