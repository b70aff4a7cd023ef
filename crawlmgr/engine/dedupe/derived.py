"""Records that are made from others of their site: a page's source, and a page that only gathers other pages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crawlmgr.engine import urls
from crawlmgr.engine.dedupe.finder import ReadTexts
from crawlmgr.engine.dedupe.shingles import count_among, shingles, words
from crawlmgr.engine.dedupe.signatures import SLOTS

SAME_WORDS = 0.5  # of a page and the file that is named as its source
GATHERED, GATHERED_IF_NAMED = 0.92, 0.75  # of a text. Under a name such as all.html, the rest is taken for formatting
INSIDE = 0.7  # of a page's text that another must hold to have gathered it
LARGEST_PART = 0.85  # of the size of what gathers it
MOST_GATHERERS = 300  # suspects that are read, the largest first
_PARTS_A_SLOT = 2  # since equal slots may be chance

_ENDINGS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt")
_SOURCE = re.compile(r"(.+?)(?:\.(?:md|mdx|markdown|rst|adoc|ipynb))?\.(?:md|mdx|markdown|rst|adoc|txt)")
_GATHERING_NAME = re.compile(
    r"(?<![a-z])(?:print(?:able)?|all|full|single-?(?:page|html)?|one-?page|complete)(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True)
class Derived:
    index: int
    original: int  # the page, or the largest of those that it gathers
    share: float  # of its text that is found there, or in all of them
    parts: int = 0  # how many pages it was seen to gather; there may be more


def sources(addresses: Sequence[str], read_texts: ReadTexts) -> Iterator[Derived]:
    """/guide.md yields to /guide, and Sphinx's /_sources/guide.rst.txt to /guide.html."""
    named = {
        index: match[1]
        for index, url in enumerate(addresses)
        if url.endswith(_ENDINGS) and (match := _SOURCE.fullmatch(urls.key(url)))
    }
    pages = {urls.key(url): index for index, url in enumerate(addresses) if index not in named} if named else {}
    pairs = []
    for index, stem in named.items():
        page = stem.replace("/_sources/", "/", 1).removesuffix(".html")
        top = page.removesuffix("/index").removesuffix("/README")
        spellings = (page, f"{page}.html", f"{page}/", f"{page}/index.html", f"{top}/", top, f"{top}/index.html")
        if (original := next((pages[key] for key in spellings if key in pages), None)) is not None:
            pairs.append((index, original, "/_sources/" in stem))
    for start in range(0, len(pairs), 200):
        group = pairs[start : start + 200]
        vocabulary = {
            index: set(words(text)) for index, text in read_texts({one for pair in group for one in pair[:2]})
        }
        for index, original, is_certain in group:
            ours, theirs = vocabulary[index], vocabulary[original]
            share = len(ours & theirs) / max(1, len(ours))
            if is_certain or share >= SAME_WORDS:
                yield Derived(index, original, share)


def gatherers(
    minhashes: NDArray[np.uint16], sizes: NDArray[np.int64], addresses: Sequence[str], read_texts: ReadTexts
) -> Iterator[Derived]:
    """A text's MinHash is a sample of its 5-grams, and one of them is also the least of any page that it has gathered.

    So the slots that it shares with smaller records say how much of it they cover, and which to read to be sure.
    """
    shared = np.zeros(len(sizes), int)
    least = np.empty(1 << 16, np.int64)
    for slot in minhashes.T:
        least[slot] = np.iinfo(np.int64).max  # filling the whole table each time would be much of a small site's work
        np.minimum.at(least, slot, sizes)
        shared += least[slot] <= LARGEST_PART * sizes
    likely = [
        index
        for index in np.flatnonzero(shared >= GATHERED_IF_NAMED * SLOTS).tolist()
        if shared[index] >= _needed(addresses[index])
    ]
    is_part = np.ones(len(sizes), bool)
    for index in reversed(sorted(likely, key=lambda index: (-sizes[index], index))[:MOST_GATHERERS]):
        hits = (minhashes == minhashes[index]) & (is_part & (sizes <= LARGEST_PART * sizes[index]))[:, None]
        by_hits = np.argsort(-hits.sum(axis=1), kind="stable")[: np.count_nonzero(hits.any(axis=1))]
        wanted = {int(part) for slot in hits[by_hits].T for part in by_hits[slot][:_PARTS_A_SLOT]}
        whole = shingles(dict(read_texts({index}))[index])
        inside = [
            part for part, text in read_texts(wanted) if count_among(own := shingles(text), whole) >= INSIDE * len(own)
        ]
        covered = int(hits[inside].any(axis=0).sum())
        if len(inside) >= 2 and covered >= _needed(addresses[index]):
            is_part[index] = False
            yield Derived(index, max(inside, key=lambda part: (sizes[part], -part)), covered / SLOTS, len(inside))


def _needed(url: str) -> float:
    return SLOTS * (GATHERED_IF_NAMED if _GATHERING_NAME.search(url.removeprefix(urls.origin(url))) else GATHERED)
