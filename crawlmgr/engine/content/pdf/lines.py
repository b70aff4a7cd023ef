"""A page as lines and tables in reading order. Its words are let go here, so a long file takes little memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from statistics import median
from typing import NamedTuple

from crawlmgr.engine.content.pdf import columns
from crawlmgr.engine.content.pdf.layout import RIGHT_TO_LEFT, Box, Font, Page, Run, Word, around, rows_of
from crawlmgr.engine.content.pdf.tables import aligned, grids
from crawlmgr.engine.content.pdf.tables.cells import Table

MARGIN = 0.16  # of a page's height, at each end: where running heads may stand
_TYPED_RULE = re.compile(r"[_=─—–-]{10,}")
RAISED, LOWERED, NOTE = "^", "_", "note"


class Span(NamedTuple):
    text: str  # with any space before it
    font: Font
    script: str = ""
    link: str = ""


@dataclass(slots=True)
class Line:
    spans: list[Span]
    text: str
    left: float
    right: float
    base: float
    size: float
    first_right: float  # where its first word ends
    second_left: float  # and its second begins
    font: Font  # what nearly all of it is
    largest: float = 0  # of its words' sizes, as a URL or code is often set smaller
    code: str = ""  # with its gaps as spaces, if it begins in a monospaced font
    pitch: float = 0  # the width of such a character
    level: int = 0  # of the heading that it is
    fragment: bool = False  # it has wide gaps or stands in a figure, so it is no heading
    page: int = 0
    column: Box = Box(0, 0, 0, 0)  # noqa: RUF009
    table: "list[list[list[Line]]] | None" = None  # if it stands for a whole table: rows, cells, and their lines


@dataclass
class Sheet:
    lines: list[Line]
    height: float


def sheet_of(page: Page, number: int, *, typewritten: bool) -> Sheet:
    """`typewritten` says that the whole file is in a monospaced font, which then does not mean code."""
    lines = []
    for column, items in _columns(page, typewritten):
        for item in items:
            line = _table(item, page.mirrored) if isinstance(item, Table) else _line(item, page.mirrored, typewritten)
            if _TYPED_RULE.fullmatch(line.text) and not line.code:
                continue
            line.page, line.column = number, column
            if page.drawing.shapes and not line.table:
                place = Box(line.left, line.base - line.size, line.right, line.base)
                line.fragment = line.fragment or sum(map(place.meets, page.drawing.shapes)) > 2
            lines.append(line)
    return Sheet(lines, page.height)


def _columns(page: Page, typewritten: bool) -> Iterator[tuple[Box, list[Run | Table]]]:
    tables = {table.box: table for table in grids.find(page)}
    head, body, foot = _margins(page)
    regions = [head, *columns.regions(body, list(tables), page.drawing.across), foot]
    for region in filter(None, regions):
        rows = rows_of(word for item in region if isinstance(item, Run) for word in item.words)
        items: list[Run | Table] = []
        for box in sorted((item for item in region if isinstance(item, Box)), key=lambda box: box.top):
            above = [row for row in rows if row.base < box.bottom]
            items += [*aligned.find(above, page.drawing, typewritten=typewritten), tables[box]]
            rows = rows[len(above) :]
        items += aligned.find(rows, page.drawing, typewritten=typewritten)
        yield _extent([item for item in items if isinstance(item, Run)]), items
    for word in page.turned:
        yield around([Run([word])]), [Run([word])]


def _extent(rows: list[Run]) -> Box:
    """A line that juts out, as a long URL does, does not widen its column."""
    if not rows:
        return Box(0, 0, 0, 0)
    rights = sorted(row.right for row in rows)
    return around(rows)._replace(right=rights[-1 - min(len(rows) // 12, 2)])


def _margins(page: Page) -> tuple[list[columns.Item], list[Word], list[columns.Item]]:
    """The outermost rows are set apart if a gap parts them from the rest, so that they join no column or table."""
    head = rows_of(word for word in page.words if word.base < 1.5 * MARGIN * page.height)
    foot = rows_of(word for word in page.words if word.base > (1 - 1.5 * MARGIN) * page.height)[::-1]
    apart: list[list[columns.Item]] = []
    for rows in (head, foot):
        count = 0
        for at, row in enumerate(rows[:2]):
            is_outside = not 0.1 < row.base / page.height < 0.9
            if is_outside and (at + 1 == len(rows) or abs(rows[at + 1].base - row.base) > 2 * row.size):
                count = at + 1
                break
        apart.append([*rows[:count]])
    taken = {id(word) for rows in apart for row in rows if isinstance(row, Run) for word in row.words}
    return apart[0], [word for word in page.words if id(word) not in taken], apart[1]


def _table(table: Table, mirrored: bool) -> Line:
    height, width = (max(places) + 1 for places in zip(*((cell.row, cell.column) for cell in table.cells), strict=True))
    rows: list[list[list[Line]]] = [[[] for _ in range(width)] for _ in range(height)]
    for cell in table.cells:
        rows[cell.row][cell.column] = [_line(run, mirrored, True) for run in cell.lines]
    lines = [line for row in rows for cell in row for line in cell]
    box, text = table.box, " ".join(line.text for line in lines)
    return Line([], text, box.left, box.right, box.bottom, lines[0].size, 0, 0, Font(), table=rows)


def _line(row: Run, mirrored: bool, typewritten: bool) -> Line:
    words = _without_overprints(row.words) if len(row.words) > 1 else row.words
    spans: list[Span] = []
    texts: list[str] = []
    style: tuple[Font, str, str] | None = None
    widest = 0.0
    for word, gap in _in_reading_order(words, mirrored):
        rise = (row.base - word.base) / row.size if word.size < 0.9 * row.size else 0
        own = word.font, RAISED if rise > 0.2 else LOWERED if rise < -0.05 else "", word.link
        if own != style:
            if style:
                spans.append(Span("".join(texts), *style))
            texts, style = [], own
        is_apart = gap > 0.13 * row.size or (word.spaced and gap > -0.2 * row.size and word is not words[0])
        texts.append(f" {word.text}" if is_apart else word.text)
        widest = max(widest, gap)
    assert style
    spans.append(Span("".join(texts), *style))
    second = next((at for at in range(1, len(words)) if words[at].left - words[at - 1].right > 0.13 * row.size), 0)
    text = "".join([span.text for span in spans])
    font = spans[0].font if len(spans) == 1 else _usual_font(spans)
    if typewritten and any(span.font.monospace for span in spans):
        font = font._replace(monospace=False)
        spans = [span._replace(font=span.font._replace(monospace=False)) for span in spans]
    line = Line(spans, text, row.left, row.right, row.base, row.size, words[second - 1].right, words[second].left, font)
    line.largest = max([word.size for word in words if len(word.text) > 1], default=row.size)
    line.level, line.fragment = words[len(words) // 2].level, widest > 4 * row.size
    if not typewritten and (font.monospace or words[0].font.monospace):
        line.pitch = median([(word.right - word.left) / len(word.text) for word in words if word.font.monospace]) or 1
        line.code = _spaced(words, line.pitch)
    return line


def _without_overprints(words: list[Word]) -> list[Word]:
    """Some writers make bold text, or a shadow, by drawing a word twice."""
    return [
        word
        for at, word in enumerate(words)
        if not at or word.text != words[at - 1].text or word.left - words[at - 1].left > 0.15 * word.size
    ]


def _in_reading_order(words: list[Word], mirrored: bool) -> Iterator[tuple[Word, float]]:
    """Each word with the gap before it. A stretch that runs against the page's direction is read from its far end."""
    gaps = [0.0, *(words[at].left - words[at - 1].right for at in range(1, len(words)))]
    if not (mirrored or RIGHT_TO_LEFT.search("".join([word.text for word in words]))):
        yield from zip(words, gaps, strict=True)
        return
    backward = [bool(RIGHT_TO_LEFT.search(word.text)) if any(map(str.isalnum, word.text)) else None for word in words]
    ends = [own for own in backward if own is not None] or [mirrored]
    is_backward = ends[0] if ends[0] == ends[-1] else mirrored
    if is_backward != mirrored:
        words, gaps, backward = words[::-1], [0.0, *gaps[:0:-1]], backward[::-1]
    if is_backward:
        _pair_brackets(words)
    against = [None if own is None else own != is_backward for own in backward]
    for at, own in enumerate(against):
        if own is None:  # punctuation goes with a stretch only if that lies on both sides
            against[at] = bool(at and against[at - 1] and next((one for one in against[at:] if one is not None), False))
    for is_against, group in groupby(range(len(words)), key=against.__getitem__):
        places = list(group)
        order, before = (places[::-1], [places[0], *places[:0:-1]]) if is_against else (places, places)
        yield from ((words[at], gaps[gap]) for at, gap in zip(order, before, strict=True))


def _pair_brackets(words: list[Word]) -> None:
    """Some files store a bracket as it is meant, and others as it looks."""
    brackets = [letter for word in words for letter in word.text if letter in "()[]"]
    if brackets and brackets[0] in ")]" and brackets[-1] in "([":
        for word in words:
            word.text = word.text.translate(str.maketrans("()[]", ")(]["))


def _usual_font(spans: list[Span]) -> Font:
    worded = [(span.font, sum(map(str.isalnum, span.text)) or 0.1) for span in spans if not span.script] or [
        (Font(), 1)
    ]
    total = sum(count for _, count in worded)
    return Font(*(sum(count for font, count in worded if font[trait]) > 0.85 * total for trait in range(3)))


def _spaced(words: list[Word], pitch: float) -> str:
    parts = [words[0].text]
    for at in range(1, len(words)):
        gap = (words[at].left - words[at - 1].right) / pitch
        parts += [" " * min(max(round(gap), gap > 0.25), 200), words[at].text]
    return "".join(parts)
