"""Pages of a manual, which are recognised without the model and kept whole.

Such a page is full of code, and one box holds its title and nearly all its prose, with nothing that is named as
a comment, an advertisement or the like.
"""

from itertools import accumulate

from crawlmgr.engine.extractors.native.choosing.names import FURNITURE, is_footnote, part_bits, parts_of
from crawlmgr.engine.extractors.native.outline import Outline

LEAST_CODE = 0.1  # of the page's blocks
LEAST_PROSE = 0.9  # of the page's, in the one box
_FOREIGN = FURNITURE | part_bits("comment post related social promotion form button byline")


def manual_range(outline: Outline) -> slice | None:
    """The blocks to keep; None for any other page."""
    blocks = outline.blocks
    with_code = [index for index, block in enumerate(blocks) if block.has_code]
    if not with_code or len(with_code) < LEAST_CODE * len(blocks):
        return None
    prose = [0, *accumulate([len(block.plain) - block.linked for block in blocks])]
    # The title is the highest heading before the first code.
    headings = [(block.level, -index) for index, block in enumerate(blocks[: with_code[0] + 1]) if block.level]
    if not headings:
        return None
    title, least = -min(headings)[1], LEAST_PROSE * prose[-1]
    holders = [
        index
        for index, box in enumerate(outline.boxes)
        if box.start <= title and title < box.end and prose[box.end] - prose[box.start] >= least
    ]
    main = outline.boxes[holders[-1]]
    # Ids are left out, because in a manual they name its subjects.
    inner = {(box.tag, box.attributes.get("class")) for box in outline.boxes[holders[-1] + 1 :] if box.start < main.end}
    names = [(tag, classes or "", "") for tag, classes in inner]
    if main.start < title - 1 or any(parts_of(name) & _FOREIGN and not is_footnote(name) for name in names):
        return None
    return slice(main.start, main.end)
