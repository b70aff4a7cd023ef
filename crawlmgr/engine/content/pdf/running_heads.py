"""Headers, footers and page numbers: what recurs at the edge of pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from crawlmgr.engine.content.pdf.lines import MARGIN, Line, Sheet

_PAGE_NUMBER = re.compile(r"\W*(page |[a-z#]{1,2}-)?#( ?(/|of) ?#)?\W*")
_NUMBER = re.compile(r"\d+|\b[ivxlc]{1,6}\b")
_DEEPEST = 4  # lines

Slot = tuple[bool, int]  # the edge, and the distance from it


def remove(sheets: list[Sheet], body_size: float) -> None:
    edges = [(sheet, edge) for sheet in sheets for edge in _edges(sheet, body_size)]
    slots: defaultdict[Slot, list[Line]] = defaultdict(list)
    for _, edge in edges:
        for slot, line in edge:
            slots[slot].append(line)
    running: set[int] = set()
    for (is_top, place), own in slots.items():
        near = [line for step in (-1, 0, 1) for line in slots.get((is_top, place + step), ())]
        running.update(map(id, _recurring(own, near, len(sheets))))
    for sheet, edge in edges:
        gone = set()
        for _, line in edge:  # from the outside in
            if id(line) not in running and not (line is edge[0][1] and _PAGE_NUMBER.fullmatch(_wording(line))):
                break
            gone.add(id(line))
        sheet.lines = [line for line in sheet.lines if id(line) not in gone]


def _edges(sheet: Sheet, body_size: float) -> Iterator[list[tuple[Slot, Line]]]:
    """At the top and at the bottom, the lines that a gap parts from the rest."""
    ordered = sorted(sheet.lines, key=lambda line: line.base)
    for is_top, lines in ((True, ordered), (False, ordered[::-1])):
        found: list[tuple[Slot, Line]] = []
        apart = 0
        for at, line in enumerate(lines[:_DEEPEST]):
            distance = line.base if is_top else sheet.height - line.base
            if distance > MARGIN * sheet.height or line.size > 1.35 * body_size or len(line.table or ()) > 3:
                break
            found.append(((is_top, round(distance / 2)), line))
            if at + 1 == len(lines) or abs(lines[at + 1].base - line.base) > 1.7 * line.size:
                apart = at + 1
        yield found[:apart]


def _recurring(own: list[Line], near: list[Line], pages: int) -> list[Line]:
    """Where most lines recur, the others are running heads too: those of a chapter that has one page."""
    fewest = 2 if pages < 6 else 3
    wordings = Counter(wording for wording, _ in {(_wording(line), line.page) for line in near})
    offsets = Counter(offset for line in near for offset in _page_offsets(line))
    found = [
        line
        for line in own
        if wordings[_wording(line)] >= max(fewest, 0.2 * len(near) if len(near) < 15 else 0)
        or any(offsets[offset] >= max(3, min(0.3 * len(near), 10)) for offset in _page_offsets(line))
    ]
    if len(found) > max(2, 0.7 * len(own)):
        sizes = {line.size for line in found}
        return [line for line in own if line.size in sizes]
    return found if len(found) > 0.3 * len(own) else []


def _wording(line: Line) -> str:
    return _NUMBER.sub("#", line.text.lower())


def _page_offsets(line: Line) -> set[int]:
    """A number at either end that keeps its distance from the page's place in the file is the page's number."""
    words = line.text.split() or [""]
    return {int(word) - line.page for word in (words[0], words[-1]) if word.isdecimal() and len(word) < 6}
