"""The choice of blocks: by the shape of a manual, else by the model, else by what is not furniture."""

from collections.abc import Callable

import numpy as np

from crawlmgr.engine.extractors.native.choosing import companions
from crawlmgr.engine.extractors.native.choosing.claims import Claims
from crawlmgr.engine.extractors.native.choosing.layout import Floats, Layout
from crawlmgr.engine.extractors.native.choosing.manuals import manual_range
from crawlmgr.engine.extractors.native.choosing.model import Model
from crawlmgr.engine.extractors.native.choosing.names import in_furniture
from crawlmgr.engine.extractors.native.choosing.rules import TECHNICAL, Mask, decide
from crawlmgr.engine.extractors.native.outline import Block, Outline

MOST_BLOCKS = 30_000  # the model needs about 4 kB for each; no page that it learned from is near this size


def choose(
    outline: Outline, claims: Claims, model: Model, correct: Callable[[Outline, Mask], Mask] | None = None
) -> list[Block]:
    """The main content. A page with any text always yields some."""
    texts = outline.without_images()
    if not texts.blocks:
        return outline.blocks
    keep = judge(texts, claims, model)[0]
    keep = correct(texts, keep) if correct else keep
    if texts is not outline:
        keep = _with_images(outline, keep)
    return [block for block, is_kept in zip(outline.blocks, keep.tolist(), strict=True) if is_kept]


def judge(outline: Outline, claims: Claims, model: Model) -> tuple[Mask, Floats]:
    """Which blocks of a page are kept when nothing is known of its site, and their chances."""
    if manual := manual_range(outline):
        keep = np.zeros(len(outline.blocks), bool)
        keep[manual] = True
        return companions.mend(outline, companions.without_masthead(outline, keep, claims.title)), keep.astype(float)
    if len(outline.blocks) > MOST_BLOCKS:
        return (keep := _outside_furniture(outline)), keep.astype(float)
    layout = Layout(outline)
    keep = decide(layout, claims, chances := model.chances(layout, claims))
    keep = keep if (keep & (layout.level == 0)).any() else keep | _outside_furniture(outline)
    is_technical = layout.has_code.mean() > TECHNICAL
    keep = companions.with_title(outline, keep, claims.title) if claims.is_plain or is_technical else keep
    keep = companions.without_masthead(outline, keep, claims.title)
    is_article = claims.is_article and not is_technical
    return companions.mend(outline, keep, is_article=is_article, is_product=claims.is_product), chances


def _outside_furniture(outline: Outline) -> Mask:
    """Everything but menus, footers and the like; or everything, on a page that has nothing else."""
    keep = ~np.array(in_furniture(outline))
    return keep if keep.any() else ~keep


def _with_images(outline: Outline, kept_texts: Mask) -> Mask:
    """An image on its own goes with the text of the smallest box that has any."""
    has_text = np.array([bool(block.plain) for block in outline.blocks])
    keep = np.zeros(len(has_text), bool)
    keep[has_text] = kept_texts
    sizes = np.array([len(block.plain) for block in outline.blocks])
    all_before, kept_before = np.append(0, sizes.cumsum()).tolist(), np.append(0, (sizes * keep).cumsum()).tolist()
    is_content: list[bool] = []
    for box in outline.boxes:
        size, kept = all_before[box.end] - all_before[box.start], kept_before[box.end] - kept_before[box.start]
        if box.tag in ("header", "nav", "footer", "aside") and not kept:
            is_content.append(False)
        else:
            is_content.append(2 * kept > size if size else is_content[box.parent])
    return np.where(has_text, keep, [is_content[block.box] for block in outline.blocks])
