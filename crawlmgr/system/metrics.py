"""The whole fleet's figures for Prometheus. Any web process gives the same, and no query reads a row for each URL."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate

from django.conf import settings
from django.db.models import Count
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from crawlmgr.db import database
from crawlmgr.servers import broker
from crawlmgr.servers.celery_app import QUEUES
from crawlmgr.system import backlog, checks
from crawlmgr.system.backups import ages
from stages import live
from stages.execution.contract import all_stages
from stages.execution.jobs import contract
from stages.models import Run, SiteState
from stages.reporting import jobs

STORAGE_OPERATIONS = ("read", "write", "delete")


class Fleet(Collector):
    """A figure that cannot be had is left out: a counter that fell to 0 and came back would count everything twice."""

    def collect(self) -> Iterator[Metric]:
        up = {finding.component: finding.state is checks.State.OK for finding in checks.readiness()}
        yield _gauges("component_up", "Whether the component can be used.", "component", up)
        if up["broker"]:
            yield from _queues()
        if up["database"]:
            yield from _work()
            yield from _jobs()
            yield from _backlog()
        if up["cache"]:
            live.share_counts()
            yield from _outcomes()
            yield from _storage()
            if (age := live.seconds_since_tick()) is not None:
                yield _gauge("tick_age_seconds", "Time since tick was last called.", age)


def _queues() -> Iterator[Metric]:
    with suppress(broker.BrokerDown):
        queues = broker.queue_states()
        yield _gauges(
            "queue_messages", "Messages that no worker has taken.", "queue", {q.name: q.waiting for q in queues}
        )
        yield _gauges(
            "queue_consumers", "Workers that the broker knows.", "queue", {q.name: q.consumers for q in queues}
        )


def _work() -> Iterator[Metric]:
    latest = dict(SiteState.objects.values_list("latest_run__status").annotate(Count("pk")))
    yield _gauges("runs", "Each site's latest run.", "status", dict.fromkeys(Run.Status.values, 0) | latest)
    workers = backlog.workers_by_queue()
    yield _gauges("workers", "Workers that are alive.", "queue", {queue: workers[queue] for queue in QUEUES})
    fetching = live.fetching(Run.objects.filter(status=Run.Status.RUNNING, stage="fetch").values_list("id", flat=True))
    yield _gauge("pages_per_second", "Pages fetched, now.", sum(run.pages_per_second for run in fetching.values()))


def _jobs() -> Iterator[Metric]:
    now, unfinished = database.now(), jobs.unfinished()
    failing = {routine.name: bool(routine.error) for routine in jobs.routines()}
    yield _gauges("chore_failing", "Whether the routine's last job failed.", "chore", failing)
    by_kind = {kind: [one for one in unfinished if one.job.kind == kind] for kind in contract.all_kinds()}
    yield _gauges("jobs", "Unfinished jobs.", "kind", {kind: len(found) for kind, found in by_kind.items()})
    stuck = {kind: sum(one.is_stuck for one in found) for kind, found in by_kind.items()}
    yield _gauges("jobs_stuck", "Those that have committed nothing for ten minutes.", "kind", stuck)
    if newest := ages.newest_known():
        yield _gauge("backup_age_seconds", "The age of the newest whole backup.", (now - newest).total_seconds())
    if settings.BACKUP_URL:
        yield _gauge("backup_interval_seconds", "How often one is due.", settings.BACKUP_HOURS * 3600)


def _backlog() -> Iterator[Metric]:
    waiting = backlog.runs_by_queue()
    counts = {queue.value: runs.count for queue, runs in waiting.items()}
    ages = {queue.value: runs.oldest_seconds for queue, runs in waiting.items()}
    yield _gauges("queue_runs", "Active runs that wait for a worker.", "queue", counts)
    yield _gauges("queue_age_seconds", "The longest that one of those runs has waited.", "queue", ages)
    due = backlog.due_sites()
    yield _gauge("due_sites", "Sites that are due and have no run yet.", due.count)
    yield _gauge("due_age_seconds", "The longest that one of those sites has been due.", due.oldest_seconds)


def _outcomes() -> Iterator[Metric]:
    outcomes = CounterMetricFamily("crawlmgr_outcomes", "Inputs settled.", labels=["stage", "outcome", "reason"])
    for (stage, reason), count in live.outcome_counts(all_stages()).items():
        outcomes.add_metric([stage, reason.outcome.value, reason.value], count)
    yield outcomes


def _storage() -> Iterator[Metric]:
    latency = HistogramMetricFamily("crawlmgr_storage_seconds", "Time of storage operations.", labels=["operation"])
    errors = CounterMetricFamily("crawlmgr_storage_errors", "Storage operations that failed.", labels=["operation"])
    for operation in STORAGE_OPERATIONS:
        if counts := live.storage_counts(operation):
            totals = accumulate(counts[str(bound)] for bound in live.STORAGE_BUCKETS)
            buckets = list(zip(map(floatToGoString, live.STORAGE_BUCKETS), totals, strict=True))
            latency.add_metric([operation], buckets, counts["microseconds"] / 1e6)
            errors.add_metric([operation], counts["errors"])
    yield from (latency, errors)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"crawlmgr_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"crawlmgr_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
