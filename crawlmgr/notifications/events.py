"""What is worth telling. Each is queued inside the transaction that makes it true, so none is lost or invented."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db.models import Q

from crawlmgr.db import database
from crawlmgr.notifications.models import Delivery, Event, Recipient
from stages.execution.jobs import lifecycle
from stages.models import Run, SiteState

DELIVER = "notifications"
WATCH_STORAGE = "storage_watch"


def announce(recipients: Iterable[Recipient], event: Event, summary: str, data: dict[str, Any]) -> None:
    now = database.now()
    queued = [Delivery(recipient=to, event=event, summary=summary, data=data, due_at=now) for to in recipients]
    if queued:
        Delivery.objects.bulk_create(queued)
        lifecycle.request(DELIVER)


def run_ended(run: Run, **signal: object) -> None:
    """A site that has gone wrong raises one alert, and no other until it has had a good run."""
    if run.status == Run.Status.CANCELLED or run.site.expires_at:
        return
    site, state = run.site, SiteState.objects.select_related("held", "published").get(site_id=run.site_id)
    held = state.held if state.held and state.held.run_id == run.pk else None
    troubled = run.status == Run.Status.FAILED or held is not None
    if troubled != state.alerted:
        SiteState.objects.filter(pk=state.pk).update(alerted=troubled)
    elif troubled:
        return
    records = state.published.records if state.published else 0
    if run.status == Run.Status.FAILED:
        event, summary = Event.RUN_FAILED, f"{site.slug} failed: {run.cause}"
    elif held:
        event, summary = Event.RUN_DEGRADED, f"{site.slug} looks degraded and was held back: {held.concerns[0]['text']}"
    else:
        event, summary = Event.RUN_FINISHED, f"{site.slug} finished with {records:,} records"
    recipients = Recipient.objects.filter(Q(tag="") | Q(tag__in=site.tags))
    data = {
        "site": site.slug,
        "run": run.pk,
        "reason": run.reason,
        "published_records": records,
        "concerns": held.concerns if held else [],
        "link": settings.PUBLIC_URL and f"{settings.PUBLIC_URL}/admin/runs/{run.pk}/",
    }
    announce(recipients if troubled else recipients.filter(every_run=True), event, summary, data)
