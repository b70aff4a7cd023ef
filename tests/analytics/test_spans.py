import random

import pytest

from analytics import history, rows
from analytics.mongo import loading, loads
from analytics.queries import running
from analytics.queries.query import Query
from crawlmgr.engine import urls
from tests.support.crawling import crawl, rerun
from tests.support.web import page, tree

pytestmark = [pytest.mark.services, pytest.mark.usefixtures("state", "duckdb_in_process")]


def answer(backend, **values):
    query = Query(group_by=["run", "url", "content_hash"], measures=["count"], backend=backend, **values)
    return sorted(running.run(query).rows)


def test_a_load_writes_only_the_documents_that_come_or_go(serve, mongo):
    site = serve(tree(5))
    crawl(site, analytics=True)
    before = list(mongo.records.find())
    crawl(site)
    assert list(mongo.records.find()) == before
    site.routes["/p1"] = page("a comet")
    crawl(site)
    assert {one["url"] for one in mongo.records.find() if one not in before} == {f"{site.url.rstrip('/')}/p1"}
    assert answer("mongodb", all_runs=True) == answer("duckdb", all_runs=True)


@pytest.mark.parametrize("seed", range(2))
def test_loads_may_overlap_die_and_come_in_any_order(serve, mongo, catch_up, seed):
    chance, site = random.Random(seed), serve(tree(6))
    for day in range(6):
        site.routes[f"/p{chance.randrange(3, 6)}"] = page(f"a comet of day {day}")
        crawled = crawl(site)
    type(crawled.site).objects.update(analytics=True)
    snapshots = history.published(type(crawled.site).objects.all(), all_runs=True)
    waiting, under_way = chance.sample(snapshots * 2, 12), []
    while waiting or under_way:
        if waiting and (not under_way or chance.random() < 0.25):
            under_way.append(loading.load_files(waiting.pop(), afresh=chance.random() < 0.5))
        load = chance.choice(under_way)
        if chance.random() < 0.1 or next(load, None) is None:
            under_way.remove(load)
        if runs := mongo.loads.distinct("run"):
            assert answer("mongodb", runs=runs) == answer("duckdb", runs=runs)
    catch_up()
    assert answer("mongodb", all_runs=True) == answer("duckdb", all_runs=True)
    assert mongo.records.count_documents({}) == len({tuple(row[1:3]) for row in answer("duckdb", all_runs=True)})


def test_documents_of_version_1_are_read_beside_later_ones(serve, mongo):
    site = serve(tree(4))
    first = crawl(site, analytics=True)
    snapshot = first.run.snapshots.get()
    marker = mongo.loads.find_one()
    seen = {name: marker[name] for name in ("load", "run", "crawled_at", "published_at")}
    mongo.places.drop()
    mongo.loads.update_many({}, {"$unset": {"chain": "", "position": ""}})
    mongo.records.update_many(
        {}, {"$unset": {"_spans": ""}, "$set": {"_seen": [seen], "_expires_at": marker["expires_at"]}}
    )
    ids = {urls.digest(part.file, row) for part in rows.parts(snapshot) for row in part.rows}
    assert (set(mongo.records.distinct("_id")), seen["load"]) == (ids, loads.token(snapshot))
    assert answer("mongodb") == answer("duckdb")
    site.routes["/p1"] = page("a comet")
    rerun(crawl(site), "dedupe")
    assert answer("mongodb", all_runs=True) == answer("duckdb", all_runs=True)
    assert (mongo.records.count_documents({}), mongo.records.count_documents({"_expires_at": {"$ne": None}})) == (5, 1)


def test_duckdb_counts_many_records_though_mongodb_has_them(serve, mongo, monkeypatch):
    crawl(serve(tree(4)), analytics=True)
    monkeypatch.setattr(running, "MANY_RECORDS", 3)
    assert running.run(Query(measures=["count"])).backend == "duckdb"
    assert running.run(Query(measures=["count"], search="page")).backend == "mongodb"
