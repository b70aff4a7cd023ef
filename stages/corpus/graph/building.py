"""Makes the graph file of a snapshot, and ranks the site's pages for its next crawl."""

from dataclasses import astuple, fields

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crawlmgr.db import database
from stages.corpus.graph import nodes
from stages.corpus.graph.network import NOWHERE, Block, Network
from stages.corpus.tombstones import Tombstones
from stages.execution.scratch import Scratch
from stages.execution.slices import Slice
from stages.files import tables
from stages.models import File, Page

TOP_RANK = 9

_BLOCKS = pa.schema([(field.name, pa.list_(pa.int32())) for field in fields(Block)])


def build(slice: Slice) -> File:
    """All at once. The caller saves the file's row."""
    prepare(slice, scratch := Scratch(slice))
    store_ranks(slice, scratch)
    return save(slice, scratch)


def prepare(slice: Slice, scratch: Scratch) -> None:
    """Finds the nodes and the pages whose rank has changed, and leaves both in `scratch`."""
    if not scratch.get("nodes"):
        tombstones = Tombstones()
        found = [node for node in slice.checking(nodes.of_run(slice.run)) if not node.is_covered_by(tombstones)]
        scratch.add("nodes", nodes.to_table(found))
        del found
    network = Network(nodes.from_table(scratch.get("nodes")[0]), read=False)
    for number, name in list(enumerate(network.files, 1))[slice.cursor.get("links_files", 0) :]:
        scratch.add("links", pa.table([[values] for values in astuple(network.read(name))], schema=_BLOCKS))
        scratch.advance(links_files=number)
    rows = (row for table in scratch.get("links") for row in zip(*table.columns, strict=True))
    network.blocks = [Block(*(cell.values.to_numpy() for cell in row)) for row in rows]
    scratch.add("ranks", _changed_ranks(slice, network, ranks(network.pagerank()).tolist()))
    scratch.free("links")


def save(slice: Slice, scratch: Scratch) -> File:
    table = nodes.to_addresses(scratch.get("nodes")[0])
    return tables.save(slice.run, slice.stage_run, File.Kind.GRAPH, [table], table.schema)


def store_ranks(slice: Slice, scratch: Scratch) -> None:
    changed = scratch.get("ranks")[-1].group_by("rank").aggregate([("page", "list")])
    for rank, pages in zip(changed["rank"].to_pylist(), changed["page_list"].to_pylist(), strict=True):
        for ids in database.chunks(pages):
            with slice.transaction():
                Page.objects.filter(id__in=ids).update(rank=rank)


def ranks(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    """0 up to a little over the average score, and one more for each doubling. So few ranks change between runs."""
    levels: NDArray[np.int64] = np.clip(np.floor(np.log2(scores * len(scores)) + 0.75), 0, TOP_RANK).astype(np.int64)
    return levels


def _changed_ranks(slice: Slice, network: Network, levels: list[int]) -> pa.Table:
    changed = []
    for rows in database.in_pieces(slice.site.pages.all(), "url", "rank"):
        for page, url, before in rows:
            index = network.index(url)
            if (rank := 0 if index == NOWHERE else levels[index]) != before:
                changed.append({"page": page, "rank": rank})
    return pa.Table.from_pylist(changed, pa.schema([("page", pa.int64()), ("rank", pa.int8())]))
