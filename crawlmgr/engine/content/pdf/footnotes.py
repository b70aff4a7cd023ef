"""The notes at the foot of a page, and the marks in its text that refer to them."""

import re
from itertools import groupby

from crawlmgr.engine.content.pdf.lines import NOTE, RAISED, Line, Sheet

_LABEL = re.compile(r"\s*(\d{1,3}|[a-z](?= )|[*∗†‡§¶]{1,3})[.)]?\s*")


def take(sheet: Sheet, body_size: float, used: set[str]) -> dict[str, list[Line]]:
    """By labels that no earlier note has, which the marks get too. The notes leave the sheet."""
    marks = {
        span.text.strip(): (line, at)
        for outer in sheet.lines
        for line in ([outer] if not outer.table else [line for row in outer.table for cell in row for line in cell])
        for at, span in enumerate(line.spans)
        if span.script == RAISED and at
    }
    notes: dict[str, list[Line]] = {}
    for _, group in groupby(sheet.lines if marks else (), key=lambda line: line.column):
        note = None
        for line in _small_print(list(group), body_size):
            printed = _label(line)
            if printed in marks and marks[printed][0] is not line:
                label = printed if printed not in used else f"{printed}-{line.page}"
                used.add(label)
                holder, at = marks.pop(printed)
                holder.spans[at] = holder.spans[at]._replace(text=label, script=NOTE)
                holder.text = "".join(span.text for span in holder.spans if span.script != NOTE)
                _drop_label(line)
                note = notes[label] = []
            if note is not None:
                note.append(line)
    taken = {id(line) for lines in notes.values() for line in lines}
    sheet.lines = [line for line in sheet.lines if id(line) not in taken]
    return notes


def _small_print(column: list[Line], body_size: float) -> list[Line]:
    """The lines that end a column in a smaller size."""
    start = len(column)
    while start and column[start - 1].size < 0.96 * body_size and not column[start - 1].table:
        start -= 1
    return column[start:]


def _label(line: Line) -> str:
    first = line.spans[0]
    if first.script == RAISED:
        return first.text.strip()
    return found[1] if (found := _LABEL.match(first.text)) else ""


def _drop_label(line: Line) -> None:
    first, *rest = line.spans
    text = "" if first.script == RAISED else _LABEL.sub("", first.text, count=1)
    line.spans = [first._replace(text=text, script=""), *rest]
    line.text = "".join(span.text for span in line.spans).strip()
