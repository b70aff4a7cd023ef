"""Saved queries keep their sites, and a CSV file has all rows."""

from importlib import import_module

import pytest
from django.apps import apps

from analytics.models import SavedQuery
from analytics.queries import running, saved
from analytics.queries.query import Query
from sites.models import Site

pytestmark = pytest.mark.one_database


def test_turning_analytics_on_for_one_site_changes_no_saved_query(publish):
    for slug in ("one", "two"):
        publish(slug, {"/": {}}, analytics=False)
    saved.save("new", Query(measures=["count"]), "test")
    SavedQuery.objects.create(name="old", query={"measures": ["count"]})
    import_module("analytics.migrations.0005_sites_of_saved_queries").settle(apps, None)
    Site.objects.filter(slug="one").update(analytics=True)
    queries = [saved.get("new"), saved.get("old"), Query(measures=["count"], among="analytics")]
    assert [running.run(query).rows for query in queries] == [[[2]], [[2]], [[1]]]


def test_a_csv_file_has_all_rows_or_says_that_it_has_not(publish, admin, settings):
    publish("one", {f"/{n}": {} for n in range(130)})
    for most, rows, name in ((1000, 130, "query.csv"), (120, 120, "query-first-120-rows.csv")):
        settings.QUERY_ROWS = most
        answer = admin.post("/admin/query/", {"show": "url", "csv": ""})
        assert len(answer.getvalue().splitlines()) == 1 + rows and name in answer["Content-Disposition"]
