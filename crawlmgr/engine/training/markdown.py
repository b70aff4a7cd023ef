"""Reading the Markdown of a record: its blocks, and its text without the marks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_LINE_MARKS = re.compile(r"^(?:\s*>)*\s*(?:: )?")
_TABLE_RULE = re.compile(r"[|:\- ]*-{3}[|:\- ]*")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
# Every span has a bound, so that a line of unclosed marks costs linear time.
_INLINE = re.compile(
    r"\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|(?P<ticks>`{1,5})(?P<code>[^`].{0,500}?)(?P=ticks)"
    r"|!\[[^\[\]]{0,500}\]\([^\s)]{0,2100}\)"
    r"|\[(?P<label>(?:[^\[\]]|!\[[^\[\]]{0,500}\]){0,500})\]\([^\s)]{0,2100}\)"
    r"|(?P<stars>\*{1,3})(?P<stressed>[^\s*](?:.{0,1000}?[^\s\\])??)(?P=stars)"
)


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
    lines: list[str] = []
    for block in blocks(markdown):
        if block.level:
            lines += ["", block.title]
        elif block.fence:
            lines += [line for line in block.text.split("\n")[1:] if not line.strip().startswith(block.fence)]
        else:
            lines += filter(None, map(_plain_line, block.text.split("\n")))
    return "\n".join(lines).strip()


def _plain_line(line: str) -> str:
    line = _LINE_MARKS.sub("", line)
    if not line.strip("|:- ") and _TABLE_RULE.match(line):
        return ""
    if line.startswith("|"):
        line = " ".join(filter(None, map(str.strip, _CELL_BORDER.split(line))))
    return _without_inline_marks(line)


def _without_inline_marks(text: str) -> str:
    return _INLINE.sub(_content, text)


def _content(mark: re.Match[str]) -> str:
    return mark["escaped"] or mark["code"] or _without_inline_marks(mark["label"] or mark["stressed"] or "")
