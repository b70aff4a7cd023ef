"""A table's words as rows and columns. Borders decide where there are any, and white space elsewhere."""

import re
from bisect import bisect, bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from crawlmgr.engine.content.pdf.layout import LEADER, Box, Rule, Run, Word, around, middle

NUMBER = re.compile(
    r"[-–—−+±<>≤≥~$€£(\[ ]*\d[\d.,:/ ]*[%)\]*†‡a-z ]{0,4}|[-–—−.…†‡#*x]{1,3}|\(?(n\.?/?a\.?|[A-Z])\)?", re.I
)
CAPTION = re.compile(
    r"(tab(le|elle|leau|la|ella)?|fig(ure|ura)?|abb(ildung)?|exhibit|chart|listing)\.? ?[A-Z]{0,3}[-.]?\d", re.I
)
BULLETS = frozenset("•◦▪▫■□●○‣⁃∙·➢➤►▶✓❖")
_CURRENCIES = frozenset("$€£¥")


@dataclass
class Cell:
    row: int
    column: int
    lines: list[Run]


@dataclass
class Table:
    box: Box
    cells: list[Cell]  # those that hold text; one that spans stands at its first row and column

    @property
    def height(self) -> int:
        return len({cell.row for cell in self.cells})

    @property
    def width(self) -> int:
        return len({cell.column for cell in self.cells})


@dataclass
class _Line:
    row: Run
    parts: dict[int, Run]  # by the first column of each
    spans: dict[int, int]  # and the last

    def __post_init__(self) -> None:
        self.numbers = {column for column, part in self.parts.items() if column and NUMBER.fullmatch(part.text)}


def phrases(row: Run, down: Sequence[Rule] = ()) -> list[Run]:
    """The pieces of a row that may each be a cell."""
    walls = [rule.at for rule in down if rule.start < row.base - 0.3 * row.size < rule.end]
    groups: list[list[Word]] = []
    for word in _without_leaders(row.words):
        last = groups[-1][-1] if groups else None
        if (
            not last
            or (walls and bisect(walls, middle(last)) != bisect(walls, middle(word)))
            or _are_apart(last, word, groups[-1])
        ):
            groups.append([word])
        else:
            groups[-1].append(word)
    return list(map(Run, groups))


def _are_apart(last: Word, word: Word, group: list[Word]) -> bool:
    ems = (word.left - last.right) / max(word.size, last.size)
    if ems < 0.4 or (len(group) == 1 and (last.text in BULLETS or last.text in _CURRENCIES)):
        return False
    if last.text[-1] in "0123456789%)" and NUMBER.fullmatch(last.text) and NUMBER.fullmatch(word.text):
        return True
    return ems > (1.0 if word.font.monospace else 0.75)


def _without_leaders(words: list[Word]) -> list[Word]:
    if not LEADER.search(" ".join([word.text for word in words])):
        return words
    kept = []
    for word in words:
        if text := word.text.strip("._…·") and LEADER.sub("", word.text):
            width = (word.right - word.left) * (1 if text == word.text else min(1, 1.6 * len(text) / len(word.text)))
            word.text, word.right = text, word.left + width
            kept.append(word)
    return kept


def divide(rows: list[Run], across: Sequence[Rule], down: Sequence[Rule] = ()) -> Table | None:
    parted = [(row, found) for row in rows if (found := phrases(_copy(row), down))]
    if down:
        parted = _without_captions(parted, across, down)
    if len(parted) < 2:
        return None
    box = around(row for row, _ in parted)
    walls = _distinct([rule.at for rule in down if box.left < rule.at < box.right])
    edges = _edges([found for _, found in parted], walls)
    lines = [_place(row, found, edges, down if walls else ()) for row, found in parted]
    return Table(box, _cells(lines, [rule for rule in across if box.top < rule.at < box.bottom]))


def _copy(row: Run) -> Run:
    """Dropping leaders changes words, which must stay as they are if this turns out to be no table."""
    return Run([replace(word) for word in row.words]) if LEADER.search(row.text) else row


Parted = list[tuple[Run, list[Run]]]


def _without_captions(parted: Parted, across: Sequence[Rule], down: Sequence[Rule]) -> Parted:
    """A frame may hold the title and the notes too."""
    box = around(row for row, _ in parted)
    inner = [rule for rule in down if box.left + 5 < rule.at < box.right - 5]
    walled = [
        at
        for at, (row, found) in enumerate(parted)
        if len(found) > 1 or any(rule.start < row.base < rule.end + 2 for rule in inner)
    ]
    if not walled:
        return []
    return parted[walled[0] : walled[-1] + 1]


def _distinct(places: list[float]) -> list[float]:
    found: list[float] = []
    for place in sorted(places):
        if not found or place - found[-1] > 4:
            found.append(place)
    return found


def _edges(rows: list[list[Run]], walls: list[float]) -> list[float]:
    """Where columns meet: at each border, and in each channel of white space that most rows respect."""
    edges = list(walls)
    for start, end in pairwise([-1e9, *walls, 1e9]):
        inside = [own for row in rows if (own := [run for run in row if start < middle(run) < end])]
        found = _channels(inside)
        if walls:  # a table that has borders seldom leaves one out
            found = [x for x in found if _parts_numbers(inside, x)]
        edges += found
    return sorted(edges)


def _parts_numbers(rows: list[list[Run]], x: float) -> bool:
    pairs = [(one, other) for row in rows for one, other in pairwise(row) if one.right <= x <= other.left]
    numbered = sum(bool(NUMBER.fullmatch(other.text)) for _, other in pairs)
    return numbered >= max(3, 0.5 * len(rows))


def _channels(rows: list[list[Run]]) -> list[float]:
    """Gaps are tried from the one that fewest phrases cross. Each must part cells that no earlier one parts."""
    runs = [run for row in rows for run in row]
    gaps = [(one.right, other.left) for row in rows for one, other in pairwise(row)]
    lefts, rights = sorted(run.left for run in runs), sorted(run.right for run in runs)
    ends = sorted([(x, True) for x in lefts] + [(x, False) for x in rights])
    candidates = []
    for (start, opens), (end, next_opens) in pairwise(ends):
        if not opens and next_opens and end - start > 1:
            x = (start + end) / 2
            candidates.append((bisect(lefts, x) - bisect(rights, x), start - end, x))
    edges: list[float] = []
    for crossing, _, x in sorted(candidates):
        parted = sum(start <= x <= end for start, end in gaps)
        if parted <= 1.5 * crossing:
            continue
        at = bisect(edges, x)
        before, after = edges[at - 1] if at else -1e9, edges[at] if at < len(edges) else 1e9
        anew = sum(before < start <= x <= end < after for start, end in gaps)
        if anew > (1 if crossing else 0) and anew >= 0.25 * crossing:
            edges.insert(at, x)
    return edges


def _place(row: Run, found: list[Run], edges: list[float], down: Sequence[Rule]) -> _Line:
    """Between borders, a cell reaches to the next that is drawn on its row."""
    y = row.base - 0.3 * row.size
    drawn = [rule.at for rule in down if rule.start < y < rule.end]
    is_missing = [
        any(abs(rule.at - x) <= 4 for rule in down) and not any(abs(at - x) <= 4 for at in drawn) for x in edges
    ]
    parts: dict[int, Run] = {}
    spans: dict[int, int] = {}
    for run in found:
        slack = min(0.3 * run.size, (run.right - run.left) / 2)
        first, last = bisect(edges, run.left + slack), bisect(edges, run.right - slack)
        if len(found) <= len(drawn) + 1:
            while first and is_missing[first - 1] and first - 1 not in spans.values():
                first -= 1
        if first in parts or (first in spans.values() and first == last):
            first = max(parts)
            run = Run(parts[first].words + run.words)
        elif first in spans.values():
            first += 1
        parts[first], spans[first] = run, max(first, last)
    return _Line(row, parts, spans)


def _cells(lines: list[_Line], across: list[Rule]) -> list[Cell]:
    ys = _distinct([rule.at for rule in across])
    bands: defaultdict[int, list[_Line]] = defaultdict(list)
    for line in lines:
        bands[bisect(ys, line.row.base - 0.3 * line.row.size)].append(line)
    is_ruled = len(bands) > 2 and sum(_records(band) > 1 for band in bands.values()) < 0.3 * len(bands)
    is_ruled = is_ruled and max(map(len, bands.values())) < max(0.6 * len(lines), 3)
    cells: list[Cell] = []
    above: dict[int, Cell] = {}
    rows = [
        (row, at == 0)
        for number, band in enumerate(bands.values())
        for at, row in enumerate(_rows(band, is_ruled=is_ruled, is_header=number == 0 and len(bands) > 1))
    ]
    head = _head(lines)
    for number, (row, opens_band) in enumerate(rows):
        own: dict[int, Cell] = {}
        for line in row:
            for column, part in line.parts.items():
                if column not in own:
                    cell = above.get(column)
                    spans_rows = opens_band and (is_ruled or line.row.base < head)
                    if not (cell and spans_rows and _goes_on(cell.lines[-1], part, across)):
                        cells.append(cell := Cell(number, column, []))
                    own[column] = cell
                own[column].lines.append(part)
        above = own
    return cells


def _head(lines: list[_Line]) -> float:
    """Where the first row of figures stands."""
    return next((line.row.top for line in lines if 0 in line.parts and line.numbers), 0)


def _goes_on(upper: Run, lower: Run, across: list[Rule]) -> bool:
    """Whether the rule between two lines leaves out their column."""
    start, end = bisect_left(across, (upper.base - 1,)), bisect_left(across, (lower.base,))
    is_close = lower.base - upper.base < 1.7 * lower.size
    return (
        is_close
        and not any(rule.start < middle(lower) < rule.end for rule in across[start:end])
        and not NUMBER.fullmatch(lower.text)
    )


def _records(band: list[_Line]) -> int:
    """How many of its lines have a label and a figure, or several figures."""
    labelled = sum(0 in line.parts and bool(line.numbers) for line in band)
    return labelled or min(Counter(column for line in band for column in line.numbers).values(), default=0) * (
        max(len(line.numbers) for line in band) > 1 and len(band) > 2
    )


def _rows(band: list[_Line], *, is_ruled: bool, is_header: bool) -> list[list[_Line]]:
    """The lines between two rules, as one row or several."""
    if is_ruled and _records(band) < 2:
        return [band]
    if is_header and _records(band) < 2 and len(band) < 9:
        return _header_rows(band)
    steps = [lower.row.base - upper.row.base for upper, lower in pairwise(band)]
    between_records = [
        step for step, line in zip(steps, band[1:], strict=True) if 0 in line.parts and len(line.parts) > 1
    ]
    usual = median(between_records) if between_records else 0
    first = next((at for at, line in enumerate(band) if 0 in line.parts and line.numbers), 0)
    while first and set(band[first - 1].parts) == {0}:
        first -= 1
    if (
        not 1 < first < 7
        or any(line.numbers and 0 in line.parts for line in band[:first])
        or sum(0 in line.parts for line in band[:first]) > 2
    ):
        first = 0
    rows = _header_rows(band[:first]) if first else []
    for at, line in enumerate(band[first:], first):
        if at > first and _continues(rows[-1], line, steps[at - 1], usual):
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def _header_rows(lines: list[_Line]) -> list[list[_Line]]:
    """One row, and another under each line that has a heading for several columns."""
    rows = [[lines[0]]]
    for line in lines[1:]:
        spans = {first: last for one in rows[-1] for first, last in one.spans.items() if last > first}
        if any(
            first <= column <= last and line.spans[column] - column < last - first
            for first, last in spans.items()
            for column in line.parts
        ):
            rows.append([line])
        else:
            rows[-1].append(line)
    return rows


def _continues(row: list[_Line], line: _Line, step: float, usual: float) -> bool:
    """Whether a line holds the rest of cells that began above it."""
    filled = {column for one in row for column in one.parts}
    if step > 1.9 * line.row.size or any(column in filled for column in line.numbers):
        return False
    if step < 0.85 * line.row.size and not line.parts.keys() & row[-1].parts.keys():  # cells centred on their height
        return True
    if 0 not in line.parts:
        return not line.numbers or filled == {0}
    start = line.parts[0].text
    label = next((one.parts[0] for one in reversed(row) if 0 in one.parts), None)
    if not label:
        return False
    goes_on = (
        start[0].islower()
        or start[0] == "("
        or label.text.endswith((",", "-", "/", " and", " of", " or", " for", " the"))
    )
    if filled == {0}:
        return goes_on and not label.text.endswith(":")
    is_tight = step < 0.85 * usual
    return not line.numbers and (
        is_tight or (goes_on and (len(line.parts) < len(filled) or not label.text[0].islower()))
    )
