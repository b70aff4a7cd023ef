"""Makes the graph file of a snapshot, and ranks the site's pages for its next crawl."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from crawlmgr.db import database
from stages import files
from stages.corpus.graph import nodes
from stages.corpus.graph.network import NOWHERE, Network
from stages.corpus.tombstones import Tombstones
from stages.execution.slices import Slice
from stages.models import File, Page

TOP_RANK = 9


def build(slice: Slice) -> File:
    tombstones = Tombstones()
    found = [node for node in slice.checking(nodes.of_run(slice.run)) if not node.is_covered_by(tombstones)]
    network = Network(found, slice.check)
    _store_ranks(slice, network, ranks(network.pagerank()).tolist())
    return files.save(slice.run, slice.stage_run, File.Kind.GRAPH, nodes.encode(found))


def ranks(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    """0 up to a little over the average score, and one more for each doubling. So few ranks change between runs."""
    levels: NDArray[np.int64] = np.clip(np.floor(np.log2(scores * len(scores)) + 0.75), 0, TOP_RANK).astype(np.int64)
    return levels


def _store_ranks(slice: Slice, network: Network, levels: list[int]) -> None:
    changed: dict[int, list[int]] = defaultdict(list)
    for rows in database.in_pieces(slice.site.pages.all(), "url", "rank"):
        for page, url, before in rows:
            index = network.index(url)
            if (rank := 0 if index == NOWHERE else levels[index]) != before:
                changed[rank].append(page)
    for rank, pages in changed.items():
        for ids in database.chunks(pages):
            with slice.transaction():
                Page.objects.filter(id__in=ids).update(rank=rank)
