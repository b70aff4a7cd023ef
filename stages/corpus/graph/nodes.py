"""The graph file: a row for each URL that a run read, was redirected from or failed on.

It names the files that hold the pages' links instead of copying them, so it adds a few bytes a page to a snapshot.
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
from stages.models import Fate, Run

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

    def is_covered_by(self, tombstones: Tombstones) -> bool:
        return any(tombstones.cover(url) for url in (self.url, self.redirect) if url)


def of_run(run: Run) -> Iterator[Node]:
    names = dict(run.site.files.values_list("id", "name"))
    pages = run.site.pages.filter(links_file__isnull=False).exclude(gone_in=run.pk)
    stored = {
        urls.key(url): (names.get(file, ""), reason == Reason.SOFT_404)
        for rows in database.in_pieces(pages, "url", "links_file", "reason")
        for _, url, file, reason in rows
    }
    fetched = Fate.objects.filter(run=run, stage="fetch")
    for rows in database.in_pieces(fetched, "entry__url", "reason", "detail", size=5000):
        for _, url, reason, detail in rows:
            links_file, soft_404 = stored.get(urls.key(url), ("", False))
            if reason == Reason.REDIRECTED:
                yield Node(url, redirect=detail)
            elif reason in BROKEN or soft_404:
                yield Node(url, links_file, failure=reason if reason in BROKEN else Reason.SOFT_404.value)
            elif links_file:
                yield Node(url, links_file)


def encode(nodes: list[Node]) -> io.BytesIO:
    table = to_table(nodes)
    tables.write([table], table.schema, content := io.BytesIO())
    return content


def to_table(nodes: list[Node]) -> tables.Table:
    import pyarrow as pa

    in_order = sorted(nodes, key=lambda node: (node.links_file, node.url))  # which compresses best
    schema = pa.schema([(field.name, pa.string()) for field in fields(Node)])
    return pa.table([[getattr(node, name) for node in in_order] for name in schema.names], schema=schema)


def from_table(table: tables.Table) -> list[Node]:
    return [Node(*row) for row in zip(*(column.to_pylist() for column in table.columns), strict=True)]


def read(name: str) -> list[Node]:
    return from_table(tables.read(name))
