"""The routines behind Firecrawl's crawls."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Min, QuerySet

from analytics.models import AgentCrawl
from crawlmgr.db import database
from sites.models import Site
from stages.execution.jobs.contract import JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.models import Job
from stages.upkeep import deletion


class Webhooks(RoutineKind):
    name = "agent_webhooks"
    title = "Telling crawls' webhooks"

    def steps(self) -> Sequence[Step]:
        due = AgentCrawl.objects.filter(tell_at__lte=database.now()).values_list("id", flat=True)
        return [Step("Sending", _tell, lambda job: due)]

    def next_due(self, job: Job) -> datetime | None:
        due: datetime | None = AgentCrawl.objects.aggregate(at=Min("tell_at"))["at"]
        return due


class Expiry(RoutineKind):
    name = "temporary_sites"
    title = "Deleting temporary sites"

    def steps(self) -> Sequence[Step]:
        return [Step("Deleting", _delete, lambda job: _expired().values_list("slug", flat=True))]

    def next_due(self, job: Job) -> datetime | None:
        due: datetime | None = Site.objects.aggregate(at=Min("expires_at"))["at"]
        return due


def _expired() -> QuerySet[Site]:
    return Site.objects.filter(expires_at__lte=database.now())


def _tell(slice: JobSlice) -> None:
    from analytics.agents.firecrawl import webhooks

    webhooks.tell(slice)


def _delete(slice: JobSlice) -> None:
    for site in _expired().filter(slug=slice.unit):
        deletion.delete(site)
