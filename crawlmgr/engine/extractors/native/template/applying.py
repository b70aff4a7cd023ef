"""Correcting the choice of a page's blocks by its site's template."""

from collections.abc import Sequence

import numpy as np

from crawlmgr.engine.documents import Template
from crawlmgr.engine.extractors.native.choosing.rules import Mask
from crawlmgr.engine.extractors.native.outline import Outline
from crawlmgr.engine.extractors.native.template.places import line_of, places_of


def corrected(
    template: Template,
    parents: Sequence[int],
    places: Sequence[int],
    blocks: Sequence[tuple[int, int]],
    keep: Sequence[bool],
) -> list[bool]:
    """`parents` and `places` are by box, and each block is its box and its line. A page never loses all its text."""
    body, lines = set(template.body), set(template.lines)
    has_body = any(places[box] in body for box, _ in blocks)
    wanted = body.union(template.leads) if has_body else set()
    unwanted = {*template.furniture, *(template.margins if has_body else ())}
    is_out = [False]
    for parent, place in zip(parents[1:], places[1:], strict=True):
        is_out.append(is_out[parent] or place in unwanted)
    result = [
        (is_kept or places[box] in wanted) and not (is_out[box] or line in lines)
        for (box, line), is_kept in zip(blocks, keep, strict=True)
    ]
    return result if any(result) else list(keep)


def correct(template: Template, outline: Outline, keep: Mask) -> Mask:
    places, parents = places_of(outline), [box.parent for box in outline.boxes]
    blocks = [(block.box, line_of(block, places[block.box])) for block in outline.blocks]
    return np.array(corrected(template, parents, places, blocks, keep.tolist()))
