"""Sends what is queued, and tries again for about two days."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Min

from crawlmgr.db import database
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.notifications import events
from crawlmgr.notifications.models import Delivery
from stages.execution import fates
from stages.execution.jobs.contract import JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.models import Job

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 12
KEPT = timedelta(days=30)


class Deliver(RoutineKind):
    name = events.DELIVER
    title = "Notifications"
    follows_commands = True

    def steps(self) -> Sequence[Step]:
        return [Step("Sending", _send_due, noun="notification")]

    def next_due(self, job: Job) -> datetime | None:
        next_due: datetime | None = Delivery.objects.aggregate(at=Min("due_at"))["at"]
        return next_due


def _send_due(slice: JobSlice) -> None:
    failing = slice.cursor.setdefault("failing", [])
    due = Delivery.objects.filter(due_at__lte=database.now()).select_related("recipient").order_by("id")
    while delivery := due.exclude(recipient__in=failing).first():
        slice.check()
        attempt(delivery, again=delivery.attempts + 1 < MAX_ATTEMPTS)
        if delivery.error:  # its other notifications wait with this one, so that it cannot hold up other recipients
            failing.append(delivery.recipient_id)
            due.filter(recipient=delivery.recipient).update(due_at=delivery.due_at or database.now())
        slice.items += 1
        slice.advance()
    Delivery.objects.filter(due_at=None, created_at__lt=database.now() - KEPT).delete()


def attempt(delivery: Delivery, *, again: bool) -> None:
    from crawlmgr.notifications import mail, webhooks

    database.let_go()
    try:
        (webhooks if delivery.recipient.is_webhook else mail).send(delivery)
    except (PageError, OSError, ValueError) as error:
        log.warning("Could not notify %s: %s", delivery.recipient, error)
        wait = timedelta(seconds=min(settings.RETRY_SECONDS * 4**delivery.attempts, 12 * 3600))
        is_private = isinstance(error, PageError) and error.reason is Reason.ADDRESS_REFUSED
        advice = ". If it is yours, add it again and allow a private address" if is_private else ""
        delivery.error = fates.storable(str(error) or repr(error)) + advice
        delivery.due_at = database.now() + wait if again else None
    else:
        delivery.error, delivery.due_at, delivery.delivered_at = "", None, database.now()
    delivery.attempts += 1
    delivery.save()
