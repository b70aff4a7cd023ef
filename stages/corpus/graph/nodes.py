"""The graph file: a row for each URL that a run read, was redirected from or failed on.

A page's row is only the address of its links, which have its URL too, so it adds about a byte a page to a snapshot.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass, fields

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import Reason
from stages.corpus.tombstones import Tombstones
from stages.execution import fates
from stages.files import tables
from stages.models import Fate, File, Run

# The other failures are the crawler's own trouble or choice, and say nothing of the link.
BROKEN = frozenset({*fates.FAILURES, Reason.SOFT_404}) - {
    *(Reason.RATE_LIMITED, Reason.ROBOTS_UNREACHABLE, Reason.HOST_DOWN, Reason.ADDRESS_REFUSED),
    *(Reason.TOO_LARGE, Reason.BOT_CHALLENGE),
}


@dataclass(slots=True)
class Node:
    url: str
    links_file: str = ""
    redirect: str = ""
    failure: str = ""  # a `Reason`
    links_row: int = -1  # which the files of earlier versions do not say

    def is_covered_by(self, tombstones: Tombstones) -> bool:
        return any(tombstones.cover(url) for url in (self.url, self.redirect) if url)


def of_run(run: Run) -> Iterator[Node]:
    names = dict(run.site.files.values_list("id", "name"))
    pages = run.site.pages.filter(links_file__isnull=False).exclude(gone_in=run.pk)
    stored = {
        urls.key(url): (names.get(file, ""), row, reason == Reason.SOFT_404)
        for rows in database.in_pieces(pages, "url", "links_file", "links_row", "reason")
        for _, url, file, row, reason in rows
    }
    fetched = Fate.objects.filter(run=run, stage="fetch")
    for rows in database.in_pieces(fetched, "entry__url", "reason", "detail", size=5000):
        for _, url, reason, detail in rows:
            links_file, row, soft_404 = stored.get(urls.key(url), ("", -1, False))
            if reason == Reason.REDIRECTED:
                yield Node(url, redirect=detail)
            elif reason in BROKEN or soft_404:
                yield Node(url, links_file, "", reason if reason in BROKEN else Reason.SOFT_404.value, row)
            elif links_file:
                yield Node(url, links_file, links_row=row)


def encode(nodes: list[Node]) -> io.BytesIO:
    table = to_table(nodes)
    tables.write([table], table.schema, content := io.BytesIO())
    return content


def to_table(nodes: list[Node]) -> tables.Table:
    import pyarrow as pa

    in_order = sorted(nodes, key=lambda node: (node.links_file, node.links_row, node.url))
    schema = pa.schema([(field.name, pa.int32() if field.type is int else pa.string()) for field in fields(Node)])
    return pa.table([[getattr(node, name) for node in in_order] for name in schema.names], schema=schema)


def from_table(table: tables.Table) -> list[Node]:
    return [Node(*row) for row in zip(*(column.to_pylist() for column in table.columns), strict=True)]


def to_addresses(table: tables.Table) -> tables.Table:
    """As the file stores them."""
    import pyarrow.compute as pc

    from stages.files import manifests

    file_ids = manifests.translated(table["links_file"], "name", "id")
    table = table.set_column(0, "url", pc.if_else(pc.is_null(file_ids), table["url"], None))
    return table.set_column(1, "links_file", file_ids).sort_by(
        [("links_file", "ascending"), ("links_row", "ascending")]
    )


def read(name: str) -> list[Node]:
    import pyarrow as pa
    import pyarrow.compute as pc

    from stages.files import manifests, packs

    table = tables.read(name)
    if pa.types.is_integer(table["links_file"].type):
        has_links = pc.is_valid(table["links_file"]).combine_chunks()
        pages = table.filter(has_links)
        reader = packs.Reader(File.objects.get(name=name).site_id, File.Kind.LINKS)
        found = reader.take(packs.addresses(pages["links_file"], pages["links_row"]), ["url"])["url"].combine_chunks()
        table = table.set_column(0, "url", pc.replace_with_mask(table["url"].combine_chunks(), has_links, found))
        table = table.set_column(1, "links_file", manifests.translated(table["links_file"], "id", "name").fill_null(""))
    return [node for node in from_table(table) if node.url]  # a purge leaves empty rows of links


def redirects(name: str) -> Iterator[tuple[str, str]]:
    rows = tables.read(name, ["url", "redirect"]).to_pylist()
    return ((row["url"], row["redirect"]) for row in rows if row["redirect"])
