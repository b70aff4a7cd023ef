"""From the model's chances to keeping or dropping each block, by rules that concern the document as a whole."""

import re

import numpy as np
from numpy.typing import NDArray

from crawlmgr.engine.extractors.native.choosing.claims import Claims
from crawlmgr.engine.extractors.native.choosing.layout import Floats, Layout
from crawlmgr.engine.extractors.native.choosing.names import FURNITURE, is_footnote, part_bits, parts_of
from crawlmgr.engine.extractors.native.outline import Kind

Mask = NDArray[np.bool_]

POSSIBLE = 0.15  # the chance that is enough for a heading, listing or table next to kept text
TECHNICAL = 0.05  # the share of blocks with code from which a page counts as technical
FEWEST_POSTS = 4
_STAMP = re.compile(r"\d\d?[-./]\d\d?[-./]\d{2,4}\D{1,8}\d\d?:\d\d")
_COMMENTS = part_bits("comment")
_POSTS = part_bits("comment post")
_FOREIGN = FURNITURE | part_bits("comment related social promotion form button")


def decide(layout: Layout, claims: Claims, chances: Floats) -> Mask:
    keep = chances > _threshold(layout, chances)
    if not keep.any():
        return keep
    is_technical = layout.has_code.mean() > TECHNICAL
    if claims.is_article:
        keep = _without_comments(layout, claims, keep)
    if claims.is_article and not is_technical:
        keep = _without_teasers(layout, keep)
    if (is_technical or claims.is_plain) and not _is_thread(layout, keep):
        keep = _without_gaps(layout, claims, keep)
    else:
        keep = _without_copies(layout, keep)
    before, after = np.append(False, keep[:-1]), np.append(keep[1:], False)
    belongs = ((layout.kind == Kind.HEADING) & after) | ((layout.kind >= Kind.CODE) & (before | after))
    return np.asarray(keep | (belongs & (chances > POSSIBLE)))


def _threshold(layout: Layout, chances: Floats) -> float:
    """F1 is highest when blocks are kept from a chance of about half the F1 that can be expected."""
    order = np.argsort(-chances)
    right, chosen = (chances * layout.size)[order].cumsum(), layout.size[order].cumsum()
    return max(0.53 * float((2 * right / (chosen + right[-1])).max()), POSSIBLE)


def _is_thread(layout: Layout, keep: Mask) -> bool:
    return bool(layout.size[keep & _inside(layout, _POSTS, largest=0.7)].sum() > 0.2 * layout.size[keep].sum())


def _without_comments(layout: Layout, claims: Claims, keep: Mask) -> Mask:
    """Long comments under an article look like a forum to the model."""
    rest = keep & ~_inside(layout, _COMMENTS, largest=0.95)
    if not (claims.is_product or "liveblogposting" in claims.types):
        rest &= ~_in_stamped_posts(layout)
    return rest if layout.size[rest & (layout.size > 100)].sum() > 500 else keep


def _in_stamped_posts(layout: Layout) -> Mask:
    """Whatever they are named, comments are like boxes in a row, each with a short line that gives a day and a time."""
    short = np.flatnonzero((layout.size > 12) & (layout.size < 80) & (layout.kind < Kind.CODE)).tolist()
    stamped = [index for index in short if ":" in (text := layout.texts[index]) and _STAMP.search(text)]
    if len(stamped) < FEWEST_POSTS:
        return np.zeros(layout.count, bool)
    has_one = layout.in_boxes(np.isin(layout.index, stamped).astype(float)) == 1
    posts = has_one & (layout.end - layout.start > 1) & layout.is_classed
    posts &= np.bincount(layout.style, posts)[layout.style] >= FEWEST_POSTS
    return np.asarray(layout.along_path(np.logical_or, posts)[layout.box], dtype=bool)


def _without_teasers(layout: Layout, keep: Mask) -> Mask:
    """Amid prose, a paragraph that is nearly all link advertises another page."""
    if (layout.size * layout.link_share)[keep].sum() > 0.2 * layout.size[keep].sum():
        return keep
    is_paragraph = np.array([name[0] == "p" for name in layout.names])[layout.name[layout.box]]
    return np.asarray(keep & ~(is_paragraph & (layout.link_share > 0.7) & (layout.size > 30)))


def _without_copies(layout: Layout, keep: Mask) -> Mask:
    """Some pages hold their text once for each size of screen. A few repeats are the author's own, and stay."""
    long = np.flatnonzero(keep & (layout.size > 40)).tolist()
    first = {layout.texts[index]: index for index in reversed(long)}
    copies = [index for index in long if first[layout.texts[index]] != index]
    if layout.size[copies].sum() <= 0.1 * layout.size[keep].sum():
        return keep
    return keep & ~np.isin(layout.index, copies)


def _without_gaps(layout: Layout, claims: Claims, keep: Mask) -> Mask:
    """In a technical or plain document, short lines and lists of links between the paragraphs are content too."""
    first_prose = int(np.argmax(keep * (1 + (layout.size > 60) * (layout.level == 0))))
    headings = np.flatnonzero(layout.level[:first_prose]).tolist()
    titles = [index for index in headings if layout.level[index] == 1 or layout.texts[index] in claims.title]
    beginning = titles[-1] if titles else int(keep.argmax())
    kept = layout.in_boxes(layout.size * keep)
    main = int(np.flatnonzero((kept >= 0.95 * kept[0]) & (layout.start <= beginning))[-1])
    if kept[main] < 0.3 * layout.box_size[main]:
        return keep
    has_begun = layout.index >= beginning
    gaps = has_begun & (layout.distance_from(main) == 0) & ~_inside(layout, _FOREIGN, largest=0.7)
    # Short, styled lines above the title are the site's masthead.
    return np.asarray((keep & (has_begun | ~layout.is_classed[layout.box])) | gaps)


def _inside(layout: Layout, parts: int, largest: float) -> Mask:
    """Blocks in a box that is named as one of `parts` and holds less than the share `largest` of the page."""
    is_named = np.array([bool(parts_of(name) & parts) and not is_footnote(name) for name in layout.names])
    boxes = layout.along_path(np.logical_or, is_named[layout.name] & (layout.box_share < largest))
    return np.asarray(boxes[layout.box], dtype=bool)
