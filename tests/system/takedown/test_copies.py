"""What is taken down stays gone, under any address, and those who follow the corpus are told."""

import io
import json

import pytest
from django.core.management import call_command

from analytics.queries import lookup
from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Refused
from crawlmgr.system.takedown import operations
from stages.corpus import exports
from stages.corpus.tombstones import Tombstones
from stages.models import Fingerprint, Tombstone
from stages.upkeep import deletion
from tests.support import posts
from tests.support.crawling import crawl, rerun
from tests.support.jobs import do, files_holding, purge
from tests.support.processes import read_jsonl
from tests.support.web import Answer, page, prose, tree

WORDS = "a private person"


def person(ending=""):
    return page(WORDS, extra=f"{prose('a life', 10)}{ending}")


def site(**more):
    routes = {f"/{name.replace('_', '-')}": answer for name, answer in more.items()}
    return tree(4) | routes | {"/": page("home", "/p1", "/p2", "/p3", *routes)}


PLAIN = ["/", "/p1", "/p2", "/p3"]
PRINTED = person("<p>Printed at home.</p>")


@pytest.mark.parametrize("target", ["person", "person-print"])
def test_a_near_duplicate_on_the_same_site_goes_with_it(stored, serve, target):
    web = serve(site(person=person(), person_print=PRINTED), etags=True)
    crawled = crawl(web)
    assert operations.take_down(web.url + target, "test").records == 1
    for path in ("person", "person-print"):
        with pytest.raises(Refused, match="taken down"):
            lookup.latest(web.url + path)
    assert crawled.paths == crawl(web).paths == PLAIN
    purge()
    assert files_holding(WORDS, stored) == [] and WORDS not in str(list(Fingerprint.objects.values()))


def test_copies_at_new_urls_stay_away_and_their_pages_are_not_kept(stored, serve, api):
    web, other = serve(site(person=person()), etags=True), serve(site(), etags=True)
    crawl(web)
    operations.take_down(f"{web.url}person", "test")
    purge()
    web.routes, other.routes = site(moved=person(), printed=PRINTED), site(mirror=person())
    for _ in range(2):
        again, elsewhere = crawl(web), crawl(other, name="other")
        assert again.paths == elsewhere.paths == PLAIN
        assert again.fates("extract")["/printed"] == elsewhere.fates("extract")["/mirror"] == Reason.TAKEN_DOWN
        purge()
        assert files_holding(WORDS, stored) == []
    assert rerun(again, "extract").paths == rerun(again, "fetch").paths == PLAIN
    purge()
    assert files_holding(WORDS, stored) == []
    assert WORDS not in api.post("read/", {"urls": [f"{other.url}mirror"], "site": "other"}).text
    web.routes["/moved"] = page("something else")
    assert crawl(web).holding("something else") == 1


def test_a_page_that_once_showed_a_copy_loses_only_that_version(stored, serve):
    web = serve(site(person=person(), news=PRINTED))
    crawl(web)
    web.routes["/news"] = page("the weather")
    crawled = crawl(web)
    operations.take_down(f"{web.url}person", "test")
    purge()
    assert files_holding(WORDS, stored) == []
    assert rerun(crawled, "extract").holding("the weather") == crawl(web).holding("the weather") == 1


def test_a_front_page_that_shows_it_is_hidden_but_not_banned(stored, serve):
    web = serve(site(person=person()))
    web.routes["/"] = Answer(person().body.replace("<nav>", '<nav><a href="/person">x</a><a href="/p1">y</a>'))
    crawl(web)
    operations.take_down(f"{web.url}person", "test")
    purge()
    assert files_holding(WORDS, stored) == [] and crawl(web).paths == ["/p1"]


def test_pages_that_share_its_prose_but_not_its_data_stay(stored, serve):
    web = serve(site(**{f"item{n}": person(f"<p>Price: ${n}9.00</p>") for n in (1, 2)}))
    crawl(web)
    operations.take_down(f"{web.url}item1", "test")
    purge()
    assert "/item2" in crawl(web).paths


def test_the_feed_reports_it_before_and_after_the_purge_and_from_any_earlier_run(stored, serve, tmp_path, api):
    def removed(run):
        call_command("export", "--since", run.pk, "--output", tmp_path / "feed.jsonl")
        assert WORDS not in (tmp_path / "feed.jsonl").read_text()
        return {entry["id"] for entry in read_jsonl(tmp_path / "feed.jsonl") if entry["change"] == "removed"}

    web = serve(site(person=person(), person_print=PRINTED, left=page("one that left")))
    first = crawl(web, name="lives")
    ids = {urls.split(record.url).path: record.id for record in first.records}
    del web.routes["/left"]
    second = crawl(web)
    operations.take_down(f"{web.url}person", "test"), operations.take_down(f"{web.url}left", "test")
    for step in (lambda: None, purge, lambda: crawl(web)):
        step()
        assert (removed(first.run), removed(second.run)) == ({ids["/person"], ids["/left"]}, {ids["/person"]})
    assert [(one["change"], one["id"]) for one in api.all("sites/lives/changes/")] == [("removed", ids["/person"])]
    last = crawl(web)
    assert removed(last.run) == set()

    deletion.delete(last.site)
    for _ in range(2):
        assert (removed(first.run), removed(last.run)) == (set(ids.values()), {ids[path] for path in PLAIN})
        assert {one["id"] for one in api.all("sites/lives/changes/")} == {ids[path] for path in PLAIN}
        do("deleted_sites")


def test_a_feed_of_a_tag_tells_of_its_deleted_sites(stored, serve, tmp_path):
    gone, kept = (crawl(serve(tree(2, name)), tags=["news"]) for name in ("gone", "kept"))
    ids = {record.id for record in gone.records}
    deletion.delete(gone.site)
    call_command("export", "--tag", "news", "--since", kept.run.pk, "--output", tmp_path / "feed.parquet")
    call_command("export", "--tag", "news", "--since", kept.run.pk, "--output", tmp_path / "feed.jsonl")
    assert {(one["change"], one["id"]) for one in read_jsonl(tmp_path / "feed.jsonl")} == {
        ("removed", pk) for pk in ids
    }


@pytest.mark.parametrize(("target", "left"), [("posts/1", ["/", "/posts/2"]), ("feed", ["/"])])
def test_records_with_urls_of_their_own_go_by_those_or_with_their_page(install, serve, target, left):
    def feed(**texts):
        found = {f"{web.url}posts/{name[1:]}": f"{words} {prose(name)}" for name, words in texts.items()}
        return Answer(json.dumps(found), type="application/x-posts")

    def paths():
        return sorted(urls.split(record["url"]).path for record in crawlmgr.export())

    crawlmgr, web = install(**posts.SETTING), serve({"/": page("home", "/feed")})
    web.routes["/feed"] = feed(n1=WORDS, n2="the harbour")
    crawlmgr("crawl", web.url, "--allow-private", "--delay", "0")
    assert f"{3 - len(left)} published record" in crawlmgr("takedown", web.url + target).stdout
    assert paths() == left and files_holding(WORDS, crawlmgr.home / "files") == []
    crawlmgr("crawl", web.url)
    assert paths() == left and files_holding(WORDS, crawlmgr.home / "files") == []
    web.routes["/feed"] = feed(n1=f"{WORDS}, edited", n2="the harbour", n3="the quay")
    crawlmgr("crawl", web.url)
    assert paths() == left + ["/posts/3"] * (target != "feed") and files_holding(WORDS, crawlmgr.home / "files") == []


def test_a_column_of_urls_is_judged_as_each_is(db):
    import pyarrow as pa

    targets = ["https://a.test/x", "http://a.test:81/y?b=1&a=2", "ftp://a.test/z", "https://a.test/%7Eme"]
    stones = Tombstones([*(Tombstone(target=one) for one in targets), Tombstone(target="b.test", is_domain=True)])
    found = [
        *targets,
        "http://a.test/x?utm_source=q",
        "https://a.test/x/",
        "http://a.test:81/y?a=2&b=1",
        "https://a.test/z",
    ]
    found += [
        "https://a.test/~me",
        "https://w.b.test:8/",
        "https://ab.test/",
        "https://c.test/?u=//b.test/",
        "",
        "urn:x",
    ]
    assert stones.covered(pa.chunked_array([found])).to_pylist() == [bool(url) and stones.cover(url) for url in found]


def test_short_items_that_other_pages_share_stay_there(stored, serve):
    def shelf(name):
        return Answer(f"<main><p>Out of stock</p><p>{prose(name, 1)[3:]}<a href=/b></a><a href=/c></a></main>")

    web = serve({"/": shelf("a"), "/b": shelf("b"), "/c": shelf("b")})
    crawled = crawl(web, item_selector="p", similarity=1)
    operations.take_down(f"{web.url}b", "test")
    purge()
    assert crawl(web).holding("Out of stock") == 1 and crawled.paths == ["/", "/"]
    assert exports.write(exports.published([crawled.site]), exports.WARC, io.BytesIO()).count == 1


def test_a_page_that_once_showed_another_s_text_does_not_take_that_page_with_it(stored, serve):
    web = serve(site(person=person()))
    for shown in (person(), web.routes["/p1"], person()):
        web.routes["/person"] = shown
        crawl(web)
    operations.take_down(f"{web.url}person", "test")
    purge()
    assert crawl(web).paths == PLAIN and files_holding(WORDS, stored) == []
