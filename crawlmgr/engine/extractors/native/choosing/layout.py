"""An outline as arrays, with the sums over boxes and neighbours that features are made of.

Throughout, the last axis of an array runs over the blocks or the boxes of the page.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawlmgr.engine.extractors.native.choosing.names import name_of
from crawlmgr.engine.extractors.native.outline import Kind, Outline

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

GROUP_LEVELS = 4
# A block's size stops growing here, so that one huge table cannot make the rest of its page look like nothing.
LARGEST_SIZE = 5000


class Layout:
    def __init__(self, outline: Outline) -> None:
        blocks, boxes = outline.blocks, outline.boxes
        self.count = len(blocks)
        self.index = np.arange(self.count)
        self.texts = [block.plain for block in blocks]
        self.box = np.array([block.box for block in blocks])
        self.kind = np.array([block.kind for block in blocks])
        self.level = np.array([block.level for block in blocks])
        # Sizes are in UTF-8 bytes, by which a sentence is about as long in Chinese as in English.
        self.encoded = [text[:LARGEST_SIZE].encode() for text in self.texts]
        self.size = np.maximum(np.array(list(map(len, self.encoded)), dtype=float), 1)
        self.link_share = np.minimum([block.linked / (len(block.plain) or 1) for block in blocks], 1)
        self.emphasised = np.array([block.text.startswith("\0(*") for block in blocks])
        self.has_code = np.array([block.has_code for block in blocks])

        self.parent = np.array([box.parent for box in boxes])
        self.start = np.array([box.start for box in boxes])
        self.end = np.array([box.end for box in boxes])
        known: dict[tuple[str, str, str], int] = {}
        self.name = np.array([known.setdefault(name_of(box), len(known)) for box in boxes])
        self.names = list(known)
        styles: dict[tuple[str, str], int] = {}  # a tag with its classes
        self.style = np.array([styles.setdefault(name[:2], len(styles)) for name in known])[self.name]
        self.is_classed = np.array([bool(name[1]) or name[0] in ("li", "article") for name in known])[self.name]

        self.jumps = [self.parent]  # to the ancestors 1, 2, 4, … levels up
        while (last := self.jumps[-1]).any():
            self.jumps.append(last[last])
        self.box_size = self.in_boxes(self.size)
        self.box_share = self.box_size / self.box_size[0]
        self.groups = self._groups()
        self.lookalikes = self._lookalikes()
        is_heading = self.kind == Kind.HEADING
        self.section = np.cumsum(is_heading)
        self.heading = np.maximum.accumulate(self.index * is_heading)

    def in_boxes(self, values: Floats) -> Floats:
        """The sum of the blocks' values in each box."""
        totals = running_total(values)
        return totals.take(self.end, axis=-1) - totals.take(self.start, axis=-1)

    def along_path(self, combine: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Each box's value combined with those of its ancestors. For a sum, the root's value must be 0."""
        for jump in self.jumps:
            values = combine(values, values.take(jump, axis=-1))
        return values

    def window(self, totals: Floats, first: int, last: int) -> Floats:
        """From a running total, the sum over the blocks that lie `first` to `last` places from each block."""
        index = self.index
        return totals.take(index + (last + 1), axis=-1, mode="clip") - totals.take(index + first, axis=-1, mode="clip")

    def shifted(self, values: Floats, by: int) -> Floats:
        return values.take(self.index + by, axis=-1, mode="clip")

    def distance_from(self, box: int) -> Floats:
        """In blocks: 0 inside the box, negative before it."""
        before, after = self.index - self.start[box], self.index - self.end[box] + 1
        return np.asarray(np.minimum(before, 0) + np.maximum(after, 0), dtype=float)

    def _groups(self) -> Indices:
        """For each block, the nearest ancestors that each add more blocks. Wrappers add none, so are passed over."""
        counts = self.end - self.start
        own = np.arange(len(counts))
        outermost = np.where(counts[self.parent] == counts, self.parent, own)
        for _ in self.jumps:
            outermost = outermost[outermost]
        larger = self.parent[outermost]
        groups = [np.where(counts[self.box] > 1, self.box, larger[self.box])]
        while len(groups) < GROUP_LEVELS:
            groups.append(larger[groups[-1]])
        return np.array(groups)

    def _lookalikes(self) -> Indices:
        """A number shared by blocks whose three nearest boxes have the same tags and classes."""
        style, styles = self.style, len(self.names)
        path = (style * styles + style[self.parent]) * styles + style[self.parent[self.parent]]
        return np.unique(path[self.box], return_inverse=True)[1]


def running_total(values: Floats) -> Floats:
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=totals[..., 1:])
    return totals


def sum_by(labels: Indices, values: Floats) -> Floats:
    """For each block, the sum over the blocks that share its label."""
    return np.asarray(np.bincount(labels, values)[labels], dtype=float)
