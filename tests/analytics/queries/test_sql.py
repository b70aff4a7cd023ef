"""SQL on DuckDB, and its bounds."""

import pytest
from django.core.files.storage import default_storage

from analytics.queries import results, running
from analytics.queries.query import Query
from crawlmgr.errors import Refused
from stages.models import File, Tombstone

pytestmark = pytest.mark.one_database


@pytest.fixture
def sql(publish):
    publish("shop", {"/oak": {"text": "An oak table", "fields": {"price": 120}}, "/elm": {"text": "A secret"}})
    return lambda text, **values: running.run(Query(sql=text, **values))


def test_a_select_sees_the_records_and_can_join_them(sql):
    result = sql(
        "SELECT a.title, a.fields->>'price' AS price, a.fetched_at, b.words FROM records a JOIN records b USING (id) "
        "WHERE a.metadata.author = '' ORDER BY 1; -- a comment"
    )
    assert result.columns == ["title", "price", "fetched_at", "words"]
    assert result.rows == [["Elm", None, "2026-03-01T12:00:00Z", 2], ["Oak", "120", "2026-03-01T12:00:00Z", 3]]


def test_a_column_that_is_needed_but_not_named_is_still_there(sql, duckdb_in_process):
    assert sql("SELECT max(COLUMNS('^te')) FROM records").rows == [["An oak table"]]
    assert "A secret" in sql("FROM records ORDER BY url").rows[0]


def test_a_page_that_was_taken_down_is_in_no_table(sql, duckdb_in_process):
    Tombstone.objects.create(target="https://shop.test/elm")
    for table in ("records", "staged"):
        assert sql(f"SELECT text FROM {table}").rows == [["An oak table"]]


def test_nothing_can_be_written_or_read_elsewhere(sql, duckdb_in_process, tmp_path):
    other, new = tmp_path / "other.csv", tmp_path / "new.csv"
    other.write_text("private\n1\n")
    stored = default_storage.path(File.objects.get(kind=File.Kind.RECORDS).name)
    attempts = {
        "single SELECT": [
            f"COPY records TO '{new}'",
            f"SELECT 1; COPY records TO '{new}'",
            "SELECT 1; SELECT 2",
            "DELETE FROM records",
            "DROP VIEW records",
            "CREATE TABLE t AS SELECT 1",
            f"ATTACH '{new}'",
            f"EXPORT DATABASE '{tmp_path}'",
            "SET enable_external_access = true",
            "LOAD json",
            "PRAGMA version",
            f"EXPLAIN ANALYZE COPY records TO '{new}'",
            "-- nothing",
        ],
        "is not allowed": [
            f"SELECT * FROM read_csv('{other}')",
            f"SELECT (SELECT content FROM READ_TEXT('{other}'))",
            f"WITH t AS (FROM read_parquet('{stored}')) FROM t",
            f"FROM glob('{tmp_path}/*')",
            "FROM query('SELECT 1')",
            "FROM duckdb_settings()",
        ],
        "disabled|does not exist": [f"FROM '{other}'", f"FROM '{stored}'", "SELECT getenv('HOME')"],
        "single SELECT|mistake": ["WITH gone AS (DELETE FROM records RETURNING *) FROM gone", "SELEC 1"],
    }
    for cause, statements in attempts.items():
        for statement in statements:
            with pytest.raises(Refused, match=cause):
                sql(statement)
    assert list(tmp_path.iterdir()) == [other]


def test_a_query_that_would_run_for_ever_is_stopped(sql, settings):
    settings.QUERY_SECONDS = 2
    with pytest.raises(Refused, match="time limit of 2 s"):
        sql("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n")


@pytest.mark.parametrize("greedy", ["SELECT list(i) FROM range(1e10::BIGINT) t(i)", "SELECT repeat('x', 2000000000)"])
def test_a_query_that_would_fill_the_memory_is_stopped(sql, settings, greedy):
    settings.QUERY_BYTES = 64 * 1024 * 1024
    with pytest.raises(Refused, match="memory limit"):
        sql(greedy)


def test_rows_and_their_size_are_bounded(sql, duckdb_in_process, monkeypatch, settings):
    endless = sql("FROM range(1e15::BIGINT)", limit=3)
    assert (endless.rows, endless.truncated) == ([[0], [1], [2]], True)
    monkeypatch.setattr(results, "MAX_CHARACTERS", 2500)
    wide = sql("SELECT repeat('x', 1000) FROM range(9)")
    assert (len(wide.rows), wide.truncated) == (2, True)
    settings.QUERY_SCAN_BYTES = 100
    with pytest.raises(Refused, match="choose fewer sites"):
        sql("FROM records")


def test_any_value_becomes_json_and_no_cell_a_formula(sql, duckdb_in_process):
    result = sql("SELECT '=1+1' AS \"@x\", -2 AS n, 'nan'::DOUBLE AS f, 1.50 AS d, {'a': [DATE '2026-01-02']} AS s")
    assert result.rows == [["=1+1", -2, None, 1.5, {"a": ["2026-01-02"]}]]
    assert result.as_csv().decode("utf-8-sig").splitlines() == [
        "'@x,n,f,d,s",
        '\'=1+1,-2,,1.5,"{""a"": [""2026-01-02""]}"',
    ]
