import pytest

from crawlmgr.engine.dedupe import finder
from crawlmgr.engine.outcomes import Reason
from stages.corpus import deduplication, snapshots
from stages.dedupe import Dedupe
from stages.models import Page, Snapshot
from stages.reporting import explain
from tests.support.crawling import crawl, rerun
from tests.support.web import page, prose

STORY = prose("a long story", 12)


def copy(ending="", head=""):
    return page("the story", extra=f"{STORY}{ending}", head=head)


@pytest.mark.parametrize("order", [1, -1])
def test_the_survivor_does_not_depend_on_the_order_of_fetching(state, serve, order):
    copies = {"/story": copy(), "/story?view=1": copy(), "/print/story": copy("<p>Printed at home.</p>")}
    crawled = crawl(serve({"/": page("home", *list(copies)[::order])} | copies))
    assert crawled.paths == ["/", "/story"]
    assert crawled.fates("dedupe")["/story?view=1"] is Reason.EXACT_DUPLICATE
    assert crawled.fates("dedupe")["/print/story"] is Reason.NEAR_DUPLICATE


def test_each_duplicate_names_its_survivor(state, serve):
    web = serve({"/": page("home", "/a", "/copy"), "/a": copy(), "/copy": copy("<p>A word more.</p>")})
    survivor = next(record for record in crawl(web).records if record.url.endswith("/a"))
    manifest = snapshots.visible(Snapshot.objects.get()).to_pylist()
    assert [row["duplicate_of"] for row in manifest if row["url"].endswith("/copy")] == [survivor.id]
    assert survivor.url in explain.why(f"{web.url}copy")[0].fates[-1].detail


def test_a_published_survivor_stays_one(state, serve):
    web = serve({"/": page("home", "/a/long/address"), "/a/long/address": copy()})
    crawl(web)
    web.routes |= {"/": page("home", "/s", "/a/long/address"), "/s": copy()}
    assert crawl(web).paths == ["/", "/a/long/address"]


def test_the_canonical_copy_survives(state, serve):
    head = '<link rel="canonical" href="/the/real/one">'
    web = serve({"/": page("home", "/s", "/the/real/one"), "/s": copy(head=head), "/the/real/one": copy(head=head)})
    assert crawl(web).paths == ["/", "/the/real/one"]


def test_a_canonical_link_alone_drops_nothing(state, serve):
    web = serve({"/": page("home", "/a"), "/a": page("another text", head='<link rel="canonical" href="/">')})
    assert crawl(web).paths == ["/", "/a"]


@pytest.mark.parametrize(
    "data",
    [
        "<p>Price: ${}9.00</p>",
        "<p>This page is about version 3.{}.1 of the chart.</p>",
        "<table><tr><th>Berth</th><th>Depth</th></tr><tr><td>East</td><td>{} m</td></tr></table>",
        "<pre><code>depth = sound({})</code></pre>",
    ],
)
def test_pages_that_differ_in_their_data_are_all_kept(state, serve, data):
    routes = {f"/{number}": page("a frame", extra=data.format(number) + STORY) for number in (1, 2, 3)}
    assert crawl(serve({"/": page("home", *routes)} | routes)).paths == ["/", *routes]


def test_many_short_slices_give_the_snapshot_that_one_gives(stored, serve, settings, monkeypatch):
    def result():
        manifest = snapshots.visible(Snapshot.objects.first())
        return manifest, crawled.fates("dedupe"), sorted(Page.objects.values_list("url", "rank"))

    settings.COMMIT_PAGES = 5
    long = prose("a longer story", 24)
    routes = {
        f"/{n}": page(f"story {n % 9}", "/0", extra=f"{prose(n % 9, 12)}<p>{'So. ' * (n // 9)}</p>") for n in range(27)
    }
    routes |= {f"/long{n}": page("the long one", extra=f"{long}<p>Edition {'x' * n}.</p>") for n in range(3)}
    crawled = crawl(serve({"/": page("home", *routes)} | routes))
    at_once, slices = result(), []
    Page.objects.update(rank=0)
    settings.SLICE_SECONDS, work = 0, Dedupe.work
    monkeypatch.setattr(finder, "_SUSPECTS_AT_ONCE", 4)
    monkeypatch.setattr(deduplication, "PIECE", 7)

    def noting(self, slice):
        slices.append(slice)
        if len(slices) == 12:  # as a restore or a purge would
            for path in stored.rglob("scratch-*"):
                path.unlink()
        work(self, slice)

    monkeypatch.setattr(Dedupe, "work", noting)
    rerun(crawled, "dedupe")
    assert result() == at_once and len(crawled.records) == 11
    assert len(slices) > 30 and not list(stored.rglob("scratch-*"))
