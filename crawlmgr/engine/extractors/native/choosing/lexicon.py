"""Learned weights for the words in boxes' names and at the start of blocks."""

from functools import lru_cache
from itertools import repeat

import numpy as np

from crawlmgr.engine.extractors.native.choosing.layout import Floats, Layout, running_total, sum_by
from crawlmgr.engine.extractors.native.choosing.names import Name, tokens_of

_OPENING = 80  # bytes
# Lower case, every digit as 0, and ASCII punctuation as spaces.
_FOLD = bytes(
    code
    if code > 127 or chr(code) in "$@%?"
    else 48
    if chr(code).isdigit()
    else code | 32
    if chr(code).isalpha()
    else 32
    for code in range(256)
)


def opening_words(encoded: bytes) -> list[bytes]:
    return encoded[:_OPENING].translate(_FOLD).split()


def page_tokens(layout: Layout, openings: list[list[bytes]]) -> set[bytes]:
    """The words of all a page's names and openings. Those of names start with a dot."""
    names = " .".join(frozenset().union(*map(tokens_of, layout.names)))
    return set(f".{names}".encode().split()).union(*openings)


class PageKinds:
    """How much a page looks like an article, a forum, a shop and so on. Replies are content on only some of these."""

    def __init__(self, tokens: list[bytes], weights: Floats) -> None:
        self.rows = {token: row for row, token in enumerate(tokens)}
        self.weights = weights  # by token and kind

    def scores(self, tokens: set[bytes]) -> Floats:
        rows = [self.rows[token] for token in tokens if token in self.rows]
        return np.asarray(self.weights.take(rows, axis=0).sum(axis=0) / (len(rows) or 1) ** 0.5)


class Lexicon:
    """A positive weight speaks for main content. What is not listed weighs nothing."""

    def __init__(self, names: dict[str, float], words: dict[bytes, float], kinds: PageKinds) -> None:
        self.names, self.words, self.kinds = names, words, kinds
        self._name_weight = lru_cache(maxsize=16384)(self._weigh)

    def _weigh(self, name: Name) -> float:
        tokens = tokens_of(name)
        return float(sum(map(self.names.get, tokens, repeat(0.0))) / len(tokens) ** 0.5)

    def measure(self, layout: Layout) -> Floats:
        openings = list(map(opening_words, layout.encoded))
        kinds = self.kinds.scores(page_tokens(layout, openings))[:, None].repeat(layout.count, axis=1)
        return np.vstack([*self._of_names(layout), *self._of_words(layout, openings), kinds])

    def _of_names(self, layout: Layout) -> list[Floats]:
        weights = np.array(list(map(self._name_weight, layout.names)))[layout.name]
        weights[0] = 0
        local = weights * (layout.box_share < 0.8)
        path = layout.along_path(np.add, np.array([weights, local]))
        extremes = layout.along_path(np.maximum, np.array([local, -local]))
        own = np.vstack([weights, weights[layout.parent], path, extremes]).take(layout.box, axis=1)
        usual = (own[3] * layout.size).sum() / layout.box_size[0]
        return [own, own[3] - usual, own[3] - own[3].max(), weights[layout.groups[:2]]]

    def _of_words(self, layout: Layout, openings: list[list[bytes]]) -> list[Floats]:
        get, zeros = self.words.get, repeat(0.0)
        weights = np.array([sum(map(get, words, zeros)) / (len(words) or 1) ** 0.5 for words in openings])
        boxes = layout.in_boxes(weights) / np.maximum(layout.end - layout.start, 1)
        totals = running_total(weights)
        return [
            weights,
            weights[layout.heading],
            boxes[layout.groups[:3]],
            weights[np.minimum(layout.start[layout.groups[:2]], layout.count - 1)],
            sum_by(layout.lookalikes, weights) / np.bincount(layout.lookalikes)[layout.lookalikes],
            layout.window(totals, -3, -1),
            layout.window(totals, 1, 3),
        ]
