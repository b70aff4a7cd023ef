"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime
from typing import IO, Any

from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.errors import Refused
from sites.lists import cells, grid, limits
from sites.lists.columns import COLUMNS
from sites.lists.rows import Cell, SiteList, Unreadable
from sites.models import Site

MAX_CELL_CHARACTERS = 32_767  # Excel's own limit
MAX_ELEMENTS = 6_000_000  # the largest list that is allowed has about 4 million
MAX_CELLS = 20_000_000  # empty ones too: a few bytes can place a cell a million rows down
MAX_STYLE_BYTES = 5 * MEBIBYTE  # styles are loaded whole, at a hundred times their size

# XML cannot hold these, so a workbook writes them as _x000D_. An underscore that would read as such is written so too.
_UNWRITABLE = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-F]{4})")
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


def read(data: bytes) -> SiteList:
    """The first visible sheet that has a header, or else the first that has anything."""
    try:
        _check_size(data)
        with warnings.catch_warnings(action="ignore"):  # of features that openpyxl would not save again
            sheets = {title: rows for title, rows in _sheets(data) if rows}
    except Refused:
        raise
    except Exception as error:  # a damaged workbook fails in any of zipfile, zlib, the XML parser and openpyxl
        raise Refused(f"it is not a sound .xlsx workbook ({str(error)[:100]}); save it as .xlsx or .csv") from None
    if not sheets:
        return SiteList([])
    chosen = max(sheets, key=lambda title: min(grid.header_of(sheets[title])[0], 2))
    site_list = grid.to_list(sheets[chosen], is_sheet=True)
    site_list.notes += [f"the sheet {title!r} was passed over for {chosen!r}" for title in sheets if title != chosen]
    return site_list


def write(sites: Iterable[Site], file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    rows = [[_written(name, site) for name in COLUMNS] for site in sites]
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Sites")
    sheet.freeze_panes = "B2"

    def as_text(value: str) -> Any:
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # openpyxl takes =1+1 for a formula and #N/A for an error
        if value[0] in "=+-@'":
            cell.quotePrefix = True  # so that it stays text when it is edited
        return cell

    sheet.append(list(COLUMNS))
    for row in rows:
        sheet.append([as_text(value) if isinstance(value, str) else value for value in row])
    workbook.save(file)


def _written(name: str, site: Site) -> str | bool | float | None:
    cell = cells.to_flat_cell(COLUMNS[name], site)
    if isinstance(cell, float) and float(f"{cell:.15g}") != cell:
        return repr(cell)  # a spreadsheet keeps 15 digits
    if not isinstance(cell, str):
        return cell
    text = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell)
    if len(text) > MAX_CELL_CHARACTERS:
        raise Refused(f"{name} of {site.slug} is too long for a spreadsheet's cell; export to .csv or .json")
    return text or None


def _check_size(data: bytes) -> None:
    """zipfile never unpacks more than a part declares, so the declared sizes can be trusted."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts, elements = archive.infolist(), 0
        if sum(part.file_size for part in parts) > limits.MAX_UNPACKED_BYTES:
            raise Refused(f"it unpacks to more than {limits.MAX_UNPACKED_BYTES // MEBIBYTE} MB; save it as .csv")
        for part in parts:
            with archive.open(part) as file:
                content = file.read(part.file_size).replace(b"\0", b"")
            if b"<!ENTITY" in content:
                raise Refused("it declares XML entities, which no spreadsheet does")
            elements += content.count(b"<") - content.count(b"</")
            if elements > MAX_ELEMENTS or (part.filename.endswith("styles.xml") and len(content) > MAX_STYLE_BYTES):
                raise Refused("it has too many cells or styles; save it as .csv")


def _sheets(data: bytes) -> Iterator[tuple[str, grid.Grid]]:
    from openpyxl import load_workbook

    budget = _Budget()
    with closing(load_workbook(io.BytesIO(data), read_only=True, keep_links=False)) as workbook:
        for sheet in workbook.worksheets:
            if sheet.sheet_state != "visible":
                continue
            rows = grid.collect(budget.rows_of(sheet))
            if any(cell is _FORMULA for row in rows.values() for cell in row):
                with closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as computed:
                    _fill_in(rows, budget.rows_of(computed[sheet.title]))
            yield sheet.title, rows


_FORMULA = Unreadable("its formula has no stored result; open the workbook in a spreadsheet and save it")


def _fill_in(rows: grid.Grid, results: Iterable[list[Cell]]) -> None:
    for number, row in enumerate(results, 1):
        for at, cell in enumerate(rows.get(number, ())):
            if cell is _FORMULA and row[at] is not None:
                rows[number][at] = row[at]


class _Budget:
    """Counts what a workbook expands to, as its cells can lie far apart and share one long text."""

    def __init__(self) -> None:
        self.cells = self.characters = 0

    def rows_of(self, sheet: Any) -> Iterator[list[Cell]]:
        sheet.reset_dimensions()  # many programs state them wrongly
        for row in sheet.iter_rows():
            self.cells += max(len(row), 10)
            self.characters += sum(len(cell.value) for cell in row if isinstance(cell.value, str))
            if self.cells > MAX_CELLS or self.characters > limits.MAX_UNPACKED_BYTES:
                raise Refused("it has too many cells, or too much text in them; save it as .csv")
            yield [_cell(cell) for cell in row]


def _cell(cell: Any) -> Cell:
    value = cell.value
    if value is None:
        return "" if cell.data_type == "str" else None  # the former is a formula's empty result
    if cell.data_type == "f":
        return _FORMULA
    if cell.data_type == "e":
        return Unreadable(f"the cell shows the error {value}")
    if isinstance(value, bool | int | float | datetime):
        return value
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), str(value))
