"""Telling a table of data from one that only lays out the page."""

from crawlmgr.engine.extractors.native.outline import Block, Cell, Kind, Outline

MAX_SPAN = 1000
SPOKEN = "data-crawlmgr-spoken"  # of a cell without text: its icon in words, which count only in a table of data
# Characters. A cell larger than this is a column of the page, unless header cells say otherwise.
_LARGEST_PLAIN_CELL = 600
_LARGEST_HEADED_CELL = 6000


def data_table(outline: Outline, table: int) -> Block | None:
    """The table that has just been read, as one block; None if its cells are better read one after another."""
    role = outline.boxes[table].attributes.get("role")
    if role in ("presentation", "none"):
        return None
    rows = _rows(outline, table, spoken=False)
    if not (_holds_data(rows)):
        return None
    if any(SPOKEN in box.attributes for box in outline.boxes[table:]):
        rows = _rows(outline, table, spoken=True)
    blocks = [block for row in rows for cell in row for block in cell.blocks]
    plain = " ".join(block.plain for block in blocks).strip()
    return Block(table, "", plain, sum(block.linked for block in blocks), Kind.TABLE, rows=rows)


def _rows(outline: Outline, table: int, *, spoken: bool) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for box in outline.boxes[table:]:
        if box.tag == "tr":
            rows.append([])
        elif box.tag in ("td", "th") and rows:
            spans = _span(box.attributes.get("colspan")), _span(box.attributes.get("rowspan"))
            blocks = outline.blocks[box.start : box.end]
            if spoken and (words := box.attributes.get(SPOKEN)):
                blocks = blocks or [Block(table, words, words)]
            rows[-1].append(Cell(blocks, box.tag == "th", *spans))
    return rows


def _span(value: str | None) -> int:
    return min(max(int(value[:6]), 1), MAX_SPAN) if value and value.isdecimal() else 1


def _holds_data(rows: list[list[Cell]]) -> bool:
    filled = [cells for row in rows if (cells := [cell for cell in row if any(b.plain for b in cell.blocks)])]
    if len(filled) < 2 or max(map(len, filled)) < 2:
        return False
    cells = [cell for row in filled for cell in row]
    largest = max(sum(len(block.plain) for block in cell.blocks) for cell in cells)
    blocks = [block for cell in cells for block in cell.blocks]
    listings = [block.text for block in blocks if block.kind == Kind.CODE]
    long_listings, statements = (
        sum("\n" in text for text in listings),
        sum(" " in text or "(" in text for text in listings),
    )
    if 4 * long_listings > len(filled) or 2 * statements >= len(filled):  # it lays out examples
        return False
    if any(cell.is_header for cell in cells):
        return largest <= _LARGEST_HEADED_CELL
    if long_listings or any(block.level == 1 for block in blocks):
        return False
    is_regular = len(filled) >= 3 and len({len(row) for row in filled}) == 1 and len(blocks) <= 2 * len(cells)
    return largest <= (_LARGEST_HEADED_CELL if is_regular else _LARGEST_PLAIN_CELL)
