"""Runs queries on MongoDB."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from analytics import history
from analytics.columns import VALUES
from analytics.mongo import loads, spans
from analytics.mongo.connection import Document, connected
from analytics.queries.backends import to_pipeline
from analytics.queries.limits import Deadline, TooSlow
from analytics.queries.plans import COUNT, Plan
from analytics.queries.query import Query
from analytics.queries.results import Result, collect
from analytics.queries.scope import Scope
from crawlmgr.errors import Refused
from stages.corpus.tombstones import Tombstones

BATCH = 200
_OUT_OF_MEMORY = (146, 292)  # ExceededMemoryLimit, QueryExceededMemoryLimitNoDiskUseAllowed


class Loaded:
    """What MongoDB holds of a scope. That may include runs whose files have left storage."""

    def __init__(self, query: Query, scope: Scope) -> None:
        with connected() as db:
            markers = self._markers = loads.markers(db, scope.sites)
        whole = {marker["load"] for marker in markers}
        self.missing = [snapshot for snapshot in scope.snapshots if loads.token(snapshot) not in whole]
        self.tokens = whole.intersection(map(loads.token, scope.snapshots))
        self.runs = {snapshot.run_id for snapshot in scope.snapshots if loads.token(snapshot) in whole}
        if query.all_runs or query.runs:
            stored = {snapshot.run_id for snapshot in scope.snapshots}
            # After a restore, MongoDB may know of runs that SQL does not.
            latest = {
                loads.site_name(each.site): each.run_id for each in history.published(scope.sites, all_runs=False)
            }
            for marker in markers:
                run = marker["run"]
                if run not in stored and run < latest.get(marker["site"], 0) and (not query.runs or run in query.runs):
                    self.tokens.add(marker["load"])
                    self.runs.add(run)
            self.missing = [each for each in self.missing if not self.tokens or history.expiry(each) > timezone.now()]

    def records(self) -> list[Document]:
        """The stages that every pipeline starts with: a document for each record and run, and nothing else."""
        not_taken_down = {"$nor": [loads.covered_by(tombstones)]} if (tombstones := Tombstones()) else {}
        return spans.stages([marker for marker in self._markers if marker["load"] in self.tokens], not_taken_down)


def basic(plan: Plan, loaded: Loaded, deadline: Deadline) -> Result:
    with _aggregated([*loaded.records(), *to_pipeline.translate(plan)], plan.limit, deadline) as documents:
        result = plan.result([document.get(f"c{at}") for at in range(len(plan.slots))] for document in documents)
    if not result.rows and all(slot.measure for slot in plan.slots):  # a total of nothing is still one row
        return plan.result([[0 if slot.measure in (COUNT, "sum") else None for slot in plan.slots]])
    return result


def pipeline(stages: list[Document], loaded: Loaded, limit: int, deadline: Deadline) -> Result:
    with _aggregated([*loaded.records(), {"$unset": [*loads.PRIVATE, VALUES]}, *stages], limit, deadline) as documents:
        whole = collect(["document"], ([document] for document in documents), limit)
    found = [row[0] for row in whole.rows if isinstance(row[0], dict)]
    columns = list(dict.fromkeys(name for document in found for name in document))
    return Result(columns, [[document.get(name) for name in columns] for document in found], whole.truncated)


@contextmanager
def _aggregated(stages: list[Document], limit: int, deadline: Deadline) -> Iterator[Iterator[Document]]:
    import pymongo
    from bson.errors import BSONError
    from pymongo.errors import OperationFailure, PyMongoError

    with connected() as db:
        try:
            # This sends the server what is left as maxTimeMS. Without the disk, a stage stops at 100 MB of memory.
            with (
                pymongo.timeout(deadline.seconds_left()),
                db.records.aggregate([*stages, {"$limit": limit + 1}], allowDiskUse=False, batchSize=BATCH) as cursor,
            ):
                yield cursor
        except (BSONError, OverflowError, UnicodeError) as error:
            raise Refused(f"the pipeline has a value that MongoDB cannot take: {error}") from None
        except PyMongoError as error:
            if not isinstance(error, OperationFailure):
                deadline.check()
                raise
            if error.timeout:
                raise TooSlow from None
            if error.code in _OUT_OF_MEMORY:
                raise Refused("the query was stopped at MongoDB's memory limit; ask for less") from None
            cause = str((error.details or {}).get("errmsg", error)).rpartition(":: caused by :: ")[2]
            raise Refused(f"MongoDB refused the query: {cause[:500]}") from None
