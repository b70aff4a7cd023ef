"""One suite of queries with known answers, for both back ends."""

from datetime import UTC, datetime

import pytest

from analytics.queries import running
from analytics.queries.query import Query
from crawlmgr.errors import Refused
from sites.models import Site
from stages.models import Tombstone

SHOP = {
    "/oak": {"text": "An oak table (solid).", "fields": {"price": 120, "sku": "007", "size": {"cm": 90}, "new": True}},
    "/elm": {"text": "An elm chair", "fields": {"price": 45.5, "sku": 7, "added": "2025-12-31T23:00", "tags": ["a"]}},
    "/ash": {"text": "Ein Stuhl aus ÖSTERREICH", "language": "de", "fields": {"price": "on request", "$odd.name": 1}},
    "/yew": {"text": "A yew bow, 100% yew", "fields": {"price": 120.0, "added": "2026-02-30", "sku": None}},
}
NEWS = {
    "/tide": {"text": "High tide at noon", "fetched_at": "2026-01-01T00:00:00Z", "metadata": {"date": "2025-06-01"}},
    "/storm": {"text": "A storm felled an oak", "fetched_at": "2026-02-15T23:59:59Z", "metadata": {"author": "$title"}},
}
OLD_NEWS = {"/tide": {"text": "Low tide", "fetched_at": "2025-12-01T08:00:00Z"}}


def titles(*where, **values):
    return {"where": list(where), "show": ["title"]} | values


def total(*measures, **values):
    return {"measures": list(measures)} | values


KNOWN = [
    (total("count"), [[6]]),
    (total("count", sites=["news"]), [[2]]),
    (total("count", tags=["Retail"]), [[4]]),
    (total("sum:words", "avg:words", "min:words", "max:characters"), [[25, 4.16666666667, 3, 24]]),
    (total("sum:fields.price", "avg:fields.price", "max:fields.size.cm"), [[285.5, 95.1666666667, 90]]),
    (total("min:fetched_at", "max:fetched_at"), [["2026-01-01T00:00:00Z", "2026-03-01T12:00:00Z"]]),
    (total("count", "sum:words", "avg:words", "min:words", where=["words > 99"]), [[0, 0, None, None]]),
    (total("sum:fields.none", "avg:fields.none"), [[0, None]]),
    ({"group_by": ["language"], "where": ["words > 99"]}, []),
    ({"group_by": ["language"]}, [["en", 5], ["de", 1]]),
    ({"group_by": ["site", "language"]}, [["shop", "en", 3], ["news", "en", 2], ["shop", "de", 1]]),
    ({"group_by": ["host"], "measures": ["avg:words"], "limit": 1}, [["news.test", 4.5]]),
    ({"group_by": ["fields.price"]}, [[120, 2], [None, 2], [45.5, 1], ["on request", 1]]),
    ({"group_by": ["fields.price:50"], "sites": ["shop"]}, [[0, 1], [100, 2], [None, 1]]),
    ({"group_by": ["fields.new", "fields.tags"]}, [[None, None, 4], ["true", None, 1], [None, '["a"]', 1]]),
    ({"group_by": ["fetched_at:month"]}, [["2026-01", 1], ["2026-02", 1], ["2026-03", 4]]),
    ({"group_by": ["fetched_at:week"], "order": "-count", "limit": 2}, [["2026-W09", 4], ["2026-W01", 1]]),
    ({"group_by": ["fetched_at:hour"], "sites": ["news"]}, [["2026-01-01 00:00", 1], ["2026-02-15 23:00", 1]]),
    ({"group_by": ["metadata.date:year"]}, [["2025", 1], [None, 5]]),
    ({"group_by": ["fields.added:day"]}, [["2025-12-31", 1], [None, 5]]),
    ({"group_by": ["crawled_at:day"], "all_runs": True}, [["2025-12-01", 1], ["2026-03-01", 6]]),
    ({"show": ["text"], "where": ["url ~ /tide"], "all_runs": True}, [["Low tide"], ["High tide at noon"]]),
    (titles(order="words desc", limit=3), [["Storm"], ["Yew"], ["Tide"]]),
    (titles(order="fields.price", sites=["shop"]), [["Elm"], ["Oak"], ["Yew"], ["Ash"]]),
    (titles(order="-fields.price", limit=5), [["Oak"], ["Yew"], ["Elm"], ["Ash"], ["Storm"]]),
    (titles("language != en"), [["Ash"]]),
    (titles("fields.price < 100"), [["Elm"]]),
    (titles("fields.price >= 120", "title < P"), [["Oak"]]),
    (titles("fields.price = on request"), [["Ash"]]),
    (titles("fields.price != 120", sites=["shop"]), [["Ash"], ["Elm"]]),
    (titles("fields.sku = 007"), [["Elm"], ["Oak"]]),
    (titles('fields.sku = "007"'), [["Oak"]]),
    (titles("fields.sku !="), [["Elm"], ["Oak"]]),
    (titles("fields.sku =", sites=["shop"]), [["Ash"], ["Yew"]]),
    (titles("fields._odd_name = 1"), [["Ash"]]),
    (titles("fetched_at = 2026-02-15"), [["Storm"]]),
    (titles("fetched_at <= 2026-02-15"), [["Storm"], ["Tide"]]),
    (titles("fetched_at < 2026-01-01T01:00:01+01:00"), [["Tide"]]),
    (titles("fetched_at > 2026-01-01", "fetched_at != 2026-03-01"), [["Storm"]]),
    (titles("text ~ (SOLID)."), [["Oak"]]),
    (titles("text ~ 0% y", "fields.price !~ request"), [["Yew"]]),
    (titles("text ~ .*"), []),
    (titles("metadata.author = $title"), [["Storm"]]),
    (titles("title = x' OR '1'='1"), []),
    (titles("fields.x'); DROP TABLE staged; -- = 1"), []),
    (titles(search="OAK"), [["Storm"], ["Oak"]]),
    (titles(search="oak -storm"), [["Oak"]]),
    (titles(search='"an oak" felled'), [["Storm"]]),
    (titles(search="österreich"), [["Ash"]]),
]


@pytest.fixture
def corpus(publish):
    publish("shop", SHOP, tags=["retail"])
    return publish("news", OLD_NEWS, crawled_at=datetime(2025, 12, 1, tzinfo=UTC)), publish("news", NEWS)


@pytest.fixture(params=["duckdb", pytest.param("mongodb", marks=pytest.mark.services)])
def ask(request, corpus, catch_up, duckdb_in_process):
    if request.param == "mongodb":
        request.getfixturevalue("mongo")

    def run(**values):
        catch_up()
        result = running.run(Query(**values))
        assert result.backend == request.param
        return result

    return run


def test_queries_have_their_known_answers(ask):
    assert [(query, ask(**query).rows) for query, _ in KNOWN] == KNOWN


def test_an_earlier_run_can_be_asked_by_its_number(ask, corpus):
    old, new = (snapshot.run_id for snapshot in corpus)
    assert ask(runs=[old], show=["run", "text"]).rows == [[old, "Low tide"]]
    assert ask(sites=["news"], all_runs=True, group_by=["run"]).rows == [[old, 1], [new, 2]]
    with pytest.raises(Refused, match=f"run {new + 1} is not a run"):
        ask(runs=[new + 1])


def test_a_result_says_when_it_was_cut(ask):
    assert [ask(limit=limit).truncated for limit in (5, 6)] == [True, False]


def test_a_tombstone_hides_a_page_or_domain_at_once_in_every_run(ask):
    assert ask(**total("count", all_runs=True)).rows == [[7]]
    Tombstone.objects.create(target="http://news.test/tide?utm_source=x")
    Tombstone.objects.create(target="shop.test", is_domain=True)
    assert ask(**titles(all_runs=True)).rows == [["Storm"]]


def test_only_a_sites_chosen_fields_can_be_asked(ask):
    ask()
    Site.objects.filter(slug="shop").update(analytics_fields=["title", "fields.size.cm"])
    columns = ["title", "text", "language", "metadata.author", "fields.price", "fields.size.cm", "words"]
    assert ask(show=columns, where=["url ~ oak"]).rows == [["Oak", None, None, None, None, 90, 4]]


def test_sites_without_analytics_count_only_when_named(corpus, publish, duckdb_in_process):
    publish("diary", {"/": {}}, analytics=False)
    result = running.run(Query(measures=["count"]))
    assert result.rows == [[6]]
    assert result.notes[0].startswith("1 of 3 sites do not ask for analytics")
    assert running.run(Query(sites=["diary"], measures=["count"])).rows == [[1]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"where": ["langauge = en"]}, "did you mean language"),
        ({"where": ["author = x"]}, "did you mean metadata.author"),
        ({"where": ["words"]}, "cannot read the condition"),
        ({"where": ["words > many"]}, "is a number"),
        ({"where": ["words ~ 1"]}, "is not text"),
        ({"where": ["fetched_at > yesterday"]}, "is not a date"),
        ({"where": ["title = \0"]}, "not valid text"),
        ({"group_by": ["words:month"]}, "cannot group by"),
        ({"group_by": ["words:0"]}, "cannot group by"),
        ({"measures": ["sum:title"]}, "not a number"),
        ({"measures": ["median:words"]}, "cannot read the measure"),
        ({"measures": ["count"], "order": "title"}, "cannot order by"),
        ({"measures": ["count"], "show": ["title"]}, "either shows"),
        ({"search": "a", "sql": "SELECT 1"}, "cannot be mixed"),
        ({"search": "word " * 31}, "30 conditions"),
        ({"limit": 10_001}, "from 1 to 10,000"),
        ({"sql": "SELECT 1", "backend": "mongodb"}, "only on DuckDB"),
    ],
)
def test_a_faulty_query_is_refused_with_its_cause(values, cause):
    with pytest.raises(Refused, match=cause):
        running.check(Query(**values))
