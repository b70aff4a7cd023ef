"""What failed in the latest runs of all sites, by reason. It reads the tallies, and never counts fates."""

from dataclasses import dataclass

from django.db.models import Count, QuerySet, Sum

from crawlmgr.engine.outcomes import Reason
from crawlmgr.web import paging
from stages.models import SiteState, Tally
from stages.reporting import site_status


@dataclass(frozen=True)
class FailureGroup:
    reason: Reason
    stage: str
    urls: int
    sites: int


def by_reason() -> list[FailureGroup]:
    rows = _tallies().values_list("reason", "stage_run__stage").annotate(urls=Sum("count"), sites=Count("id"))
    groups = [FailureGroup(Reason(reason), stage, urls, sites) for reason, stage, urls, sites in rows]
    return sorted(groups, key=lambda group: (-group.urls, group.reason))


def by_site(reason: Reason, cursor: str, size: int = paging.SIZE) -> paging.Window[Tally]:
    """The sites with the most such failures first."""
    start = int(paging.parse(cursor, "([0-9]{1,9})")[0]) if cursor else 0
    ids = list(_tallies().filter(reason=reason).order_by("-count", "id").values_list("id", flat=True))
    shown = Tally.objects.filter(id__in=ids[start : start + size]).select_related("stage_run__run__site")
    return paging.Window(
        list(shown.order_by("-count", "id")), str(start + size) if ids[start + size :] else "", len(ids)
    )


def _tallies() -> QuerySet[Tally]:
    latest = site_status.current_attempts().filter(run__in=SiteState.objects.values("latest_run"))
    return site_status.failure_tallies().filter(stage_run__in=latest.values("id"), count__gt=0)
