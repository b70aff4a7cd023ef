"""Which lines are headings: those that the outline names, that are tagged so, or that look so."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from crawlmgr.engine.content.pdf.layout import LEADER, Font
from crawlmgr.engine.content.pdf.lines import Line, Sheet, Span
from crawlmgr.engine.content.pdf.paragraphs import Block, Kind, Typography
from crawlmgr.engine.content.pdf.structure import Bookmark
from crawlmgr.engine.content.pdf.tables.cells import BULLETS, CAPTION

GOES_ON = -1  # as a line's level: it is the rest of the heading above
DEEPEST = 6
_LONGEST = 160  # characters
_NUMBERING = re.compile(r"(?:(\d{1,2}|[A-Z](?=\.\d))((?:\.\d{1,2})*)\.?|[IVX]{1,5}\.) +(?=\D)")
_PREFIX = re.compile(r"(?:[^\W\d]{3,12} )?(?:[\dA-Z]{1,3}|[IVXL]+)(?:[.-]\d+)*\W* ?")  # "2.1", "Appendix B"
_LABEL = re.compile(r"[^\W\d]{3,12} (\d{1,3}|[A-Z]|[IVXL]+)\.?|\d{1,2}")  # "Chapter 2", above its title
_ENTRY = re.compile(r"(\. ?){2,}\w+$|(\. ?){4}")  # in a list of contents

Look = tuple[int, bool, bool]


def mark_bookmarked(sheets: list[Sheet], bookmarks: list[Bookmark]) -> None:
    """An outline outranks tags, which word processors set by style names that authors misuse."""
    by_page: defaultdict[int, list[Bookmark]] = defaultdict(list)
    for bookmark in bookmarks:
        by_page[bookmark.page].append(bookmark)
    taken: set[int] = set()
    for page, own in sorted(by_page.items()):
        # A place at the very end of a page stands for the top of the next.
        lines = [line for sheet in sheets[page : page + 2] for line in sheet.lines if not line.table]
        keys = [_key(line.text) for line in lines]
        for bookmark in own:
            found = [match for match in _matches(lines, keys, bookmark) if id(match[0]) not in taken]
            if best := min(found, key=lambda match: _doubt(match[0], bookmark), default=None):
                taken.update(map(id, best))
                for line in best:
                    line.level = GOES_ON
                best[0].level = bookmark.level


def _key(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold())) or text.strip()


def _matches(lines: list[Line], keys: list[str], bookmark: Bookmark) -> Iterator[list[Line]]:
    """Lines that say the title and no more, but for a number that only one of the two has."""
    title = bookmark.title.strip()
    wanted = {
        _key(title),
        _key(title[number.end() :]) if (number := _PREFIX.match(title)) and number[0].endswith(" ") else "",
    } - {""}
    for start, line in enumerate(lines):
        number = _PREFIX.match(line.text)
        for said in {keys[start], _key(line.text[number.end() :]) if number else keys[start]} - {""}:
            end = start + 1
            while (
                said not in wanted and end < min(len(lines), start + 4) and any(key.startswith(said) for key in wanted)
            ):
                said, end = said + keys[end], end + 1
            if said in wanted and not LEADER.search(lines[end - 1].text):
                has_label = start and _is_label(lines[start - 1], line)
                yield lines[start - bool(has_label) : end]


def _is_label(upper: Line, lower: Line) -> bool:
    is_near = upper.page == lower.page and 0 < lower.base - upper.base < 4 * lower.size
    return (
        is_near
        and upper.size > 0.6 * lower.size
        and bool(_LABEL.fullmatch(upper.text))
        and upper.font.bold == lower.font.bold
    )


def _doubt(line: Line, bookmark: Bookmark) -> float:
    distance = abs(line.base - bookmark.y) if bookmark.y is not None else 0
    return 2000 * (line.page - 1 - bookmark.page) + distance - 20 * line.size - 40 * line.font.bold


def mark_by_look(blocks: list[Block], usual: Typography) -> None:
    """A file that names its headings may still leave out the title, and the lower levels."""
    named = [block for block in blocks if block.level]
    known = Counter((_look(block.lines[-1]), block.level) for block in named)
    levels = {look: level for (look, level), _ in reversed(known.most_common())}
    found = [
        block
        for at, block in enumerate(blocks)
        if _could_be_heading(block)
        and _stands_out(block, usual, strictly=len(named) > 2)
        and _heads_text(block, blocks[at + 1 : at + 4], usual)
    ]
    found = _without_front_matter(found, blocks)
    for look in sorted({_look(block.lines[0]) for block in found} - levels.keys(), reverse=True):
        levels[look] = max((level for other, level in levels.items() if other > look), default=0) + 1
    tops = [levels[_look(block.lines[0])] for block in found if _depth(block) == 1]
    top = Counter(tops).most_common(1)[0][0] if tops and not named else 0
    for block in found:
        level = top + depth - 1 if top and (depth := _depth(block)) > 1 else levels[_look(block.lines[0])]
        block.kind, block.level = Kind.HEADING, level
    above: list[int] = []
    for block in blocks:  # a look that is rare must not leave a gap between the levels elsewhere
        if block.level:
            above = [*(level for level in above if level < block.level), block.level]
            block.level = min(len(above), DEEPEST)


def _look(line: Line) -> Look:
    return round(line.size), line.font.bold, not line.font.italic


def _depth(block: Block) -> int:
    number = _NUMBERING.match(block.lines[0].text)
    return 1 + (number[2] or "").count(".") if number else 0


def _could_be_heading(block: Block) -> bool:
    if block.kind not in (Kind.PARAGRAPH, Kind.ITEM) or len(block.lines) > 3 or len(text := block.text) > _LONGEST:
        return False
    if any(line.fragment for line in block.lines) or _ENTRY.search(text) or CAPTION.match(text) or text[0] in BULLETS:
        return False
    letters = sum(map(str.isalpha, text))
    return letters > max(1, 0.4 * len(text)) and not text.endswith((",", ";"))


def _stands_out(block: Block, usual: Typography, *, strictly: bool) -> bool:
    line, text = block.lines[0], block.text
    if line.size > 1.12 * usual.size:
        return line.font.bold or not (text.endswith(".") and len(text) > 60)
    if line.size < 0.85 * usual.size or text[0].islower():
        return False
    if _depth(block) > 1 and line.spans[0].font.bold and all(_may_be_bold(one.spans[-1]) for one in block.lines):
        return True
    if strictly or len(block.lines) > 2:
        return False
    if all(one.font.bold for one in block.lines) and not usual.bold:
        return not text.endswith((".", ":")) or bool(_depth(block))
    is_set_apart = line.font.italic or text.isupper()
    return is_set_apart and _depth(block) > 0 and len(block.lines) == 1 and not text.endswith(".")


def _heads_text(block: Block, following: list[Block], usual: Typography) -> bool:
    """The large labels of a figure are followed only by more labels, and a chapter's number by its heading."""
    if following and following[0].level and " " not in block.text and following[0].lines[0].size >= block.lines[0].size:
        return False
    return any(
        other.kind in (Kind.TABLE, Kind.CODE, Kind.HEADING, Kind.ITEM)
        or (len(other.text) > 40 and other.lines[0].size < block.lines[0].size + 0.5)
        for other in following
    ) or (block.lines[0].page == 1 and block.lines[0].size > 1.4 * usual.size)


def _without_front_matter(found: list[Block], blocks: list[Block]) -> list[Block]:
    """Between a title and the first paragraph, authors and dates are set large too."""
    page = [block for block in blocks[:40] if block.lines[0].page == blocks[0].lines[0].page]
    front = list(takewhile(lambda block: len(block.text) < 120 and block.kind not in (Kind.TABLE, Kind.ITEM), page))
    if len(front) < len(page):  # it is no cover, and the last of them may head that paragraph
        front = front[:-1]
    if len(front) == len(blocks):
        return found
    own = {id(block) for block in front if not _depth(block)}
    title = max((block for block in found if id(block) in own), key=lambda block: block.lines[0].size, default=None)
    return [block for block in found if block is title or id(block) not in own]


def set_apart(blocks: list[Block]) -> Iterator[Block]:
    """A numbered heading in bold may share its line with the paragraph that it heads."""
    for block in blocks:
        first = block.lines[0]
        if block.kind == Kind.PARAGRAPH and first.spans[0].font.bold and _depth(block) > 1:
            for at, line in enumerate(block.lines[:3]):
                bold = list(takewhile(_may_be_bold, line.spans))
                if bold and len(bold) < len(line.spans) and bold[-1].text.endswith((".", "?", ":")):
                    yield Block(Kind.PARAGRAPH, [*block.lines[:at], _with(line, bold, bold=True)])
                    block.lines = [_with(line, line.spans[len(bold) :], bold=False), *block.lines[at + 1 :]]
                if len(bold) < len(line.spans):
                    break
        yield block


def _may_be_bold(span: Span) -> bool:
    return span.font.bold or span.font.monospace


def _with(line: Line, spans: list[Span], *, bold: bool) -> Line:
    return replace(line, spans=spans, text="".join(span.text for span in spans).strip(), font=Font(bold))
