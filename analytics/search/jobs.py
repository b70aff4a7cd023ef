"""The routines that keep the index in step. Their work is imported late, as every command loads this."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings

from analytics.search import status
from analytics.search.index.layouts import UNIT_TEXTS
from crawlmgr.db import database
from crawlmgr.errors import Refused
from stages.corpus.tombstones import PURGE
from stages.execution.jobs import contract, lifecycle
from stages.execution.jobs.contract import JobFailed, JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.execution.slices import Cursor, Park
from stages.models import Job

LOOK_AGAIN = timedelta(minutes=1)  # for what no event announces, such as another model
ERASING = "Erasing from the search index"  # a step of the purge
_PLANNING, _EMBEDDING = "Finding new texts", "Embedding"


class Indexing(RoutineKind):
    name = "search"
    title = "Indexing for search"

    def steps(self) -> Sequence[Step]:
        return [
            Step("Indexing", _index, lambda job: ["all"] if job.arguments or status.needs_indexing() else [], "record")
        ]

    def finish(self, job: Job) -> str:
        lifecycle.request(Embedding.name)
        return "Rebuilt the search index" if job.arguments.get("rebuild") else ""

    def is_wanted(self) -> bool:
        return bool(settings.SEARCH)

    def next_due(self, job: Job) -> datetime:
        return database.now() + LOOK_AGAIN


class Embedding(RoutineKind):
    name = "embeddings"
    title = "Embedding for search"

    def steps(self) -> Sequence[Step]:
        return [
            Step(_PLANNING, _plan, lambda job: ["all"] if status.needs_embedding() else []),
            Step(_EMBEDDING, _embed, lambda job: range(0, len(_planned(job).get("digests", ())), UNIT_TEXTS), "text"),
            Step("Storing the vectors", _store, lambda job: ["all"] if _planned(job) else []),
        ]

    def is_wanted(self) -> bool:
        return bool(settings.SEARCH and settings.EMBEDDING_MODEL)

    def next_due(self, job: Job) -> datetime | None:
        goes_on = job.status == Job.Status.SUCCEEDED and status.needs_embedding()
        return database.now() + (timedelta() if goes_on else LOOK_AGAIN)


def _planned(job: Job) -> Cursor:
    return next(iter(contract.cursors(job, _PLANNING)), {})


def _index(slice: JobSlice) -> None:
    from analytics.search.index import indexing

    if lifecycle.unfinished().filter(kind=PURGE, step=ERASING).exists():
        raise Park(settings.RETRY_SECONDS, "a takedown comes first")
    indexing.follow(slice)


def _plan(slice: JobSlice) -> None:
    from analytics.search.index import embedding

    embedding.plan(slice)


def _embed(slice: JobSlice) -> None:
    from analytics.search.index import embedding

    try:
        embedding.embed(slice, _planned(slice.job))
    except Refused as error:  # every other unit would meet the same
        raise JobFailed(str(error)) from None


def _store(slice: JobSlice) -> None:
    from analytics.search.index import embedding

    embedding.store(slice, _planned(slice.job), contract.cursors(slice.job, _EMBEDDING))
