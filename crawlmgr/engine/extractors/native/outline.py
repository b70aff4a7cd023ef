"""A page reduced to blocks of text and the boxes around them: what reading yields, and choosing and writing use."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import accumulate

# Inline formatting travels inside a block's text as marks between two NULs, which an HTML parser never yields.
# Splitting on FENCE therefore gives crawled text at even places and marks at odd ones.
FENCE = "\0"
LINE_BREAK = "/"
LITERAL = "="  # what follows, up to the next mark, is written without escapes
CODE = "`"  # what follows, up to the next mark, is inline code
END = "."
OPEN, CLOSE = "(", ")"  # followed by the Markdown that opens or closes an emphasis, struck text or a link
IMAGE = "!"  # followed by the target, a space and the alternative text


def mark(payload: str) -> str:
    return f"{FENCE}{payload}{FENCE}"


class Kind(IntEnum):
    PARAGRAPH = 0
    HEADING = 1
    CODE = 2
    TABLE = 3


_CODE_MARK, _CODE_KIND = mark(CODE), Kind.CODE


@dataclass(slots=True)
class Block:
    box: int
    text: str  # with marks, except in code
    plain: str  # empty when the block holds only images
    linked: int = 0  # characters inside links
    kind: Kind = Kind.PARAGRAPH
    level: int = 0  # of a heading
    language: str = ""  # of code
    rows: "list[list[Cell]] | None" = None  # of a table
    anchor: str = ""  # of a heading

    @property
    def has_code(self) -> bool:
        return _CODE_MARK in self.text or self.kind == _CODE_KIND


@dataclass(slots=True)
class Cell:
    blocks: list[Block]
    is_header: bool
    columns: int
    rows: int


@dataclass(slots=True)
class Box:
    """A block-level element. It holds `blocks[start:end]`, those of its descendants included."""

    parent: int
    tag: str
    attributes: dict[str, str | None]
    start: int
    end: int = 0


def holds_footnotes(box: Box) -> bool:
    get = box.attributes.get
    if not box.attributes:
        return False
    return get("role") in ("doc-endnotes", "doc-footnote") or "footnote" in f"{get('class')} {get('id')}".lower()


@dataclass
class Outline:
    """Both lists are in document order. Box 0 holds everything and is its own parent."""

    blocks: list[Block] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=lambda: [Box(0, "", {}, 0)])

    def without_images(self) -> "Outline":
        """The outline as it would be had no image been read, so that asking for images changes no choice of text."""
        if all(block.plain for block in self.blocks):
            return self
        before = [0, *accumulate(bool(block.plain) for block in self.blocks)]
        boxes = [replace(box, start=before[box.start], end=before[box.end]) for box in self.boxes]
        return Outline([block for block in self.blocks if block.plain], boxes)
