"""The graph in memory, at 4 bytes a link."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.limits import MAX_REDIRECTS
from stages.corpus.graph.nodes import Node
from stages.files import packs, tables
from stages.models import File

DAMPING = 0.85
TOLERANCE = 1e-8  # of the change in all scores together
NOWHERE = -1

Indexes = NDArray[np.int32]


@dataclass(frozen=True)
class Block:
    """The links of one file. Working on one block at a time keeps the temporary arrays small."""

    sources: Indexes
    counts: Indexes
    targets: Indexes


class Network:
    """A link to a redirect leads to where that ends. Repeated links count once, and a page's to itself not at all."""

    def __init__(self, nodes: list[Node], check: Callable[[], None] = lambda: None, *, read: bool = True) -> None:
        """Without `read`, the caller fills `blocks` from `files`."""
        self.nodes = [node for node in nodes if not node.redirect]
        self._by_key = {urls.key(node.url): index for index, node in enumerate(self.nodes)}
        self._by_url = {node.url: index for index, node in enumerate(self.nodes)}  # spares most links their key
        self.redirects: dict[int, list[str]] = {}  # the URLs that lead to each node
        self._follow({urls.key(node.url): node for node in nodes if node.redirect})
        self._rows: dict[str, list[int]] = {}
        for node in self.nodes:
            self._rows.setdefault(node.links_file, []).append(node.links_row)
        self._stored = _stored_files(self._rows.keys() - {""})
        self._reader = packs.Reader(next(iter(self._stored.values()), (0, 0))[1], File.Kind.LINKS)
        self.files = sorted(self._rows.keys() - {""}, key=lambda name: self._stored.get(name, (0, 0)))
        self.blocks: list[Block] = []
        for name in self.files if read else ():
            check()
            self.blocks.append(self.read(name))

    def index(self, url: str) -> int:
        found = self._by_url.get(url)
        if found is None and (found := self._by_key.get(key := urls.key(url))) is None:
            return self._by_key.get(urls.twin(key), NOWHERE)  # a key begins with its host
        return found

    def links(self) -> Iterator[tuple[Indexes, Indexes]]:
        """Sources and their targets, some thousands at a time."""
        for block in self.blocks:
            yield np.repeat(block.sources, block.counts), block.targets

    def hops_from(self, start: int, limit: int, *, backwards: bool = False) -> Indexes:
        """For each node, the fewest links from the start to it, or backwards from it to the start, or `NOWHERE`."""
        hops = np.full(len(self.nodes), NOWHERE, np.int32)
        hops[start] = 0
        for hop in range(limit):
            if not (reached := hops == hop).any():
                break
            for sources, targets in self.links():
                found = sources[reached[targets]] if backwards else targets[reached[sources]]
                hops[found[hops[found] == NOWHERE]] = hop + 1
        return hops

    def path(self, start: int, end: int, check: Callable[[], None]) -> list[int]:
        """A shortest one, with both ends, or none. Of equal ways, it is the one through the first URLs."""
        before = np.full(len(self.nodes), NOWHERE, np.int32)
        reached = np.arange(len(self.nodes)) == start
        by_url = np.array(sorted(range(len(self.nodes)), key=lambda at: self.nodes[at].url))
        ranks, before[start] = np.argsort(by_url), start
        while reached.any() and before[end] == NOWHERE:
            check()
            best = np.full(len(self.nodes), len(self.nodes))
            for sources, targets in self.links():
                np.minimum.at(best, targets[reached[sources]], ranks[sources[reached[sources]]])
            reached = (best < len(self.nodes)) & (before == NOWHERE)
            before[reached] = by_url[best[reached]]
        way = [] if before[end] == NOWHERE else [end]
        while way and way[-1] != start:
            way.append(int(before[way[-1]]))
        return way[::-1]

    def pagerank(self) -> NDArray[np.float64]:
        """The scores add up to 1. A page without links shares its score among all."""
        count = max(len(self.nodes), 1)
        scores = np.full(len(self.nodes), 1 / count)
        while True:
            passed = np.zeros(len(self.nodes))
            for block in self.blocks:
                np.add.at(
                    passed, block.targets, np.repeat(DAMPING * scores[block.sources] / block.counts, block.counts)
                )
            scores, before = passed + (1 - passed.sum()) / count, scores
            if np.abs(scores - before).sum() < TOLERANCE:
                return np.asarray(scores)

    def _follow(self, redirects: dict[str, Node]) -> None:
        for start, node in redirects.items():
            key = start
            for _ in range(MAX_REDIRECTS + 1):
                key = urls.key(redirects[key].redirect)
                if key not in redirects:
                    break
            if key in self._by_key:
                self._by_key[start] = self._by_key[key]
                self.redirects.setdefault(self._by_key[key], []).append(node.url)

    def read(self, name: str) -> Block:
        if name in self._stored:
            file_id, rows = self._stored[name][0], self._rows[name]
            wanted = self._reader.all_of(file_id) if min(rows) < 0 else packs.addresses(file_id, sorted(rows))
            table = self._reader.take(wanted, ["url", "links"])
        else:
            table = tables.read(name, ["url", "links"])
        owners = np.array([self._owner(url, name) for url in table["url"].to_pylist()], np.int64)
        lists = table["links"].combine_chunks().filter(owners != NOWHERE)
        sources = owners[owners != NOWHERE][pc.list_parent_indices(lists).to_numpy()]
        distinct = lists.flatten().dictionary_encode()
        targets = np.fromiter(map(self.index, distinct.dictionary.to_pylist()), np.int64)[distinct.indices.to_numpy()]
        pairs = np.sort((sources << 32 | targets)[(targets != NOWHERE) & (targets != sources)])
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        linking, counts = np.unique(pairs >> 32, return_counts=True)
        return Block(linking.astype(np.int32), counts.astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32))

    def _owner(self, url: str, links_file: str) -> int:
        """A file also holds the links of pages that have since changed, gone or become redirects."""
        index = self.index(url)
        if index == NOWHERE or self.nodes[index].links_file != links_file:
            return NOWHERE
        return index if urls.key(self.nodes[index].url) == urls.key(url) else NOWHERE


def _stored_files(names: set[str]) -> dict[str, tuple[int, int]]:
    """By name, each one's id and its site's."""
    chunks = (File.objects.filter(name__in=chunk).values_list("name", "id", "site") for chunk in database.chunks(names))
    return {name: (pk, site_id) for rows in chunks for name, pk, site_id in rows}
