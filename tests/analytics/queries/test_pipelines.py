"""Aggregation pipelines on MongoDB, and their bounds."""

import json

import pytest

from analytics.queries import pipelines, running
from analytics.queries.query import Query
from crawlmgr.errors import Refused
from stages.models import Tombstone

SCRIPT = {"body": "function() {}", "args": [], "lang": "js"}
WORDS = {"$split": ["$text", " "]}


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        *(
            ([{stage: "other"}], f"stage \\{stage} is not allowed")
            for stage in ("$out", "$merge", "$lookup", "$graphLookup", "$unionWith", "$facet", "$currentOp")
        ),
        ([{"$match": {"$or": [{"$where": "true"}]}}], r"operator \$where"),
        ([{"$set": {"x": {"$cond": [True, {"$function": SCRIPT}, 0]}}}], r"operator \$function"),
        ([{"$group": {"_id": 1, "x": {"$accumulator": SCRIPT}}}], r"operator \$accumulator"),
        ([{"$set": {"x": {"$range": [0, 10**9]}}}], r"operator \$range"),
        ([{"$set": {"x": "$$USER_ROLES"}}], "variable"),
        ([{"$set": {"text": ["$text", "$text"]}}] * 8, "copies"),
        ([{"$set": {"x": "$$ROOT"}}, {"$set": {"y": "$$ROOT"}}] * 3, "copies"),
        ([{"$group": {"_id": {"a": "$_id", "b": "$_id"}}}] * 8, "copies"),
        ([{"$sortByCount": {"$concat": ["$_id", "$_id"]}}] * 8, "copies"),
        ([{"$set": {"w": WORDS}}, {"$set": {"w.all": "$w"}}], "only fields at the top"),
        ([{"$set": {"w": WORDS}}, {"$set": {"w": {"all": "$w"}}}], "only fields at the top"),
        ([{"$limit": 1}] * 21, "at most 20 stages"),
        ([{"$match": {}, "$out": "other"}], "a list of stages"),
        ({"$match": {}}, "a list of stages"),
        ([{"$match": {"fetched_at": {"$date": "soon"}}}], "not valid JSON"),
    ],
)
def test_a_pipeline_that_could_do_harm_is_refused(stages, cause):
    with pytest.raises(Refused, match=cause):
        pipelines.parse(json.dumps(stages))


def test_a_pipeline_needs_mongodb(publish):
    publish("shop", {"/": {}})
    with pytest.raises(Refused, match="MONGODB_URL is not set"):
        running.run(Query(pipeline="[]"))


@pytest.mark.services
class TestOnMongo:
    @pytest.fixture
    def run(self, publish, mongo, catch_up):
        publish("shop", {"/oak": {"text": "oak table oak", "fields": {"tags": ["wood", "big"]}}, "/elm": {}})
        publish("news", {"/long": {"text": " ".join(map(str, range(3000)))}})
        catch_up()
        return lambda *stages, site="shop", **more: running.run(Query([site], pipeline=json.dumps(stages), **more))

    def test_it_sees_the_chosen_sites_records(self, run):
        result = run(
            {"$match": {"fetched_at": {"$gte": {"$date": "2026-03-01T00:00Z"}}, "fields.tags": "wood"}},
            {"$project": {"word": WORDS, "metadata.author": 1}},
            {"$unwind": "$word"},
            {"$sortByCount": "$word"},
        )
        assert (result.columns, result.rows) == (["_id", "count"], [["oak", 2], ["table", 1]])
        whole = run(limit=1)
        assert whole.truncated
        assert "run" in whole.columns
        assert not [name for name in whole.columns if name.startswith("_")]

    def test_it_cannot_see_a_page_that_was_taken_down(self, run):
        Tombstone.objects.create(target="https://shop.test/oak")
        assert run({"$project": {"title": 1}}).rows == [["Elm"]]

    def test_it_cannot_write_or_read_another_collection(self, run, mongo):
        for stage in ({"$out": "copy"}, {"$merge": "records"}, {"$unionWith": "loads"}):
            with pytest.raises(Refused, match="not allowed"):
                run(stage)
        assert sorted(mongo.list_collection_names()) == ["loads", "places", "records"]

    def test_it_is_stopped_at_the_time_limit(self, run, settings):
        settings.QUERY_SECONDS = 1
        cubed = [{"$project": dict.fromkeys("abc", WORDS)}, *({"$unwind": f"${name}"} for name in "abc")]
        with pytest.raises(Refused, match="time limit"):
            run(*cubed, {"$count": "n"}, site="news")

    def test_it_is_stopped_at_the_memory_limit(self, run):
        squared = [{"$set": dict.fromkeys("ab", WORDS)}, {"$unwind": "$a"}, {"$unwind": "$b"}]
        with pytest.raises(Refused, match="memory limit"):
            run(*squared, {"$group": {"_id": None, "all": {"$push": "$text"}}}, site="news")

    def test_its_own_mistakes_are_named(self, run):
        with pytest.raises(Refused, match=r"MongoDB refused.*limit must be positive"):
            run({"$limit": 0})
        with pytest.raises(Refused, match="cannot take"):
            run({"$limit": 10**30})
