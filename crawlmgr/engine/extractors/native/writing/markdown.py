"""Blocks as Markdown, inside the lists, quotes and definitions that hold them."""

from collections.abc import Iterable
from itertools import takewhile

from crawlmgr.engine.extractors.native.outline import Block, Box, Kind, Outline, holds_footnotes
from crawlmgr.engine.extractors.native.writing.inline import backticks_around, escape_line_start, inline
from crawlmgr.engine.extractors.native.writing.tables import pipe_table

MAX_NESTING = 10  # every level lengthens every line inside it

_AT_MARGIN = (Kind.CODE, Kind.HEADING)

Nest = tuple[int, ...]  # the list items and quotes around a box, outermost first


def write(outline: Outline, blocks: Iterable[Block], anchors: dict[int, str] | None = None) -> str:
    """Markdown for some or all of the outline's blocks, given in document order.

    `anchors` gets each heading's id, by the number of its line.
    """
    return _Writer(outline).write(blocks, {} if anchors is None else anchors)


class _Writer:
    def __init__(self, outline: Outline) -> None:
        self.boxes = outline.boxes
        self.nests: list[Nest] = []
        self.numbers: dict[int, int] = {}  # of the items of ordered lists
        self.indents: dict[int, str] = {}  # of the items and quotes that have had their first line
        self.interrupted: set[int] = set()  # the items in which something stood at the margin
        counts: dict[int, int] = {}
        for index, box in enumerate(self.boxes):
            nest = self.nests[box.parent] if index else ()
            if box.tag in ("li", "blockquote") and len(nest) < MAX_NESTING:
                nest = (*nest, index)
                if box.tag == "li" and (parent := self.boxes[box.parent]).tag == "ol":
                    following = counts[box.parent] + 1 if box.parent in counts else _number(parent, "start", 1)
                    self.numbers[index] = counts[box.parent] = _number(box, "value", following)
            self.nests.append(nest)

    def write(self, blocks: Iterable[Block], anchors: dict[int, str]) -> str:
        out: list[str] = []
        line, counted = 1, 0
        previous: Block | None = None
        for block in blocks:
            if not (text := _block_text(block)):
                continue
            # A listing stays at the margin, where its indentation is exactly the author's.
            nest = () if block.kind in _AT_MARGIN else self.nests[block.box]
            if (
                nest and self.interrupted
            ):  # and so does the rest of its item, which would otherwise get its number a second time
                nest = tuple(index for index in nest if index not in self.interrupted)
            elif not nest and (items := self.nests[block.box]):
                has_begun = items[-1] in self.indents or items[-1] in self.interrupted
                if block.kind == Kind.CODE and items[-1] in self.numbers and not has_begun:
                    text = f"{self.numbers[items[-1]]}.\n\n{text}"
                self.interrupted.update(item for item in items if self.boxes[item].tag == "li")
            if previous and self._defines(previous, block):
                out.append("\n")
                text = f": {text}"
            elif previous:
                out.append(self._gap(previous, nest) if nest else "\n\n")
            if not nest:
                self.indents.clear()
            if block.anchor:
                line, counted = line + "".join(out[counted:]).count("\n"), len(out)
                anchors[line] = block.anchor
            out.append(self._nested(text, nest) if nest else text)
            previous = block
        return "".join(out)

    def _defines(self, term: Block, block: Block) -> bool:
        """Whether `block` opens the definition of the term just written."""
        if self.boxes[term.box].tag != "dt" or term.kind != Kind.PARAGRAPH or block.kind != Kind.PARAGRAPH:
            return False
        box = self.boxes[block.box]
        return "dd" in (box.tag, self.boxes[box.parent].tag)

    def _gap(self, previous: Block, nest: Nest) -> str:
        shared = list(takewhile(self.indents.__contains__, nest))
        prefix = "".join(map(self.indents.__getitem__, shared))
        before = self.nests[previous.box] if self.indents else ()
        if len(shared) < len(nest) and before and previous.kind == Kind.PARAGRAPH:
            item, last = self.boxes[nest[len(shared)]], self.boxes[before[min(len(shared), len(before) - 1)]]
            is_sublist = len(shared) == len(before) and self.numbers.get(nest[len(shared)], 1) == 1
            if item.tag == last.tag == "li" and (is_sublist or item.parent == last.parent):
                return "\n"
        return f"\n{prefix.rstrip()}\n"

    def _nested(self, text: str, nest: Nest) -> str:
        first = ""
        for index in nest:
            if index in self.indents:
                first += self.indents[index]
            elif self.boxes[index].tag == "blockquote":
                first += self.indents.setdefault(index, "> ")
            else:
                marker = self._numbered(index) if index in self.numbers else "- "
                first += marker
                self.indents[index] = "    " if marker[0] == "[" else " " * len(marker)
        if "\n" in text:
            text = text.replace("\n", "\n" + "".join(self.indents[index] for index in nest))
        return first + text

    def _numbered(self, item: int) -> str:
        holder = self.boxes[self.boxes[item].parent]
        is_note = holds_footnotes(holder) or holds_footnotes(self.boxes[holder.parent])
        return f"[^{self.numbers[item]}]: " if is_note else f"{self.numbers[item]}. "


def _block_text(block: Block) -> str:
    if block.kind == Kind.CODE:
        fence = backticks_around(block.text, 3)
        return f"{fence}{block.language}\n{block.text}\n{fence}"
    if block.rows:
        return pipe_table(block.rows)
    text = inline(block.text)
    if not text:
        return ""
    if block.kind == Kind.HEADING:
        if text.count("**") == 2 and text.startswith("**") and text.endswith("**"):
            text = text[2:-2]
        return f"{'#' * block.level} " + text.replace("\n", " ")
    return "\n".join(map(escape_line_start, text.split("\n"))) if "\n" in text else escape_line_start(text)


def _number(box: Box, attribute: str, default: int) -> int:
    value = box.attributes.get(attribute) or ""
    return int(value) if value.isdecimal() and len(value) < 9 else default
