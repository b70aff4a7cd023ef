"""Where sites stand: their status, and whether they need attention."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, Sum, TextChoices, Value, When
from django.utils import timezone

from crawlmgr.engine.outcomes import Reason
from sites.models import Site
from stages.execution import fates
from stages.models import Run, StageRun, Tally

LATE = timedelta(hours=1)
MANY_FAILURES = 5  # and one in this many of a stage's inputs


class Concern(TextChoices):
    """The gravest first."""

    DEGRADED = "degraded", "A degraded run is held back, and the last good records stay published"
    FAILED = "failed", "The latest run failed"
    NO_RECORDS = "no_records", "The latest run yielded no records"
    MANY_FAILURES = "many_failures", "A fifth or more of its pages failed"
    HELD_UP = "held_up", "Its host is failing, or has asked for a long pause"
    OVERDUE = "overdue", "It was due over an hour ago and has not started"


class Status(TextChoices):
    """What sites can be filtered by. A site may have several."""

    ATTENTION = "attention", "Needs attention"
    UNFINISHED = "unfinished", "Being crawled"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    PAUSED = "paused"
    NEVER = "never", "Never run"


def with_state(sites: QuerySet[Site]) -> QuerySet[Site]:
    return sites.select_related("state__latest_run", "state__published")


def latest_run(site: Site) -> Run | None:
    return site.state.latest_run if hasattr(site, "state") else None


def records(site: Site) -> int:
    return site.state.published.records if hasattr(site, "state") and site.state.published else 0


def status_of(site: Site) -> str:
    """`never`, `paused`, or the status of its latest run."""
    run = latest_run(site)
    if site.paused and (run is None or run.is_finished):
        return Status.PAUSED.value
    return run.status if run else Status.NEVER.value


def with_status(sites: QuerySet[Site], status: str) -> QuerySet[Site]:
    if status == Status.ATTENTION:
        return with_concern(sites).exclude(concern="")
    special = {
        Status.UNFINISHED.value: Q(state__latest_run__status__in=[*Run.ACTIVE, Run.Status.PARKED]),
        Status.PAUSED.value: Q(paused=True),
        Status.NEVER.value: Q(state=None),
    }
    return sites.filter(special.get(status, Q(state__latest_run__status=status)))


def with_concern(sites: QuerySet[Site]) -> QuerySet[Any]:
    """Adds `concern`, which is empty where all is well. Whoever paused a site has seen to it."""
    sites = sites.alias(judged_status=_judged("status"), judged=_judged("id"))
    late, succeeded = timezone.now() - LATE, Q(judged_status=Run.Status.SUCCEEDED)
    failing = _failing().filter(run=OuterRef("judged"))
    idle = Q(state=None) | Q(state__latest_run__finished_at__isnull=False)
    parked = Q(state__latest_run__status=Run.Status.PARKED, state__latest_run__waiting_for="")
    long_wait = Q(state__latest_run__wake_at__gt=timezone.now() + timedelta(minutes=1))
    conditions = {
        Concern.DEGRADED: Q(state__held__isnull=False),
        Concern.FAILED: Q(judged_status=Run.Status.FAILED),
        Concern.NO_RECORDS: succeeded & Q(state__published__records=0),
        Concern.MANY_FAILURES: succeeded & Exists(failing),
        Concern.HELD_UP: parked & long_wait,
        Concern.OVERDUE: idle & Q(next_run_at__lt=late),
    }
    cases = (When(condition, then=Value(concern.value)) for concern, condition in conditions.items())
    return sites.annotate(concern=Case(When(paused=True, then=Value("")), *cases, default=Value("")))


def add_concerns(sites: list[Site]) -> None:
    """As if they had come from `with_concern`."""
    found = dict(with_concern(Site.objects.filter(id__in=[site.pk for site in sites])).values_list("id", "concern"))
    for site in sites:
        vars(site)["concern"] = found.get(site.pk, "")


def concern_of(site: Site) -> Concern | None:
    """Give it a site `with_concern`."""
    return Concern(stored) if (stored := vars(site)["concern"]) else None


def needing_attention(limit: int) -> tuple[list[tuple[Site, Concern]], int]:
    """The gravest few, and how many there are."""
    order = Concern.values
    found = with_concern(Site.lasting().order_by()).values_list("concern", "priority", "id")
    ranked = sorted((order.index(concern), -priority, pk) for concern, priority, pk in found if concern)
    sites = with_state(Site.objects.all()).in_bulk([pk for _, _, pk in ranked[:limit]])
    return [(sites[pk], Concern(order[rank])) for rank, _, pk in ranked[:limit] if pk in sites], len(ranked)


def current_attempts() -> QuerySet[StageRun]:
    """Leaves out the stage runs that a rerun has replaced."""
    later = StageRun.objects.filter(run=OuterRef("run"), stage=OuterRef("stage"), id__gt=OuterRef("id"))
    return StageRun.objects.exclude(Exists(later))


def failure_tallies() -> QuerySet[Tally]:
    """By exclusion: given a list, SQLite probes the index for each reason, where a stage run has only a few."""
    return Tally.objects.exclude(reason__in=[reason for reason in Reason if reason not in fates.FAILURES])


def tags() -> list[tuple[str, int]]:
    """With the number of sites, the most used first."""
    counts: Counter[str] = Counter()
    for listed in Site.objects.order_by().values_list("tags", flat=True):
        counts.update(listed)
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _judged(column: str) -> Case:
    """Of the latest run that was not cancelled, since cancelling mends nothing."""
    earlier = Run.objects.filter(site=OuterRef("pk")).exclude(status=Run.Status.CANCELLED).order_by("-id")
    instead = When(state__latest_run__status=Run.Status.CANCELLED, then=Subquery(earlier.values(column)[:1]))
    return Case(instead, default=F(f"state__latest_run__{column}"))


def _failing() -> QuerySet[StageRun]:
    failures = failure_tallies().filter(stage_run=OuterRef("pk")).values("stage_run")
    failed = Subquery(failures.annotate(total=Sum("count")).filter(total__gte=MANY_FAILURES).values("total"))
    stages = current_attempts().filter(stage__in=["fetch", "extract"])
    return stages.alias(failed=failed).filter(inputs__lte=F("failed") * MANY_FAILURES)
