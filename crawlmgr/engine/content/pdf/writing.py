"""A PDF's blocks as Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from crawlmgr.engine.content.pdf.layout import LEADER, UNSPACED, Font
from crawlmgr.engine.content.pdf.lines import LOWERED, NOTE, RAISED, Line, Span
from crawlmgr.engine.content.pdf.paragraphs import MARKER, Block, Kind
from crawlmgr.engine.content.text import fenced
from crawlmgr.engine.extractors.native import outline as marks
from crawlmgr.engine.extractors.native.outline import mark
from crawlmgr.engine.extractors.native.outlining import signs
from crawlmgr.engine.extractors.native.writing.inline import escape_line_start, inline
from crawlmgr.engine.extractors.native.writing.markdown import MAX_NESTING
from crawlmgr.engine.extractors.native.writing.tables import table_of

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+)[-‐]$")
_UNSPACED = re.compile(f"[{UNSPACED}]{{2}}")
_BROKEN_URL = re.compile(r"(?:https?:|www\.)\S*(?:[/_=?&#-]|(?<=https):|(?<=http):)$|https?:$")
_BROKEN_HOST = re.compile(r"(?:https?:|www\.)\S*\.$")


class Writer:
    def __init__(self, lines: Iterable[Line]) -> None:
        self._vocabulary: Counter[str] = Counter()
        for line in lines:
            self._vocabulary.update(line.text.lower().split())
        for written, count in list(self._vocabulary.items()):
            if not written.isalpha() and (word := _WORD.search(written)) and word[0] != written:
                self._vocabulary[word[0]] += count
        self._items: list[
            tuple[float, float, str]
        ] = []  # open list items: where the marker and the text stand, and the indent

    def write(self, blocks: list[Block]) -> tuple[str, dict[int, str]]:
        """The text, and for each page the line of the first block that begins on it."""
        out: list[str] = []
        anchors: dict[int, str] = {}
        number, page, was_item = 1, 0, False
        for block in blocks:
            is_tight = was_item and block.kind == Kind.ITEM
            if text := self._block(block):
                was_item = block.kind == Kind.ITEM and bool(self._items)
                gap = "" if not out else "\n" if is_tight and was_item else "\n\n"
                if block.lines[0].page > page:
                    page = block.lines[0].page
                    anchors[number + len(gap)] = f"page={page}"
                out.append(gap + text)
                number += out[-1].count("\n")
            for label, lines in block.notes.items():
                out.append(f"\n\n[^{label}]: {escape_line_start(self._inline(lines) or '.')}")
                number, was_item = number + 2, False
                self._items.clear()
        return "".join(out), anchors

    def plain(self, lines: list[Line]) -> str:
        return " ".join("".join(span.text for span in self._joined(lines) if span.script not in (NOTE, RAISED)).split())

    def _block(self, block: Block) -> str:
        first = block.lines[0]
        if block.kind in (Kind.PARAGRAPH, Kind.ITEM):
            return self._in_list(block)
        self._items.clear()
        if first.table:
            return table_of([[self._marked(cell, emphasis=False) for cell in row] for row in first.table])
        if block.kind == Kind.CODE:
            return fenced("\n".join(_listing(block.lines)), "")
        text = inline(self._marked(block.lines, emphasis=False))
        return text and f"{'#' * block.level} {text}"

    def _in_list(self, block: Block) -> str:
        """How far a block is indented tells which item holds it."""
        first, items = block.lines[0], self._items
        left = first.left - first.column.left if first.column.left > 200 else first.left
        marker = MARKER.match(first.text) if block.kind == Kind.ITEM else None
        while items and (left < items[-1][0] + 0.7 * first.size if marker else abs(left - items[-1][1]) > 2):
            items.pop()
        indent = items[-1][2] if items else ""
        if not marker:
            return (text := self._inline(block.lines)) and indent + escape_line_start(text)
        label = marker[1] or marker[2]
        is_number = label[:-1].isdecimal() and label.isascii()
        if is_number or len(label) == 1:
            first.spans = _without_start(first.spans, len(label))
        if not (text := self._inline(block.lines)):
            return ""
        bullet = f"{label[:-1]}. " if is_number else "- "
        if len(items) < MAX_NESTING:
            items.append((left, left + first.second_left - first.left, indent + " " * len(bullet)))
        return indent + bullet + escape_line_start(text)

    def _inline(self, lines: list[Line]) -> str:
        text = inline(self._marked(lines, emphasis=True))
        return LEADER.sub(" … ", text).replace("  ", " ").strip() if ".." in text or ". ." in text else text

    def _marked(self, lines: list[Line], *, emphasis: bool) -> str:
        out: list[str] = []
        for link, linked in groupby(self._joined(lines), key=lambda span: span.link):
            parts: list[str] = []
            for (font, script), group in groupby(linked, key=lambda span: (span.font, span.script)):
                text = "".join([span.text for span in group])
                parts.append(_styled(text, font, script, (parts or out or [""])[-1], emphasis))
            out += [mark(marks.OPEN + "["), *parts, mark(f"{marks.CLOSE}]({link})")] if link else parts
        return "".join(out).strip()

    def _joined(self, lines: list[Line]) -> list[Span]:
        spans = list(lines[0].spans) if lines else []
        for upper, lower in pairwise(lines):
            space = " "
            if broken := upper.text.endswith(("-", "‐")) and _BROKEN.search(upper.text[-40:]):
                space = "" if not lower.text.startswith(("and ", "or ", "und ", "oder ")) else " "
                if not (space or spans[-1].font.monospace) and self._is_one_word(broken[1], lower.text):
                    spans[-1] = spans[-1]._replace(text=spans[-1].text[:-1])
            elif _is_unbroken(upper.text, lower.text):
                space = ""
            spans += [lower.spans[0]._replace(text=space + lower.spans[0].text), *lower.spans[1:]]
        return spans

    def _is_one_word(self, start: str, following: str) -> bool:
        """Whether the typesetter added the hyphen. The rest of the file tells, if it has the word elsewhere."""
        if not (found := _WORD.match(following)) or (found[0][0].isupper() and not (start + found[0]).isupper()):
            return False
        start, end, seen = start.lower(), found[0].lower(), self._vocabulary
        if seen[start + end] or seen[f"{start}-{end}"]:
            return seen[start + end] >= seen[f"{start}-{end}"]
        return min(len(start), len(end)) < 4 or min(seen[start], seen[end]) < 2


def _is_unbroken(upper: str, lower: str) -> bool:
    """Whether a line's end stands for no space."""
    last = upper.rpartition(" ")[2]
    if _UNSPACED.fullmatch(last[-1:] + lower[:1]) or (last.endswith(("-", "–", "—", "/")) and len(last) > 1):
        return True
    return bool(_BROKEN_URL.search(last) or (_BROKEN_HOST.search(last) and lower[:1].islower()))


def _styled(text: str, font: Font, script: str, before: str, emphasis: bool) -> str:
    core = text.strip()
    if script == NOTE:
        return f"{mark(marks.LITERAL)}[^{core}]{mark(marks.END)}"
    if script in (RAISED, LOWERED) and core == text and before:
        written = signs.raised_text(core, before) if script == RAISED else signs.lowered_text(core, before)
        return text if written is None else written
    if font.monospace and core and not LEADER.search(core):
        return f"{' ' * text.startswith(' ')}{mark(marks.CODE)}{core}{mark(marks.END)}"
    if emphasis and (font.bold or font.italic) and sum(map(str.isalpha, core)) > 1:
        stars = "**" if font.bold else "*"
        return f"{mark(marks.OPEN + stars)}{text}{mark(marks.CLOSE + stars)}"
    return text


def _without_start(spans: list[Span], count: int) -> list[Span]:
    rest = []
    for span in spans:
        rest.append(span._replace(text=span.text[count:]))
        count = max(0, count - len(span.text))
    return rest


def _listing(lines: list[Line]) -> Iterator[str]:
    """With the indentation and the empty lines that its spacing shows."""
    steps = sorted(step for upper, lower in pairwise(lines) if (step := lower.base - upper.base) > 0.5 * lower.size)
    leading = min(steps[len(steps) // 4], 1.5 * lines[0].size) if steps else 1
    margins: dict[float, float] = {}
    for line in lines:  # columns and facing pages have margins of their own
        key = round(line.column.left)
        margins[key] = min(margins.get(key, line.left), line.left)
    for at, line in enumerate(lines):
        if at and line.column == lines[at - 1].column and line.base - lines[at - 1].base > 1.6 * leading:
            yield ""
        yield " " * min(round((line.left - margins[round(line.column.left)]) / line.pitch), 200) + line.code
