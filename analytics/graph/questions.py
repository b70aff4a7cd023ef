"""What can be asked of a site's link graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import islice
from typing import TYPE_CHECKING

from analytics.queries import limits
from analytics.queries.results import Cell, Result, collect
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Refused
from sites.models import Site
from stages.corpus.graph import nodes
from stages.corpus.graph.nodes import Node
from stages.corpus.tombstones import Tombstones
from stages.models import File, SiteState

if TYPE_CHECKING:
    from stages.corpus.graph.network import Network

MAX_HOPS = 100
MAX_OFFSET = 1_000_000_000


class Question(StrEnum):
    RANK = "rank"
    BROKEN = "broken"
    TO = "to"
    FROM = "from"
    PATH = "path"


def ask(
    site: Site,
    question: Question,
    url: str = "",
    hops: int = 1,
    limit: int | None = None,
    *,
    target: str = "",
    offset: int = 0,
) -> Result:
    """`to` and `from` are about a URL. With one hop, they are the pages that link to it and those that it links to.

    `path` is a shortest way from the URL to the target.
    """
    rows = limits.rows(limit)
    if not 1 <= hops <= MAX_HOPS:
        raise Refused(f"the number of hops must be from 1 to {MAX_HOPS}")
    if not 0 <= offset <= MAX_OFFSET:
        raise Refused(f"the offset must be from 0 to {MAX_OFFSET:,}")

    def answer(columns: list[str], found: Iterable[list[Cell]]) -> Result:
        return collect(columns, islice(found, offset, None), rows)

    with limits.turn() as deadline:
        if question is Question.RANK:
            return answer(["url", "pagerank", "links_in", "links_out"], _ranked(load(site, deadline)))
        if question is Question.BROKEN:
            return answer(["url", "problem", "linked_from", "redirected_from"], _broken(load(site, deadline)))
        url = _typed(url)
        if question is Question.PATH:
            network = load(site, deadline, also=(target := _typed(target)))
            way = network.path(_index(network, site, url), _index(network, site, target), deadline.check)
            result = answer(["step", "url"], ([step, network.nodes[at].url] for step, at in enumerate(way)))
            result.notes += [] if way else [f"No links lead from {url} to {target}."]
            return result
        backwards = question is Question.TO
        network = load(site, deadline, also=url if backwards else "")
        found = network.hops_from(_index(network, site, url), hops, backwards=backwards).tolist()
        reached = sorted((hop, node.url) for hop, node in zip(found, network.nodes, strict=True) if hop > 0)
        return answer(["url", "hops"], ([page, hop] for hop, page in reached))


def _typed(url: str) -> str:
    try:
        return urls.typed_page(url)
    except ValueError as error:
        raise Refused(str(error) if url else "name the URL of a page") from None


def _index(network: "Network", site: Site, url: str) -> int:
    if (found := network.index(url)) < 0:
        raise Refused(f"{url} is not in the link graph of {site.slug}; `crawlmgr why` says what became of it")
    return found


def load(site: Site, deadline: limits.Deadline, also: str = "") -> "Network":
    """The graph of the published snapshot. `also` adds a URL that the run did not ask for, as on another host."""
    from stages.corpus.graph.network import Network

    snapshot = SiteState.objects.filter(site=site).values_list("published", flat=True).first()
    if snapshot is None:
        raise Refused(f"{site.slug} has published nothing yet")
    file = site.files.filter(kind=File.Kind.GRAPH, named_by=snapshot).first()
    if file is None:
        raise Refused(f"the snapshot of {site.slug} has no link graph; rerun its dedupe stage to make one")
    with limits.reading_files():
        found = nodes.read(file.name)
        if also and urls.key(also) not in {urls.key(node.url) for node in found}:
            found.append(Node(also))
        tombstones = Tombstones()
        found = [node for node in found if not node.is_covered_by(tombstones)]
        _find_moved_links(site, found)
        return Network(found, deadline.check)


def _find_moved_links(site: Site, found: list[Node]) -> None:
    """A takedown by an earlier version left the old names of the files that it replaced. Pages have the new."""
    stored = set(site.files.filter(kind__in=[File.Kind.LINKS, File.Kind.PACKED]).values_list("name", flat=True))
    if moved := [node for node in found if node.links_file and node.links_file not in stored]:
        pages = database.in_pieces(site.pages.all(), "url", "links_file__name")
        current = {urls.key(url): name for rows in pages for _, url, name in rows}
        for node in moved:
            node.links_file = current.get(urls.key(node.url)) or ""


def _ranked(network: "Network") -> Iterator[list[Cell]]:
    import numpy as np

    links_in, links_out = np.zeros((2, len(network.nodes)), np.int64)
    for sources, targets in network.links():
        np.add.at(links_in, targets, 1)
        np.add.at(links_out, sources, 1)
    scores = network.pagerank().tolist()
    for at in sorted(range(len(scores)), key=lambda at: (-round(scores[at], 12), network.nodes[at].url)):
        yield [network.nodes[at].url, scores[at], int(links_in[at]), int(links_out[at])]


def _broken(network: "Network") -> Iterator[list[Cell]]:
    import numpy as np

    failing = np.array([bool(node.failure) for node in network.nodes], bool)
    linked_from = defaultdict(list)
    for sources, targets in network.links():
        for source, target in zip(sources[failing[targets]].tolist(), targets[failing[targets]].tolist(), strict=True):
            linked_from[target].append(network.nodes[source].url)
    for target in sorted(linked_from, key=lambda at: (-len(linked_from[at]), network.nodes[at].url)):
        node, redirects = network.nodes[target], " ".join(sorted(network.redirects.get(target, [])))
        for page in sorted(linked_from[target]):
            yield [node.url, Reason(node.failure).label, page, redirects]
