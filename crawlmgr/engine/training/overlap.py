"""Finds the texts that share a run of words with an item of an evaluation set."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash  # type: ignore[import-untyped]

from crawlmgr.engine.dedupe.shingles import mixed, words

NGRAM = 13  # as in GPT-3's report, which most later ones follow
SHORTEST = 8  # words. An item with fewer than n is looked for whole; one with fewer than these is too common a phrase

_ITEM_MASK = np.uint64((1 << 24) - 1)
_FILTER_BITS = 27


@dataclass(frozen=True)
class Overlap:
    item: int  # the first that matches
    words: str
    count: int  # of the text's n-grams that match any item


class Index:
    """Eight bytes an n-gram: a part of its hash, and its item's number. A match is checked against the item."""

    def __init__(self, items: Iterable[str], text_of: Callable[[int], str], n: int = NGRAM) -> None:
        self._text_of = text_of
        self._widths: set[int] = set()
        entries = bytearray()
        for number, item in enumerate(items):
            found = words(item)
            if (width := min(n, len(found))) >= min(n, SHORTEST):
                self._widths.add(width)
                [(_, hashes)] = _ngrams(found, {width})
                entries += (hashes[_are_telling(found, width)] & ~_ITEM_MASK | np.uint64(number)).tobytes()
        self._entries = np.frombuffer(entries, np.uint64)
        self._entries.sort()
        self._filter = np.zeros(1 << _FILTER_BITS - 3, np.uint8)  # which spares nearly every n-gram a search
        for start in range(0, len(self._entries), 1 << 20):
            np.bitwise_or.at(self._filter, *_bits(self._entries[start : start + (1 << 20)]))

    def find(self, text: str) -> Overlap | None:
        found, first, count = words(text), None, 0
        for width, hashes in _ngrams(found, self._widths):
            places, masks = _bits(hashes)
            suspects = np.flatnonzero(self._filter[places] & masks)
            prefixes = hashes[suspects] & ~_ITEM_MASK
            entries = (
                self._entries.take(self._entries.searchsorted(prefixes), mode="clip") if len(suspects) else prefixes
            )
            is_listed = entries & ~_ITEM_MASK == prefixes
            last = -1, b""
            for at, item in zip(suspects[is_listed].tolist(), (entries[is_listed] & _ITEM_MASK).tolist(), strict=True):
                last = last if last[0] == item else (item, b" ".join(words(self._text_of(item))))
                if (phrase := b" ".join(found[at : at + width])) in last[1]:
                    first, count = first or (item, phrase.decode()), count + 1
        return Overlap(*first, count) if first else None


def _ngrams(found: list[bytes], widths: set[int]) -> Iterator[tuple[int, NDArray[np.uint64]]]:
    each = np.array(RMinHash.hash_token_sets([found])[0], np.uint64)
    hashes = np.zeros(len(each) + 1, np.uint64)
    for width in range(1, min(max(widths, default=0), len(each)) + 1):
        hashes = mixed(hashes[:-1], each[width - 1 :])
        if width in widths:
            yield width, hashes


def _are_telling(found: list[bytes], width: int) -> NDArray[np.bool_]:
    """A run that is nearly all numbers, such as 1 to 13, is in many a table by chance."""
    before = np.cumsum([0, *(not word.isdigit() for word in found)])
    return np.asarray(4 * (before[width:] - before[:-width]) >= width)


def _bits(hashes: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    top = (hashes >> np.uint64(64 - _FILTER_BITS)).astype(np.intp)
    return top >> 3, (1 << (top & 7)).astype(np.uint8)
