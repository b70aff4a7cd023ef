"""Managing recipients, for the admin, the API and the command alike."""

from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError

from crawlmgr.accounts import audit
from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.notifications import delivery, events
from crawlmgr.notifications.models import Delivery, Event, Recipient
from stages.execution.jobs import lifecycle

OPTIONS = ["address", "every_run", "tag", "allow_private"]


def add(address: str, by: str = "", **options: Any) -> Recipient:
    """Or change the one that has this address."""
    recipient = Recipient(address=address, **options)
    recipient.full_clean(validate_unique=False)
    with database.writing():
        if earlier := Recipient.objects.filter(address=recipient.address).first():
            recipient.pk, recipient.salt, recipient._state.adding = earlier.pk, earlier.salt, False
        recipient.save()
        audit.log(by, "changed a recipient" if earlier else "added a recipient", str(recipient))
        lifecycle.request(events.WATCH_STORAGE)
    return recipient


def known(address: str) -> Recipient | None:
    """The one that `add` would change."""
    recipient = Recipient(address=address)
    with suppress(ValidationError):
        recipient.clean()
    return Recipient.objects.filter(address=recipient.address).first()


def remove(recipient: Recipient, by: str) -> None:
    with database.writing():
        audit.log(by, "removed a recipient", str(recipient))
        recipient.delete()


def get(address: str) -> Recipient:
    recipient = Recipient.objects.filter(address__in=[address, f"{address}/"]).first()
    if recipient is None:
        raise Refused(f"{address!r} is not a recipient; `crawlmgr notify list` shows them")
    return recipient


def send_test(recipient: Recipient) -> Delivery:
    """At once, and only once."""
    test = Delivery(recipient=recipient, event=Event.TEST, summary="A test: crawlmgr can reach you")
    delivery.attempt(test, again=False)
    return test
