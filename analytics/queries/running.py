"""Answers a query on the back end that can."""

from django.conf import settings

from analytics.mongo.connection import MongoDown
from analytics.queries import limits, pipelines, plans, scope
from analytics.queries.backends import on_duckdb, on_mongodb
from analytics.queries.backends.on_mongodb import Loaded
from analytics.queries.limits import Deadline
from analytics.queries.query import Backend, Query
from analytics.queries.results import Result
from analytics.queries.scope import Scope
from crawlmgr.errors import Refused

MANY_RECORDS = 100_000


def run(query: Query) -> Result:
    check(query)
    about = scope.of(query)
    with limits.turn() as deadline:
        result = _on_mongodb(query, about, deadline) or _on_duckdb(query, about, deadline)
    result.notes = about.notes
    return result


def check(query: Query) -> None:
    """Raises for all that is wrong with a query whatever the records are."""
    query.check()
    limits.rows(query.limit)
    if query.pipeline:
        pipelines.parse(query.pipeline)
    elif not query.sql:
        plans.plan(query)


def _on_mongodb(query: Query, about: Scope, deadline: Deadline) -> Result | None:
    """None if DuckDB is to answer."""
    required = bool(query.pipeline) or query.backend == Backend.MONGODB
    if required and not settings.MONGODB_URL:
        raise Refused("this needs MongoDB, and MONGODB_URL is not set; basic queries and SQL work without it")
    if not required and (query.sql or query.backend or not settings.MONGODB_URL):
        return None
    try:
        loaded = Loaded(query, about)
        if not required and (loaded.missing or _suits_duckdb(query, about, loaded)):
            return None
        if lacking := ", ".join(sorted({snapshot.site.slug for snapshot in loaded.missing})[:5]):
            if not loaded.tokens:
                raise Refused(f"MongoDB holds no current records of {lacking}; turn analytics on and crawl again")
            about.notes.append(f"Runs that are not in MongoDB are left out: {len(loaded.missing):,}, of {lacking}.")
        _require_runs(query, loaded.runs)
        if query.pipeline:
            result = on_mongodb.pipeline(pipelines.parse(query.pipeline), loaded, limits.rows(query.limit), deadline)
        else:
            result = on_mongodb.basic(plans.plan(query), loaded, deadline)
    except MongoDown as error:
        if required:
            raise
        about.notes.append(f"DuckDB answered, as {error}")
        return None
    result.backend = Backend.MONGODB.value
    return result


def _suits_duckdb(query: Query, about: Scope, loaded: Loaded) -> bool:
    """MongoDB reads whole documents, and DuckDB only the columns that are asked for."""
    is_large = sum(snapshot.records for snapshot in about.snapshots) > MANY_RECORDS
    has_all = loaded.runs <= {snapshot.run_id for snapshot in about.snapshots}
    return is_large and has_all and all(value.field != "text" for value in plans.plan(query).values)


def _on_duckdb(query: Query, about: Scope, deadline: Deadline) -> Result:
    _require_runs(query, {snapshot.run_id for snapshot in about.snapshots})
    if query.sql:
        result = on_duckdb.select(query.sql, about.snapshots, limits.rows(query.limit), deadline)
    else:
        result = on_duckdb.basic(plans.plan(query), about.snapshots, deadline)
    result.backend = Backend.DUCKDB.value
    return result


def _require_runs(query: Query, found: set[int]) -> None:
    if missing := [run for run in query.runs if run not in found]:
        raise Refused(f"run {missing[0]} is not a run of these sites whose published records are still kept")
