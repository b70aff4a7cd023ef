"""Boxes that stand or fall with the text round them, whatever the model makes of their own words."""

import re
from functools import lru_cache
from itertools import accumulate

from crawlmgr.engine.extractors.native.choosing.names import name_of, part_bits, parts_of
from crawlmgr.engine.extractors.native.choosing.rules import Mask
from crawlmgr.engine.extractors.native.outline import FENCE, Box, Kind, Outline, holds_footnotes
from crawlmgr.engine.extractors.native.outlining.elements import is_hidden
from crawlmgr.engine.extractors.native.outlining.tabs import PANEL

LONGEST_NOTICE = 400  # characters; what is hidden and longer is left to the model

_OTHERS_WORDS = part_bits("comment related review promotion form")
_CALLOUT = re.compile(
    r"admonition|callout|(?<![a-z])(?:note|tip|warning|caution|important|danger)(?![a-z])", re.IGNORECASE
)
_FOLDED = re.compile(
    r"tab|pane|collaps|accordion|answer|faq|more|spoiler|toggle|detail|expand|fold|slide|step|solution|region|content|body",
    re.IGNORECASE,
)


def mend(outline: Outline, keep: Mask, *, is_article: bool = False, is_product: bool = False) -> Mask:
    """Adds the other tabs, notes and footnotes of what is kept, and takes hidden notices away.

    A product's tabs are left to the model, as most hold reviews and the shop's terms.
    """
    kept, mended = [0, *accumulate(keep.tolist())], keep.copy()
    for box in outline.boxes:
        if not ((attributes := box.attributes) or box.tag == "aside") or box.start == box.end:
            continue
        if PANEL in attributes:
            mended[box.start] |= kept[box.end] > kept[box.start]  # its label
            is_amid_text = kept[box.start] and kept[-1] > kept[outline.boxes[box.parent].end]
            if not is_product and (is_amid_text or _has_kept_tab(outline, box, kept)) and _is_own_prose(outline, box):
                mended[box.start : box.end] = True
        elif is_hidden(attributes):
            if kept[box.end] > kept[box.start] and _is_notice(outline, box):
                mended[box.start : box.end] = False
        elif kept[box.end] - kept[box.start] < box.end - box.start and kept[box.start]:
            if holds_footnotes(box):
                mended[box.start : box.end] |= any("[^" in block.text for block in outline.blocks[: box.start])
            elif is_callout(box) and keep[box.start - 1] and kept[-1] > kept[box.end]:
                mended[box.start : box.end] |= _is_prose(outline, box)
            elif not is_article and _is_side_note(outline, box, keep):
                mended[box.start : box.end] = True
    for at, block in enumerate(outline.blocks):
        if block.language and at and outline.blocks[at - 1].plain.lower() == block.language:  # the listing's own label
            mended[at - 1] &= bool(outline.blocks[at - 1].level) or outline.blocks[at - 1].text.startswith(FENCE)
    return mended if mended.any() else keep


def without_masthead(outline: Outline, keep: Mask, title: str) -> Mask:
    """A heading above the page's own that only names the site, or repeats the page's for narrow screens."""
    if len(first_two := keep.nonzero()[0][:2]) == 2:
        upper, lower = (outline.blocks[at] for at in first_two)
        names_site = title.startswith(lower.plain) and title.endswith(f" {upper.plain}")
        if upper.level and lower.level and (names_site or (lower.level < upper.level and upper.plain in lower.plain)):
            keep[first_two[0]] = False
    return keep


def with_title(outline: Outline, keep: Mask, title: str) -> Mask:
    """Some generators put a page's title in a plain box above its content. It becomes a heading."""
    first = int(keep.argmax())
    for at in range(first, max(first - 4, -1), -1):
        block = outline.blocks[at]
        is_named = block.level or "title" in (outline.boxes[block.box].attributes.get("class") or "")
        if block.level == 1 or (
            is_named
            and not block.linked
            and len(block.plain) > 3
            and title.endswith(block.plain)
            and block.kind <= Kind.HEADING
        ):
            block.kind, block.level = Kind.HEADING, block.level or 1
            keep[at:first] = True
            break
    return keep


def is_callout(box: Box) -> bool:
    """A note, tip or warning."""
    return box.attributes.get("role") in ("note", "doc-tip", "doc-notice") or _names_callout(
        box.attributes.get("class")
    )


@lru_cache(maxsize=4096)
def _names_callout(classes: str | None) -> bool:
    return bool(classes and _CALLOUT.search(classes))


def _has_kept_tab(outline: Outline, panel: Box, kept: list[int]) -> bool:
    around = outline.boxes[panel.parent]
    return 3 * (kept[around.end] - kept[around.start]) >= min(around.end - around.start, 3 * (panel.end - panel.start))


def _is_own_prose(outline: Outline, box: Box) -> bool:
    return not parts_of(name_of(box)) & _OTHERS_WORDS and _is_prose(outline, box)


def _is_side_note(outline: Outline, box: Box, keep: Mask) -> bool:
    """A book's sidebar stands among the paragraphs of a section. A site's stands beside the box that holds them."""
    if not (box.tag == "aside" or "sidebar" in (box.attributes.get("class") or "")) or not _is_prose(outline, box):
        return False
    section = outline.boxes[box.parent]
    if section.tag in ("li", "dd") and section.start < box.start:
        return bool(keep[box.start - 1])
    if not (outline.blocks[section.start].level and keep[section.start]):
        return False
    holder = outline.blocks[section.start].box
    while holder != box.parent and outline.boxes[holder].parent != box.parent:
        holder = outline.boxes[holder].parent
    return outline.boxes[holder].end - section.start <= 2 or holder == box.parent


def _is_prose(outline: Outline, box: Box) -> bool:
    blocks = outline.blocks[box.start : box.end]
    return 2 * sum(block.linked for block in blocks) < sum(len(block.plain) for block in blocks)


def _is_notice(outline: Outline, box: Box) -> bool:
    """Short and plain, with nothing that would unfold it."""
    blocks, get = outline.blocks[box.start : box.end], box.attributes.get
    if len(blocks) > 4 or sum(len(block.plain) for block in blocks) > LONGEST_NOTICE:
        return False
    if any(block.kind >= Kind.CODE for block in blocks) or get("hidden") == "until-found" or get("aria-labelledby"):
        return False
    above = outline.boxes[box.parent].attributes
    if "x-show" in box.attributes or _FOLDED.search(f"{get('class')} {get('id')} {get('role')}"):
        return False
    if re.search(r"accordion|faq|collaps|tabs|spoiler", above.get("class") or "", re.IGNORECASE):
        return False
    before = outline.blocks[box.start - 1] if box.start else None
    opener = outline.boxes[before.box] if before else None
    return not (
        before and opener and (before.plain.endswith("?") or opener.tag in ("button", "dt", "summary", "label"))
    )
