from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import pre_delete


class AnalyticsConfig(AppConfig):
    name = "analytics"

    def ready(self) -> None:
        from sites.models import Site
        from stages.corpus import publishing
        from stages.execution import runs

        publishing.published.connect(_load_if_approved)
        publishing.published.connect(_index)
        pre_delete.connect(_forget_site, Site)
        pre_delete.connect(_index, Site)
        runs.ended.connect(_tell_webhook)


def _tell_webhook(run: Any, **_: Any) -> None:
    from analytics.models import AgentCrawl
    from crawlmgr.db import database
    from stages.execution.jobs import lifecycle

    if AgentCrawl.objects.filter(run=run).exclude(webhook="").update(tell_at=database.now()):
        lifecycle.request("agent_webhooks")


def _index(**_: Any) -> None:
    from stages.execution.jobs import lifecycle

    lifecycle.request("search")


def _load_if_approved(snapshot: Any, **_: Any) -> None:
    from stages.execution.jobs import lifecycle

    if snapshot.approved_by and snapshot.site.analytics:
        lifecycle.request(AnalyticsConfig.name)


def _forget_site(instance: Any, **_: Any) -> None:
    from analytics.models import SiteToForget
    from analytics.mongo import loads
    from stages.execution.jobs import lifecycle

    if settings.MONGODB_URL:
        SiteToForget.objects.create(name=loads.site_name(instance))
        lifecycle.request(AnalyticsConfig.name)
