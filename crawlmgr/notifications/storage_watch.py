"""Tries storage once a minute, and tells of it when it turns slow, fails or recovers."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.notifications import events
from crawlmgr.notifications.models import Delivery, Event, Recipient
from stages import files
from stages.execution import chores

EVERY = timedelta(minutes=1)
PROBES = 3  # all must go badly, so that one hiccup wakes nobody


class WatchStorage(chores.Chore):
    name = events.WATCH_STORAGE

    def run(self, check: Callable[[], None]) -> datetime | None:
        if not Recipient.objects.exists():
            return None
        for _ in range(PROBES):
            check()
            event, summary = _probe()
            if event is Event.STORAGE_RECOVERED:
                break
        with database.writing():
            told = Delivery.objects.filter(event__startswith="storage.").values_list("event", flat=True).first()
            if event != (told or Event.STORAGE_RECOVERED):
                events.announce(Recipient.objects.all(), event, summary, {})
        return database.now() + EVERY


def _probe() -> tuple[Event, str]:
    started = time.monotonic()
    try:
        files.store().probe()
    except files.StorageDown as error:
        return Event.STORAGE_FAILING, f"Storage is failing, so runs are parked: {error}"
    if (seconds := time.monotonic() - started) > settings.STORAGE_SLOW_SECONDS:
        return Event.STORAGE_SLOW, f"Storage is slow: a small file took {seconds:.1f} s to write and delete"
    return Event.STORAGE_RECOVERED, "Storage works again"
