"""The fleet at this moment: unfinished runs, queues and throughput."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Case, Count, Q, QuerySet, Sum, Value, When
from django.utils import timezone

from crawlmgr.db import database
from sites.models import Site
from stages.execution import workers
from stages.execution.contract import Queue, all_stages
from stages.models import Batch, Entry, Lease, Run, Worker
from stages.reporting import progress, url_lists

# How far back a chart of throughput goes, as steps and their length.
SPANS = {"hour": (60, timedelta(minutes=1)), "day": (48, timedelta(minutes=30)), "week": (42, timedelta(hours=4))}


@dataclass(frozen=True)
class RunQueue:
    """An unfinished run, and where the rest of its stage's inputs stand."""

    progress: progress.Progress
    waiting: int
    in_flight: int
    retrying: int


@dataclass(frozen=True)
class QueueDepth:
    name: str
    waiting: int
    consumers: int


@dataclass(frozen=True)
class Queues:
    broker: str  # "up", "down", or "none" where the embedded loop takes its place
    detail: str
    queues: list[QueueDepth]


@dataclass(frozen=True)
class Step:
    start: datetime
    pages: int


def totals() -> dict[str, int]:
    return {
        **Site.lasting().aggregate(sites=Count("id"), records=Sum("state__published__records", default=0)),
        "unfinished_runs": Run.objects.filter(status__in=Run.UNFINISHED).count(),
    }


def run_queues(limit: int) -> list[RunQueue]:
    """Those at work first."""
    order = (Run.Status.RUNNING, Run.Status.PARKED, Run.Status.QUEUED, Run.Status.PAUSED)
    rank = Case(*(When(status=status, then=index) for index, status in enumerate(order)))
    return queues_of(list(progress.with_counts(Run.objects.filter(status__in=order).order_by(rank, "id"))[:limit]))


def queues_of(runs: list[Run]) -> list[RunQueue]:
    """Give it runs `with_counts`. The waiting URLs can be millions, so they are what is left of the counters."""
    entries = Entry.objects.filter(run__in=[run.pk for run in runs])
    in_flight, retrying = _by_run(url_lists.in_flight(entries)), _by_run(url_lists.retrying(entries))
    found = []
    for row in progress.of(runs):
        left = row.total - row.done
        flying = min(left, max(0, in_flight[row.run.pk] - row.uncommitted))  # entries stay in flight until a commit
        again = min(left - flying, retrying[row.run.pk])
        found.append(RunQueue(row, left - flying - again, flying, again))
    return found


def queues() -> Queues:
    if not settings.CELERY_BROKER_URL:
        return Queues("none", "", _embedded_queues())
    from crawlmgr.servers.broker import BrokerDown, queue_states

    try:
        return Queues("up", "", [QueueDepth(state.name, state.waiting, state.consumers) for state in queue_states()])
    except BrokerDown as error:
        return Queues("down", str(error), [])


def known_workers() -> QuerySet[Worker]:
    """With `alive`."""
    recent = Q(seen_at__gte=database.now() - workers.ALIVE)
    return Worker.objects.annotate(alive=recent).order_by("-alive", "name")


def throughput(span: str) -> list[Step]:
    """Pages that `fetch` committed. Each step is a range of the index, which spares grouping by a function."""
    count, length = SPANS[span]
    epoch = datetime.fromtimestamp(0, UTC)
    current = epoch + length * ((timezone.now() - epoch) // length)
    starts = [current - length * back for back in reversed(range(count))]
    first, *others = (
        Batch.objects.filter(created_at__gte=start, created_at__lt=start + length)
        .values_list(Value(index))
        .annotate(total=Sum("pages"))
        for index, start in enumerate(starts)
    )
    pages: dict[int, int | None] = dict(first.union(*others, all=True))
    return [Step(start, pages.get(index) or 0) for index, start in enumerate(starts)]


def _by_run(entries: QuerySet[Entry]) -> Counter[int]:
    counts: Any = entries.values_list("run").annotate(count=Count("*"))
    return Counter(dict(counts))


def _embedded_queues() -> list[QueueDepth]:
    """What a broker would show: the runs that wait for a slice, and the loops that would give them one."""
    at_work = Lease.objects.filter(name__startswith="run:", expires_at__gt=database.now(), run__isnull=False)
    idle = Run.objects.filter(status__in=Run.ACTIVE).exclude(id__in=at_work.values("run"))
    by_stage = dict(idle.order_by().values_list("stage").annotate(count=Count("*")))
    loops = workers.alive().count()
    return [
        QueueDepth(
            queue, sum(by_stage.get(name, 0) for name, stage in all_stages().items() if stage.queue is queue), loops
        )
        for queue in Queue
    ]
