"""Tables that show only by their columns of white space, and perhaps by a few rules across."""

import re
from collections import Counter
from collections.abc import Iterator

from crawlmgr.engine.content.pdf.layout import LEADER, Drawing, Rule, Run, around
from crawlmgr.engine.content.pdf.tables.cells import BULLETS, CAPTION, NUMBER, Table, divide
from crawlmgr.engine.content.pdf.tables.grids import is_chart

_GAP_EMS = 1.1  # wider than the spaces of justified text
_LABEL = re.compile(r"[(\[]?(\d{1,3}(\.\d+)*|[A-Za-z]|[ivxIVX]{1,5}|[A-Z](\.\d+)+)[.)\]]?|\W{1,2}|\[\w+\]")
_PAGE_NUMBER = re.compile(r"[\d, –-]+|[ivxlc]+|[A-Z]+-\d+")


def find(rows: list[Run], drawing: Drawing, *, typewritten: bool) -> Iterator[Run | Table]:
    """The rows of one column, with tables in place of those that form one."""
    parts = [_parts(row, typewritten) for row in rows]
    done = at = 0
    while at < len(rows):
        if len(parts[at]) < 2:
            at += 1
            continue
        end = _end(rows, parts, at, drawing.across)
        start = _start(rows, parts, at, end, done)
        if end - at > 1 and (table := _table(rows[start:end], drawing)):
            yield from rows[done:start]
            yield table
            done = end
        at = end
    yield from rows[done:]


def _parts(row: Run, typewritten: bool) -> list[Run]:
    """None for a row that ends any table: code, a caption, or an entry in a list of contents."""
    text, parts = row.text, row.split(_GAP_EMS)
    if CAPTION.match(text) or (not typewritten and row.is_monospace):
        return []
    if leaders := list(LEADER.finditer(text)):
        if _PAGE_NUMBER.fullmatch(text[leaders[-1].end() :].strip(" .")) and len(text[leaders[-1].end() :].split()) < 3:
            return []
        return parts if len(parts) > 1 else [Run(row.words[:1]), Run(row.words[-1:])]
    if (
        len(parts) == 2
        and _LABEL.fullmatch(parts[0].text)
        and (parts[0].text in BULLETS or not NUMBER.fullmatch(parts[1].text))
    ):
        return [row]
    return parts


def _end(rows: list[Run], parts: list[list[Run]], first: int, across: list[Rule]) -> int:
    """After the last row that keeps to the columns of those before it."""
    end = first + 1
    for at in range(first + 1, len(rows)):
        row, before = rows[at], rows[at - 1]
        if not parts[at] or row.base - before.base > 3.2 * max(row.size, before.size):
            break
        if len(parts[at]) > 1:
            end = at + 1
            continue
        seconds = sorted(own[1].left for own in parts[first:end] if len(own) > 1)
        second, box = seconds[len(seconds) // 2], around(rows[first:end])
        runs_across = row.left < second - 2 * row.size and row.right > max(
            second + 2 * row.size, (box.left + box.right) / 2 + 4 * row.size
        )
        if at - end > 5 or (runs_across and row.left < box.left + 3 * row.size):
            break
    while end < len(rows) and _is_last_line(rows[end - 1], rows[end], parts, end, first):
        end += 1
    return end


def _is_last_line(before: Run, row: Run, parts: list[list[Run]], at: int, first: int) -> bool:
    """Whether a row under the table is the rest of a cell."""
    if len(parts[at]) != 1 or row.base - before.base > 1.35 * row.size or abs(row.size - before.size) > 0.3:
        return False
    last = next(own for own in reversed(parts[first:at]) if len(own) > 1)
    if row.left > last[0].right:
        return True
    return row.right < last[1].left and row.text[0].islower()


def _start(rows: list[Run], parts: list[list[Run]], first: int, end: int, earliest: int) -> int:
    """Lines above the first full row are headings of columns if they stand clear of the first column."""
    second = min(own[0].right for own in parts[first:end] if len(own) > 1)
    size = rows[first].size
    while first > earliest and len(parts[first - 1]) == 1:
        row = rows[first - 1]
        if (
            rows[first].base - row.base > 2 * size
            or row.left < max(second, parts[first][0].left if len(parts[first]) > 1 else 0)
            or row.size > 1.1 * size
        ):
            break
        if row.right - row.left > 0.6 * (rows[end - 1].right - rows[end - 1].left):
            break
        first -= 1
    return first


def _table(rows: list[Run], drawing: Drawing) -> Table | None:
    box = around(rows)
    near = [
        rule
        for rule in drawing.across
        if box.top - 12 < rule.at < box.bottom + 12 and rule.start < box.right and rule.end > box.left
    ]
    if is_chart(box, drawing) or not (table := divide(rows, near)) or table.width < 2:
        return None
    is_ruled = sum(rule.end - rule.start > 0.8 * (box.right - box.left) for rule in near) > 1
    full = sum(count > 1 for count in Counter(cell.row for cell in table.cells).values())
    shared = sum(count > 2 - is_ruled for count in Counter(cell.column for cell in table.cells).values())
    if full < 3 - is_ruled or shared < max(2, 0.6 * table.width) or len(table.cells) < 0.4 * table.height * table.width:
        return None
    if is_ruled or shared > 2:
        return table
    last = [cell for cell in table.cells if cell.column]
    return table if sum(bool(NUMBER.fullmatch(cell.lines[0].text)) for cell in last) > 0.6 * len(last) else None
