"""Lines joined into paragraphs, list items and listings, across columns and pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise

from crawlmgr.engine.content.pdf.layout import LEADER
from crawlmgr.engine.content.pdf.lines import Line
from crawlmgr.engine.content.pdf.tables.cells import BULLETS, CAPTION

MARKER = re.compile(
    rf"([{''.join(sorted(BULLETS))}]) ?|([-–—−*o]|\d{{1,3}}[.)]|\(?(?:[a-z]|[ivx]{{1,4}}|\d{{1,2}})\)|[a-z]\.) (?=\S)"
)
SENTENCE_END = re.compile(r"[.!?:。！？：؟।][\"'”’)\]]*$")
_REFERENCE = re.compile(r"\[\w{1,12}\] ")
_FLOATS = 40  # blocks that may stand between the halves of a paragraph: a figure's labels are many


class Kind(Enum):
    PARAGRAPH = auto()
    ITEM = auto()
    CODE = auto()
    TABLE = auto()
    HEADING = auto()


@dataclass
class Block:
    kind: Kind
    lines: list[Line]
    level: int = 0  # of a heading
    notes: dict[str, list[Line]] = field(default_factory=dict)  # the footnotes that follow it

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)


@dataclass
class Typography:
    """What is usual in one file."""

    size: float
    bold: bool
    leadings: dict[int, float]  # by size, from one baseline to the next

    @classmethod
    def of(cls, lines: list[Line]) -> "Typography":
        letters: Counter[tuple[float, bool]] = Counter()
        steps: defaultdict[int, Counter[float]] = defaultdict(Counter)
        for line in lines:
            letters[line.size, line.font.bold] += 1 if line.table or line.font.monospace else len(line.text)
        for upper, lower in pairwise(lines):
            step = (lower.base - upper.base) / lower.size
            if upper.size == lower.size and 0.9 < step < 2.6 and _is_full(upper, lower, upper.column.right):
                steps[round(lower.size)][round(step * 20) / 20] += 3 if lower.text[:1].islower() else 1
        leadings = {size: seen.most_common(1)[0][0] for size, seen in steps.items() if seen.total() > 3}
        size, bold = max(letters, key=letters.__getitem__, default=(10, False))
        return cls(size, bold, leadings)

    def is_next_line(self, upper: Line, lower: Line) -> bool:
        size = max(upper.size, lower.size)
        return 0 < (lower.base - upper.base) / size < self.leadings.get(round(size), 1.35) * 1.12 + 0.02


def blocks_of(lines: Iterable[Line], usual: Typography) -> list[Block]:
    blocks: list[Block] = []
    current: Block | None = None
    for line in lines:
        if current and _belongs(current, line, usual):
            current.lines.append(line)
            continue
        kind = _kind(line)
        if kind == Kind.PARAGRAPH and (interrupted := _interrupted(blocks, line, usual)):
            current = interrupted
            current.lines.append(line)
        else:
            blocks.append(current := Block(kind, [line], line.level))
    for block, following in pairwise(blocks):
        if block.kind == Kind.CODE and _is_term(block, following):
            block.kind = Kind.PARAGRAPH
    return blocks


def _is_term(code: Block, following: Block) -> bool:
    """A name in a monospaced font, with its definition indented under it."""
    term, first = code.lines[0], following.lines[0]
    is_under = (
        term.column == first.column and first.left > term.left + term.size and first.base - term.base < 1.7 * term.size
    )
    return len(code.lines) == 1 and following.kind == Kind.PARAGRAPH and is_under


def _kind(line: Line) -> Kind:
    if line.table:
        return Kind.TABLE
    if line.level:
        return Kind.HEADING
    if line.font.monospace and not LEADER.search(line.text) and line.text[0] not in BULLETS:
        return Kind.CODE
    is_operator = line.spans[0].font.monospace and line.text[0] in "-*"
    return Kind.ITEM if MARKER.match(line.text) and not is_operator else Kind.PARAGRAPH


def _belongs(block: Block, line: Line, usual: Typography) -> bool:
    last = block.lines[-1]
    is_below = (last.page, last.column) == (line.page, line.column)
    if block.kind == Kind.TABLE or line.table:
        return False
    if line.level or block.level:
        return line.level in (block.level, -1) and is_below and (line.level < 0 or _wraps(last, line))
    if block.kind == Kind.CODE:
        return _is_more_code(block, line, usual, is_below=is_below)
    if not (_have_one_size(block.lines[0], line) or _have_one_size(last, line) or line.font.monospace):
        return False
    if not is_below:
        return _goes_on_elsewhere(block, line, usual)
    if not usual.is_next_line(last, line) or _opens_item(block, line) or _ends_entry(last):
        return False
    right = max(line.right, *(one.right for one in block.lines[-8:]))
    if line.font.monospace:
        is_indented = line.left > last.left + (line.size if len(block.lines) > 1 else 2 * line.size)
        return _is_full(last, line, line.column.right) and not is_indented and not last.text.endswith(":")
    if last.font.bold != line.font.bold and not line.text[0].islower():
        return False
    if line.text[0].islower() and not SENTENCE_END.search(last.text) and not last.fragment:
        return line.left < last.right and last.right - last.left > 0.45 * (right - last.left)
    if right - last.left < 0.6 * (line.column.right - line.column.left):
        right = line.column.right
    return _is_centred(last, line, usual) or (_is_full(last, line, right) and _keeps_margin(block, line, right))


def _have_one_size(one: Line, other: Line) -> bool:
    return any(abs(a - b) < 0.08 * a for a in (one.size, one.largest) for b in (other.size, other.largest))


def _wraps(upper: Line, lower: Line) -> bool:
    return upper.size == lower.size and lower.base - upper.base < 1.5 * lower.size


def _is_full(upper: Line, lower: Line, right: float) -> bool:
    """Whether the next word had no room on the line."""
    word = min(lower.first_right - lower.left, 25 * lower.size if " " in lower.text else 2 * lower.size)
    return upper.right + word + 1.5 * upper.size > right


def _is_centred(upper: Line, lower: Line, usual: Typography) -> bool:
    """As the lines of a title are."""
    is_even = abs(upper.left + upper.right - lower.left - lower.right) < 4 and abs(upper.left - lower.left) > 2
    return is_even and upper.size > 1.25 * usual.size


def _keeps_margin(block: Block, line: Line, right: float) -> bool:
    """The second line may stand anywhere, for the first may be indented or hang. Later ones stand under it."""
    last = block.lines[-1]
    shift = (line.left - last.left) / line.size
    if len(block.lines) == 1 or block.lines[-2].column != last.column:
        hangs = block.kind == Kind.ITEM or _REFERENCE.match(last.text) or last.right > right - 0.3 * last.size
        is_new = shift > 0.5 and SENTENCE_END.search(last.text) and not hangs
        return abs(shift) < 8 and not is_new
    return abs(shift) < 0.5 or not SENTENCE_END.search(last.text)


def _opens_item(block: Block, line: Line) -> bool:
    """A number or a dash may also begin a line by chance."""
    if not (marker := MARKER.match(line.text)):
        return bool(_REFERENCE.match(line.text) and _REFERENCE.match(block.lines[0].text))
    last = block.lines[-1]
    if marker[1] or (block.kind == Kind.ITEM and line.left < block.lines[0].second_left - 2):
        return True
    return last.text.endswith((".", ":", ";")) or not _is_full(last, line, line.column.right)


def _ends_entry(line: Line) -> bool:
    """In a list of contents or an index."""
    return line.text[-1:].isalnum() and bool(LEADER.search(line.text) or (line.fragment and line.text[-1].isdigit()))


def _is_more_code(block: Block, line: Line, usual: Typography, *, is_below: bool) -> bool:
    last = block.lines[-1]
    if not is_below:
        return _kind(line) == Kind.CODE
    if _kind(line) == Kind.CODE:
        return line.base - last.base < 3.3 * line.size
    is_comment = line.left > min(one.left for one in block.lines[-20:]) - 1 > line.column.left
    return bool(line.code) and is_comment and usual.is_next_line(last, line)


def _goes_on_elsewhere(block: Block, line: Line, usual: Typography) -> bool:
    """At the top of the next column or page."""
    last = block.lines[-1]
    if (
        _kind(line) != Kind.PARAGRAPH
        or last.font.bold != line.font.bold
        or _ends_entry(last)
        or CAPTION.match(line.text)
    ):
        return False
    if SENTENCE_END.search(last.text) or last.fragment or line.fragment or len(last.text) < 20:
        return False
    return line.text[0].islower() or (_is_full(last, line, last.column.right) and len(block.lines) > 1)


def _interrupted(blocks: list[Block], line: Line, usual: Typography) -> Block | None:
    """The paragraph that a table, a figure or small print has cut off in the middle of a sentence."""
    if not line.text[0].islower() or abs(line.size - usual.size) > 0.3:
        return None
    past_table = False
    for block in reversed(blocks[-_FLOATS:]):
        last, past_table = block.lines[-1], past_table or block.kind == Kind.TABLE
        if block.kind in (Kind.HEADING, Kind.CODE) or line.page - last.page > 1:
            return None
        if block.kind != Kind.TABLE and abs(last.size - line.size) < 0.3 and not CAPTION.match(block.lines[0].text):
            is_cut = past_table or (last.column != line.column and _is_full(last, line, last.column.right))
            return block if is_cut and _goes_on_elsewhere(block, line, usual) else None
    return None
