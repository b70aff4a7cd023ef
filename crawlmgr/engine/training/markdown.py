"""Reading the Markdown of a record: its blocks, and its text without the marks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_LINE_MARKS = re.compile(r"^(?:\s*>)*\s*(?:: )?")
_TABLE_RULE = re.compile(r"[|:\- ]*-{3}[|:\- ]*")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
# Every span has a bound, so that a line of unclosed marks costs linear time.
_INLINE = re.compile(  # each branch begins with a fixed character, so that the search skips to those
    r"\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|`(?P<ticks>`{0,4})(?P<code>[^`].{0,500}?)`(?P=ticks)"
    r"|!\[[^\[\]]{0,500}\]\([^\s)]{0,2100}\)"
    r"|\[(?P<label>(?:[^\[\]]|!\[[^\[\]]{0,500}\]){0,500})\]\([^\s)]{0,2100}\)"
    r"|\*(?P<stars>\*{0,2})(?P<stressed>[^\s*](?:.{0,1000}?[^\s\\])??)\*(?P=stars)"
)


class Kind(Enum):
    HEADING = auto()
    PROSE = auto()
    CODE = auto()
    TABLE = auto()


Line = tuple[Kind, str, str]  # without its marks, and with them


@dataclass(frozen=True)
class Block:
    text: str
    level: int = 0  # of a heading
    fence: str = ""  # of a listing
    line: int = 0  # on which it begins, from 1

    @property
    def title(self) -> str:
        return _without_inline_marks(self.text[self.level :].strip())


def blocks(markdown: str) -> Iterator[Block]:
    """Headings, listings and what lies between blank lines. A `#` inside a listing is no heading."""
    lines: list[str] = []
    fence = ""
    number = 0
    for number, line in enumerate(markdown.split("\n"), 1):
        if fence:
            lines.append(line)
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                yield Block("\n".join(lines), 0, fence, number + 1 - len(lines))
                lines, fence = [], ""
            continue
        opening, heading = _FENCE.match(line), _HEADING.match(line)
        if lines and (opening or heading or not line.strip()):
            yield Block("\n".join(lines), 0, "", number - len(lines))
            lines = []
        if heading:
            yield Block(line, len(heading[1]), "", number)
        elif line.strip():
            lines.append(line)
            fence = opening[1] if opening else ""
    if lines:
        yield Block("\n".join(lines), 0, fence, number + 1 - len(lines))


def plain_text(markdown: str) -> str:
    """A line for each paragraph, as in the text that FineWeb's thresholds were set on, and a gap before a heading."""
    return joined(plain_lines(markdown))


def joined(lines: list[Line]) -> str:
    return "\n".join([f"\n{plain}" if kind is Kind.HEADING else plain for kind, plain, _ in lines]).strip()


def plain_lines(markdown: str) -> list[Line]:
    """It reads as `blocks` does, in one pass that most lines leave at once."""
    found: list[Line] = []
    fence, prose, code = "", Kind.PROSE, Kind.CODE
    for line in markdown.split("\n"):
        if fence:
            if fence not in line or not line.strip().startswith(fence):
                found.append((code, line, line))
            elif not line.strip().strip(fence[0]):
                fence = ""
        elif line[:1].isalnum():
            found.append((prose, _without_inline_marks(line), line))
        elif not line or line.isspace():
            continue
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif heading := _HEADING.match(line):
            found.append((Kind.HEADING, _without_inline_marks(heading[2].strip()), line))
        elif plain := _plain_line(line):
            found.append((Kind.TABLE if line.lstrip().startswith("|") else prose, plain, line))
    return found


def marked_characters(line: str) -> tuple[int, int]:
    """How many of a line's characters are code, and how many are the labels of links."""
    marks = list(_INLINE.finditer(line)) if "`" in line or "](" in line else ()
    return sum(len(mark["code"] or "") for mark in marks), sum(len(mark["label"] or "") for mark in marks)


def _plain_line(line: str) -> str:
    line = line[marks.end() :] if (marks := _LINE_MARKS.match(line)) else line
    if not line.strip("|:- ") and _TABLE_RULE.match(line):
        return ""
    if line.startswith("|"):
        line = " ".join(filter(None, map(str.strip, _CELL_BORDER.split(line) if "\\|" in line else line.split("|"))))
    return _without_inline_marks(line)


def _without_inline_marks(text: str) -> str:
    return _INLINE.sub(_content, text) if "`" in text or "*" in text or "\\" in text or "](" in text else text


def _content(mark: re.Match[str]) -> str:
    return mark["escaped"] or mark["code"] or _without_inline_marks(mark["label"] or mark["stressed"] or "")
