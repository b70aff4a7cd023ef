"""What a run adds to storage follows what changed."""

from stages.models import File
from tests.support.crawling import crawl
from tests.support.web import page


def shop(token, news="no news"):
    head = f'<meta name="csrf-token" content="{token}">'
    inner = {f"/p{n}": page(news if n == 1 else f"item {n}", head=head) for n in range(1, 60)}
    return {"/": page("home", *inner, head=head)} | inner


def added(crawled):
    found = {}
    for kind, size in File.objects.filter(run=crawled.run).values_list("kind", "size"):
        found[kind] = found.get(kind, 0) + size
    return found


def test_a_fresh_token_on_every_page_stores_no_record_or_link_again(state, serve):
    web = serve(shop("a"))
    first = crawl(web)
    records = first.records
    web.routes = shop("b")
    second = crawl(web)
    assert added(second).keys() == {"pages", "urls", "manifest", "graph"}
    assert second.records == records
    web.routes = shop("c", "a comet")
    third = crawl(web)
    assert third.holding("a comet") == 1
    assert added(third)["records"] < added(first)["records"] / 3


def test_a_run_that_finds_nothing_new_adds_three_small_files(state, serve):
    web = serve(shop("a"), etags=True)
    crawl(web)
    sizes = added(crawl(web))
    assert sizes.keys() == {"urls", "manifest", "graph"}
    assert max(sizes.values()) < 1500
