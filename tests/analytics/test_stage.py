from datetime import timedelta

import pytest
from django.utils import timezone

from analytics import takedown
from analytics.mongo import loading
from analytics.queries import running
from analytics.queries.query import Query
from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Unavailable
from stages.corpus import publishing
from stages.corpus.tombstones import Tombstones
from stages.models import Routine, Run, Snapshot, StageRun, Tombstone
from stages.upkeep import deletion
from tests.support.crawling import assert_counts_add_up, crawl, rerun
from tests.support.servers import free_port
from tests.support.web import page, tree

pytestmark = pytest.mark.usefixtures("state", "duckdb_in_process")
services = pytest.mark.services


def count(**values):
    result = running.run(Query(measures=["count"], **values))
    return result.rows[0][0], result.backend


@pytest.fixture
def switch_off(settings, monkeypatch):
    monkeypatch.setattr("pymongo.common.MIN_HEARTBEAT_INTERVAL", 0.02)  # or each refused connection takes 0.5 s

    def off():
        settings.MONGODB_URL, settings.MONGODB_CONNECT_SECONDS = f"mongodb://127.0.0.1:{free_port()}/none", 0.05

    return off


def test_without_mongodb_the_stage_only_counts(serve):
    site = serve(tree(3) | {"/p2": page("page 1")})
    assert "analytics" not in crawl(site).run.current_stage_runs()
    stage = crawl(site, analytics=True).stage("analytics")
    assert (stage.status, stage.inputs, stage.reasons) == (StageRun.Status.DONE, 2, {Reason.LOADED: 2})
    assert count() == (2, "duckdb")


def test_with_mongodb_down_the_run_ends_and_the_wait_grows(serve, switch_off, catch_up):
    switch_off()
    site = serve(tree(3))
    crawled = crawl(site, analytics=True)
    stage = crawled.stage("analytics")
    assert (crawled.run.status, stage.status) == (Run.Status.SUCCEEDED, StageRun.Status.RETRYING)
    assert "MongoDB is failing" in stage.detail
    assert count() == (3, "duckdb")
    for lasted, wait in [(40, 40), (86_400, 600)]:
        StageRun.objects.filter(pk=stage.pk).update(finished_at=timezone.now() - timedelta(seconds=lasted))
        assert round((catch_up() - timezone.now()).total_seconds(), -1) == wait
    Tombstone.objects.create(target=site.url)
    with pytest.raises(Unavailable, match="MongoDB"):
        takedown.purge(Tombstones())


@services
def test_the_stage_is_made_up_for_when_mongodb_is_back(serve, mongo, settings, switch_off, catch_up):
    url, site = settings.MONGODB_URL, serve(tree(3))
    switch_off()
    first = crawl(site, analytics=True)
    second = rerun(crawl(site), "analytics")
    asked = len(site.log)
    settings.MONGODB_URL = url
    catch_up()
    for crawled in (first, second):
        stage = crawled.stage("analytics")
        assert (stage.status, stage.produced, stage.detail) == (StageRun.Status.DONE, 3, "")
        assert_counts_add_up(crawled.run)
    assert not StageRun.objects.filter(status=StageRun.Status.RETRYING).exists()
    assert (count(), count(all_runs=True), len(site.log)) == ((3, "mongodb"), (6, "mongodb"), asked)


@services
def test_a_rerun_leaves_no_stale_or_doubled_document(serve, mongo):
    crawled = crawl(serve(tree(5)), analytics=True)
    for stage in ("analytics", "dedupe", "extract", "fetch"):
        rerun(crawled, stage)
        assert [len(document["_spans"]) for document in mongo.records.find()] == [1] * 5, stage
    type(crawled.site).objects.update(follow_only=["p1"], analytics_fields=["title"])
    rerun(crawled, "extract")
    assert [("title" in each, "text" in each) for each in mongo.records.find()] == [(True, False)] * 4
    assert count(all_runs=True) == (4, "mongodb")


@services
def test_an_unchanged_record_is_stored_once_for_all_runs(serve, mongo):
    site = serve(tree(5))
    first = crawl(site, analytics=True)
    site.routes["/p1"] = page("a comet")
    crawl(site)
    assert mongo.records.count_documents({}) == 6
    assert (count(search="comet"), count(search="comet", runs=[first.run.pk])) == ((1, "mongodb"), (0, "mongodb"))
    Snapshot.objects.filter(run=first.run).delete()  # as retention does
    assert count(all_runs=True) == (10, "mongodb")


@services
def test_half_a_load_is_never_seen(publish, mongo, catch_up, monkeypatch):
    snapshot = publish("shop", {"/a": {}, "/b": {}})
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(loading._Load, "mark_whole", lambda load: 1 / 0)
        loading.load(snapshot, lambda: None)
    assert count() == (2, "duckdb")
    catch_up()
    assert (count(), mongo.records.count_documents({})) == ((2, "mongodb"), 2)


@services
def test_a_load_that_a_rerun_has_overtaken_changes_nothing(serve, mongo):
    crawled = crawl(serve(tree(3)), analytics=True)
    overtaken = crawled.run.snapshots.get()
    rerun(crawled, "extract")
    loading.load(overtaken, lambda: None)
    assert (count(), mongo.records.count_documents({})) == ((3, "mongodb"), 3)


@services
def test_a_held_snapshot_is_loaded_only_once_it_is_approved(serve, mongo, catch_up):
    site = serve(tree(12))
    crawl(site, analytics=True)
    site.routes = {"/": page("all that is left")}
    held = crawl(site)
    catch_up()
    assert (count(), count(all_runs=True), held.stage("analytics").inputs) == ((12, "mongodb"), (12, "mongodb"), 0)
    Routine.objects.update(due_at=None)
    publishing.approve(held.site, "test")
    assert Routine.objects.get(name="analytics").due_at
    catch_up()
    assert (count(), held.stage("analytics").reasons) == ((1, "mongodb"), {Reason.LOADED: 1})


@services
def test_documents_expire_after_a_year_and_are_not_loaded_again(publish, mongo, catch_up):
    snapshot = publish("shop", {"/a": {}})
    catch_up()
    life = mongo.loads.find_one()["expires_at"] - snapshot.published_at
    assert abs(life - timedelta(days=365)) < timedelta(milliseconds=1)
    Snapshot.objects.update(published_at=timezone.now() - timedelta(days=370))
    for collection in (mongo.loads, mongo.places):
        collection.update_many({}, {"$set": {"expires_at": timezone.now() - timedelta(days=5)}})
    catch_up()
    assert (mongo.records.count_documents({}), mongo.places.count_documents({})) == (0, 0)
    assert count() == (1, "duckdb")


@services
def test_an_outsize_record_is_cut_and_keeps_no_other_out(publish, mongo, catch_up, monkeypatch):
    monkeypatch.setattr(loading, "MAX_DOCUMENT_BYTES", 5000)
    publish("shop", {"/a": {"text": "word " * 2000}, "/b": {"fields": {"big": 10**30, "long": "x" * 9000}}, "/c": {}})
    catch_up()
    assert sorted(len(document["text"]) for document in mongo.records.find()) == [10, 10, 1000]


@services
def test_a_purge_and_a_deleted_site_leave_no_document(publish, mongo, catch_up):
    publish("shop", {"/a": {"text": "old"}, "/b": {}})
    publish("shop", {"/a": {"text": "new"}, "/b": {}})
    publish("news.shop", {"/": {}})
    diary = publish("diary", {"/": {}}).site
    catch_up()
    Tombstone.objects.create(target="https://shop.test/a")
    Tombstone.objects.create(target="news.shop.test", is_domain=True)
    takedown.purge(Tombstones())
    deletion.delete(diary)
    catch_up()
    assert mongo.records.distinct("url") == ["https://shop.test/b"]
