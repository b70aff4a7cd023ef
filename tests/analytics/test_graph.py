import io
import random

import networkx
import pytest
from django.core.files.storage import default_storage

from analytics.graph import questions
from analytics.graph.questions import Question
from crawlmgr.errors import Refused
from sites.models import Site
from stages import files
from stages.corpus.graph import nodes
from stages.corpus.graph.building import ranks
from stages.corpus.graph.network import Network
from stages.corpus.graph.nodes import Node
from stages.files import tables
from stages.models import Entry, Fate, File, Page, Tombstone
from tests.support.crawling import crawl
from tests.support.jobs import purge
from tests.support.web import Answer, page, redirect, tree

pytestmark = [pytest.mark.usefixtures("state"), pytest.mark.one_database]

OUTSIDE = "http://127.0.0.1:9/elsewhere"  # out of scope, so it is never asked for


@pytest.fixture
def site(serve):
    return serve(
        {
            "/": page("home", "/hub", "/old", "/gone", "/#top"),
            "/hub": page("hub", "/a", "/b", "/a?utm_source=hub", "/moved"),
            "/a": page("a", "/", "/b", OUTSIDE),
            "/b": page("b", "/c", "/gone", "/error"),
            "/c": page("c"),
            "/old": redirect("/older", 301),
            "/older": redirect("/b"),
            "/moved": redirect("/gone", 301),
            "/error": Answer("Forbidden", 403),
        }
    )


@pytest.fixture
def ask(site):
    crawled = crawl(site, follow_only=["/hub"])

    def question(kind, path="", **options):
        rows = questions.ask(crawled.site, Question(kind), site.origin * path.startswith("/") + path, **options).rows
        return [[cell.replace(site.origin, "") if isinstance(cell, str) else cell for cell in row] for row in rows]

    return question


def test_links_are_followed_both_ways_and_through_redirects(ask):
    assert ask("to", "/b") == ask("to", "/old") == [["/", 1], ["/a", 1], ["/hub", 1]]
    assert ask("to", "/c", hops=2) == [["/b", 1], ["/", 2], ["/a", 2], ["/hub", 2]]
    assert ask("from", "/a", hops=2) == [["/", 1], ["/b", 1], ["/c", 2], ["/error", 2], ["/gone", 2], ["/hub", 2]]
    assert ask("from", "/c", hops=100) == []
    assert ask("to", OUTSIDE) == [["/a", 1]]
    with pytest.raises(Refused, match="not in the link graph"):
        ask("from", "/unknown")


def test_broken_links_are_listed_with_their_sources_after_the_frontier_is_gone(ask):
    Fate.objects.all().delete()
    Entry.objects.all().delete()
    assert ask("broken") == [
        *(["/gone", "not found", source, "/moved"] for source in ("/", "/b", "/hub")),
        ["/error", "access denied", "/b", ""],
    ]


def test_a_crawls_pagerank_agrees_with_networkx(ask):
    links = {"/": "/hub /b /gone", "/hub": "/a /b /gone", "/a": "/ /b", "/b": "/c /gone /error"}
    graph = networkx.DiGraph({source: targets.split() for source, targets in links.items()})
    rows = ask("rank")
    assert {url: score for url, score, *_ in rows} == pytest.approx(pagerank(graph), abs=1e-7)
    assert {url: counts for url, _, *counts in rows} == {n: [graph.in_degree(n), graph.out_degree(n)] for n in graph}


def pagerank(graph):
    """networkx's own version without SciPy."""
    return networkx.algorithms.link_analysis.pagerank_alg._pagerank_python(graph, tol=1e-13, max_iter=1000)


def test_pagerank_agrees_with_networkx_on_a_large_graph_in_many_files():
    pick, names = random.Random(1), [f"https://graph.test/{n}" for n in range(1000)]
    links = {url: [names[int(pick.random() ** 3 * 1000)] for _ in range(pick.randrange(12))] for url in names}
    for start in range(0, 1000, 200):
        tables.write_links(
            [tables.Links(url, links[url], []) for url in names[start : start + 200]], file := io.BytesIO()
        )
        file.seek(0)
        files.store().write(f"links-{start}", file)
    scores = Network([Node(url, f"links-{n // 200 * 200}") for n, url in enumerate(names)]).pagerank()
    graph = networkx.DiGraph({url: set(targets) - {url} for url, targets in links.items()})
    assert dict(zip(names, scores, strict=True)) == pytest.approx(pagerank(graph), abs=1e-8)
    assert (ranks(scores) == 0).mean() > 0.7


def test_the_best_linked_page_is_fetched_first_next_time(serve):
    leaves = [f"/p{n}" for n in range(8)]
    site = serve({"/": page("home", *leaves), "/star": page("star")} | {path: page(path, "/star") for path in leaves})
    crawl(site)
    assert site.page_paths[-1] == "/star"
    assert list(Page.objects.filter(rank__gt=0).values_list("url", flat=True)) == [f"{site.origin}/star"]
    site.log.clear()
    crawl(site)
    assert site.page_paths[:2] == ["/", "/star"]


def test_a_recrawl_sees_changed_links_and_adds_little(serve):
    site = serve(tree(40), etags=True)
    crawl(site)
    first = sum(File.objects.values_list("size", flat=True))
    site.routes["/p1"] = page("page 1", "/p39")
    crawled = crawl(site)
    assert questions.ask(crawled.site, Question.FROM, f"{site.origin}/p1").rows == [[f"{site.origin}/p39", 1]]
    assert crawled.run.files.get(kind=File.Kind.GRAPH).size < 0.02 * first


def test_a_takedown_hides_a_page_at_once_and_then_leaves_its_url_in_no_graph_file(ask, site):
    Tombstone.objects.create(target=f"{site.origin}/b")
    hidden = ask("from", "/", hops=9)
    assert hidden == [["/gone", 1], ["/hub", 1], ["/a", 2]]
    with pytest.raises(Refused, match="not in the link graph"):
        ask("to", "/b")
    before = File.objects.get(kind=File.Kind.GRAPH).name
    purge()
    assert not default_storage.exists(before)
    assert f"{site.origin}/b'" not in repr(nodes.read(File.objects.get(kind=File.Kind.GRAPH).name))
    assert ask("from", "/", hops=9) == hidden


def test_links_are_found_after_their_file_was_replaced(ask):
    before = ask("rank")
    for file in File.objects.filter(kind=File.Kind.LINKS):
        files.store().write(f"{file.name}.new", io.BytesIO(files.store().read(file.name)))
        files.store().delete(file.name)
        File.objects.filter(pk=file.pk).update(name=f"{file.name}.new")
    assert ask("rank") == before


def test_a_graph_may_be_empty():
    assert len(ranks(Network([]).pagerank())) == 0


def test_a_path_is_a_shortest_one_and_answers_are_paged(ask, site, admin, api, command):
    def path(start, end):
        return [url for _, url in ask("path", start, target=site.origin + end)]

    assert path("/a", "/hub") == ["/a", "/", "/hub"] and path("/hub", "/c") == ["/hub", "/b", "/c"]
    assert (path("/a", "/a"), path("/c", "/")) == (["/a"], [])
    assert ask("rank", limit=2, offset=3) == ask("rank")[3:5]
    slug, ends = Site.objects.get().slug, {"url": f"{site.origin}/a", "target": f"{site.origin}/c"}
    assert len(api.get(f"links/{slug}/", {"question": "path", "offset": 1} | ends).json()["rows"]) == 2
    assert f"{site.origin}/b" in command("links", slug, "--path", *ends.values()).out
    assert "2 links" in admin.get("/admin/links/", {"question": "path"} | ends).text
    missing = admin.get("/admin/links/", {"question": "from", "url": f"{site.origin}/unknown"}).text
    assert "not in the link graph" in missing and "crawlmgr why" not in missing
