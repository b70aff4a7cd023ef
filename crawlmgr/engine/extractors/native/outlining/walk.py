"""One pass over HTML nodes that gathers their text into an outline. It keeps its own stack, so depth is no danger."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from selectolax.lexbor import LexborNode

from crawlmgr.engine.extractors.native import outline as marks
from crawlmgr.engine.extractors.native.outline import FENCE, Block, Box, Kind, Outline, mark
from crawlmgr.engine.extractors.native.outlining import code, elements, grids, signs
from crawlmgr.engine.extractors.native.outlining.elements import HEADING_LEVELS, ROLES, is_decoration, is_hidden
from crawlmgr.engine.extractors.native.outlining.maths import formula
from crawlmgr.engine.extractors.native.outlining.menus import Menus
from crawlmgr.engine.extractors.native.outlining.tables import SPOKEN, data_table

Attributes = dict[str, str | None]
Resolver = Callable[[str], str]  # from a reference to an absolute URL, or to "" for one that is of no use
Closer = Callable[[], None]
Entry = Callable[[LexborNode, str, Attributes], Closer | None]

LONGEST_HEADING = 300
_BREAK = f" {mark(marks.LINE_BREAK)}"
_CODE, _END = mark(marks.CODE), mark(marks.END)
_PERMALINK_SIGNS = frozenset({"¶", "#", "§", "🔗", "\u200b", " #", " ¶"})
_CONTROL_LABEL = re.compile(
    r"\s*(?:cop(?:y|ied)(?: \w+){0,3}|(?:expand|collapse) (?:description|all))!?\s*", re.IGNORECASE
)
_SOURCE_LABELS = frozenset({"Source", "source", "[src]", "[source]"})
_EMPHASES = {"b": "**", "strong": "**", "i": "*", "em": "*", "del": "~~", "s": "~~", "strike": "~~"}
_BACKLINKS = frozenset({"↩", "↩︎", "↩\ufe0f", "↑", "^"})
_ANCHOR_LEVELS = 6  # boxes round a heading that may hold its id
_GRID = frozenset({"td", "th", "tr", "tbody", "thead"})  # kept even when empty, as they hold other cells in place


def read(
    nodes: Iterable[LexborNode],
    links: Resolver | None = None,
    images: Resolver | None = None,
    menus: Menus | None = None,
) -> Outline:
    """The outline of any nodes. Link targets and images are read only where a resolver is given; `menus` never."""
    return _Walk(links, images, menus).run(nodes)


def _nothing() -> None:
    pass


@lru_cache(maxsize=4096)
def _may_be_special(names: str) -> bool:
    return code.may_hold_code(names) or grids.may_be_grid(names)


def _first_character(node: LexborNode) -> str:
    for _ in range(4):
        node = node.first_child or node
    return (node.text_content or "")[:1]


class _Walk:
    """Each `_enter_…` method returns what to call after the element's children, or None to pass over them."""

    def __init__(self, links: Resolver | None, images: Resolver | None, menus: Menus | None) -> None:
        self.links, self.images, self.menus = links, images, menus
        self.outline = Outline()
        self.blocks, self.boxes = self.outline.blocks, self.outline.boxes
        self.box = 0
        self.last_table = 0
        self.parts: list[str] = []  # of the block being read
        self.linked = 0
        self.link_start: int | None = None  # in `parts`, while a link is open
        self.link_end = ""
        self.emphases: list[str] = []
        self.in_loose_code = self.in_grid = False
        self.entries: dict[str | None, Entry | None] = {}
        self.nodes: list[LexborNode] = []  # of the open boxes

    def run(self, nodes: Iterable[LexborNode]) -> Outline:
        enter: dict[int, Entry | None] = {
            elements.INLINE: self._enter_inline,
            elements.LINK: self._enter_link,
            elements.EMPHASIS: self._enter_emphasis,
            elements.BOX: self._enter_box,
            elements.PRE: self._enter_listing,
            elements.INLINE_CODE: self._enter_code,
            elements.BREAK: self._enter_break,
            elements.IMAGE: self._enter_image,
            elements.MATHS: self._enter_maths,
            elements.SCRIPT: self._enter_script,
            elements.INPUT: self._enter_input,
            elements.BUTTON: self._enter_button,
        }
        self.entries = {tag: enter.get(role) for tag, role in ROLES.items()}
        for root in nodes:
            self._visit(root)
        self._end_block()
        self.boxes[0].end = len(self.blocks)
        return self.outline

    def _visit(self, root: LexborNode) -> None:
        parts, entries, enter_custom = self.parts, self.entries, self._enter_custom
        stack: list[tuple[LexborNode, Closer]] = []
        node: LexborNode | None = root
        while True:
            if node is None:
                node, close = stack.pop()
                close()
            elif (text := node.text_content) is not None:
                if parts or not text.isspace():
                    parts.append(text)
            elif (entry := entries.get(tag := node.tag, enter_custom)) and tag:
                attributes = node.attributes
                classes = attributes.get("class")
                if not (classes and is_decoration(classes)) and (closer := entry(node, tag, attributes)):
                    child = node.first_child
                    # Many elements start with text, and most of those end with it: they need no place on the stack.
                    if child is not None and (text := child.text_content) is not None:
                        if parts or not text.isspace():
                            parts.append(text)
                        child = child.next
                    if child is not None:
                        stack.append((node, closer))
                        node = child
                        continue
                    closer()
            if not stack:
                return
            node = node.next

    def _end_block(self) -> None:
        parts = self.parts
        if self.link_start is not None:  # a link around several blocks is a link in each
            self._count_link()
            parts.append(self.link_end)
        if text := " ".join("".join(parts).split()):
            if "\xad" in text:  # a soft hyphen shows only where a line breaks
                text = text.replace("\xad", "")
            plain = text
            if FENCE in text:
                plain = "".join(text.split(FENCE)[::2]).strip()
                if "  " in plain:
                    plain = " ".join(plain.split())
            if plain.strip("\u200b\ufeff") or FENCE + marks.IMAGE in text:
                self.blocks.append(Block(self.box, text, plain, self.linked))
        parts.clear()
        self.linked = 0
        if self.link_start is not None:
            self._start_link()

    def _enter_box(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        if self.parts:
            self._end_block()
        if attributes or tag in ("nav", "footer"):
            if self.menus and self.menus.includes(node, tag, attributes):
                return None
            names = attributes.get("class")
            if "style" in attributes:
                names = f"{names} {attributes['style']}"
            if names and tag != "pre" and _may_be_special(names) and self._read_special(node, tag, attributes, names):
                return None
            if "role" in attributes and tag not in _GRID:
                tag = grids.TAG_FOR_ROLE.get(attributes["role"] or "", tag)
        self.nodes.append(node)
        self.boxes.append(Box(self.box, tag, attributes, len(self.blocks)))
        self.box = len(self.boxes) - 1
        if tag == "table":
            self.last_table = self.box
        return self._leave_box

    def _read_special(self, node: LexborNode, tag: str, attributes: Attributes, names: str) -> bool:
        """Whether the box was a listing or a table in all but its tag."""
        if code.may_hold_code(names) and code.is_listing(node, names):
            self._enter_listing(node, tag, attributes)
        elif tag == "div" and grids.may_be_grid(names) and not self.in_grid and (rows := grids.rows_of(node)):
            self._read_grid(node, rows)
        else:
            return False
        return True

    def _leave_box(self) -> None:
        if self.parts:
            self._end_block()
        index = self.box
        box, node = self.boxes[index], self.nodes.pop()
        if box.start == len(self.blocks):
            if box.tag not in _GRID:
                del self.boxes[index:]
            elif box.tag in ("td", "th") and node.first_child is not None and (words := signs.spoken(node)):
                box.attributes[SPOKEN] = words
        elif box.tag in HEADING_LEVELS:
            self._join_heading(box, node)
        elif index == self.last_table and box.tag == "table" and (table := data_table(self.outline, index)):
            captions = [inner for inner in self.boxes[index:] if inner.tag == "caption"]
            above = [block for caption in captions for block in self.blocks[caption.start : caption.end]]
            self._replace_content(box, [*above, table])
        box.end = len(self.blocks)
        self.box = box.parent

    def _read_grid(self, node: LexborNode, rows: list[list[LexborNode]]) -> None:
        self.in_grid = True
        self._enter_box(node, "table", {})
        for row in rows:
            self._enter_box(node, "tr", {})
            for cell in row:
                self._enter_box(cell, "th" if row is rows[0] else "td", {})
                for child in cell.iter(include_text=True):
                    self._visit(child)
                self._leave_box()
            self._leave_box()
        self._leave_box()
        self.in_grid = False

    def _anchor(self, box: Box, node: LexborNode) -> str:
        if found := box.attributes.get("id"):
            return found
        above = box
        for _ in range(_ANCHOR_LEVELS):
            if (above := self.boxes[above.parent]).start != box.start or above.tag in ("body", "main", ""):
                break
            if above.tag == "section" and (found := above.attributes.get("id")):
                return found
            found = found or above.attributes.get("id")
        return signs.anchor_of(node) or found or ""

    def _join_heading(self, box: Box, node: LexborNode) -> None:
        """A heading whose end tag is missing swallows what follows it, and is then no heading."""
        pieces = self.blocks[box.start : box.start + 5]
        plain = " ".join([piece.plain for piece in pieces]).strip()
        if len(pieces) < 5 and 0 < len(plain) <= LONGEST_HEADING and all(piece.kind < Kind.CODE for piece in pieces):
            text, linked = " ".join([piece.text for piece in pieces]), sum([piece.linked for piece in pieces])
            level, anchor = HEADING_LEVELS[box.tag], self._anchor(box, node)
            self._replace_content(box, [Block(self.box, text, plain, linked, Kind.HEADING, level, anchor=anchor)])

    def _replace_content(self, box: Box, blocks: list[Block]) -> None:
        for block in blocks:
            block.box = self.box
        self.blocks[box.start :] = blocks
        del self.boxes[self.box + 1 :]

    def _enter_custom(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        """Only a style sheet knows whether an unknown element is a box; one amid text is taken to be inline."""
        neighbours = (node.prev, node.next)
        if any(other is not None and (other.text_content or "").strip() for other in neighbours):
            return self._enter_inline(node, tag, attributes)
        return self._enter_box(node, tag, attributes)

    def _enter_button(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        if _CONTROL_LABEL.fullmatch(node.text()):
            return None
        return (self._enter_box if tag == "summary" else self._enter_custom)(node, tag, attributes)

    def _enter_inline(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        names = attributes.get("class")
        if len(attributes) > (names is not None):
            if (is_hidden(attributes) and "math" not in (names or "")) or attributes.get("role") == "tooltip":
                return None
            if attributes.get("data-as") == "p" or attributes.get("role") in grids.TAG_FOR_ROLE:
                return self._enter_box(node, "p", attributes)
            names = f"{names} {attributes['style']}" if "style" in attributes else names
        if self.parts:
            self._separate(node)
        return self._enter_emphasis(node, "del", attributes) if names and signs.is_struck(names) else _nothing

    def _separate(self, node: LexborNode) -> None:
        """Style sheets set touching elements apart, as in <span>Colour</span><span>Red</span>."""
        before = self.parts[-1][-1:]
        if before < "\u0800" and before != " " and (previous := node.prev) is not None and previous.is_element_node:
            after = _first_character(node)
            if before.isalnum():
                is_apart = after.isupper() or after.isdigit() or node.tag == previous.tag == "a"
            else:
                is_apart = before in ".!?" and after.isupper() and " " in self.parts[-1]
            if is_apart or (after.isalnum() and signs.stand_apart(previous, node)):
                self.parts.append(" ")

    def _enter_link(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        reference = attributes.get("href")
        if reference is None or self.link_start is not None:
            return _nothing
        if "src" in reference and node.text(deep=False) in _SOURCE_LABELS:  # as beside each item of an API's reference
            return None
        if "#" in reference and (first := node.first_child):
            if ((sign := first.text_content) in _PERMALINK_SIGNS or sign in _BACKLINKS) and not first.next:
                return None
            if (
                self.parts
                and len(attributes) > 1
                and signs.is_note_mark(attributes)
                and (note := signs.note_mark(node))
            ):
                self.parts.append(note)
                return None
        if self.parts:
            self._separate(node)
        target = self.links(reference) if self.links else ""
        self.link_end = mark(f"{marks.CLOSE}]({target})") if target else ""
        self._start_link()
        return self._leave_link

    def _start_link(self) -> None:
        if self.link_end:
            self.parts.append(mark(f"{marks.OPEN}["))
        self.link_start = len(self.parts)

    def _count_link(self) -> None:
        text = "".join(self.parts[self.link_start :])
        self.linked += len(" ".join(("".join(text.split(FENCE)[::2]) if FENCE in text else text).split()))

    def _leave_link(self) -> None:
        self._count_link()
        self.link_start = None
        if self.link_end:
            self.parts.append(self.link_end)

    def _enter_emphasis(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        stars = _EMPHASES[tag]
        if stars in self.emphases or node.first_child is None:
            return _nothing
        self.emphases.append(stars)
        self.parts.append(mark(marks.OPEN + stars))
        return self._leave_emphasis

    def _leave_emphasis(self) -> None:
        self.parts.append(mark(marks.CLOSE + self.emphases.pop()))

    def _enter_listing(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        text = code.listing_text(node)
        if text and not code.is_gutter(node, text) and (close := self._enter_box(node, "pre", attributes)):
            self.blocks.append(Block(self.box, text, text, kind=Kind.CODE, language=code.listing_language(node)))
            close()

    def _enter_code(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        if self.in_loose_code:
            return _nothing
        text = node.text()
        if len(text) > 40 or "\n" in text:
            if node.css_first("pre, p, table, li"):  # an end tag is missing, or the listing is further in
                self.in_loose_code = True
                return self._leave_loose_code
            stands_alone = not self.parts or (len(self.parts) == 1 and self.parts[0].isspace())
            ends_alone = node.next is None or not (node.next.text_content or "").strip()
            if node.css_first("br, div") or (stands_alone and ends_alone and text.strip().count("\n") > 1):
                self._enter_listing(node, tag, attributes)
                return None
        self.parts.append(_CODE + text + _END)
        return None

    def _leave_loose_code(self) -> None:
        self.in_loose_code = False

    def _enter_break(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        """Two line breaks in a row end a paragraph."""
        last = self.parts[-2:]
        if last and (last[-1] == _BREAK or (last[0] == _BREAK and last[-1].isspace())):
            self._end_block()
        else:
            self.parts.append(_BREAK)

    def _enter_image(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        if attributes.get("alt") and (text := signs.pictured(attributes)):
            self._add_literal(text)
            return
        if self.images is None or attributes.get("width") in ("0", "1"):
            return
        # A lazily loaded image has a placeholder in `src`.
        reference = attributes.get("data-src") or attributes.get("data-lazy-src") or attributes.get("src")
        if reference and (target := self.images(reference)):
            self.parts.append(mark(f"{marks.IMAGE}{target} {attributes.get('alt') or ''}"))

    def _enter_maths(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        if tex := formula(node):
            self._add_literal(tex)

    def _enter_script(self, node: LexborNode, tag: str, attributes: Attributes) -> Closer | None:
        before = "".join("".join(self.parts[-4:]).split(FENCE)[::2])
        text = (signs.raised if tag == "sup" else signs.lowered)(node, before)
        if text is None:
            return _nothing
        self.parts.append(text)
        return None

    def _enter_input(self, node: LexborNode, tag: str, attributes: Attributes) -> None:
        if not self.parts and (box := signs.task_box(node, attributes)):
            self.parts.append(box)

    def _add_literal(self, text: str) -> None:
        self.parts.append(mark(marks.LITERAL) + text + _END)
