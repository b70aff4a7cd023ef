"""Tries storage once a minute, and tells of it when it turns slow, fails or recovers."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.notifications import events
from crawlmgr.notifications.models import Delivery, Event, Recipient
from stages import files
from stages.execution.jobs.contract import JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.models import Job

EVERY = timedelta(minutes=1)
PROBES = 3  # all must go badly, so that one hiccup wakes nobody


class WatchStorage(RoutineKind):
    name = events.WATCH_STORAGE
    title = "Watching storage"

    def steps(self) -> Sequence[Step]:
        return [Step("Probing", _watch, lambda job: ["all"] if Recipient.objects.exists() else [])]

    def next_due(self, job: Job) -> datetime | None:
        return database.now() + EVERY if Recipient.objects.exists() else None


def _watch(slice: JobSlice) -> None:
    for _ in slice.checking(range(PROBES)):
        event, summary = _probe()
        if event is Event.STORAGE_RECOVERED:
            break
    with slice.transaction():
        told = Delivery.objects.filter(event__startswith="storage.").values_list("event", flat=True).first()
        if event != (told or Event.STORAGE_RECOVERED):
            events.announce(Recipient.objects.all(), event, summary, {})


def _probe() -> tuple[Event, str]:
    started = time.monotonic()
    try:
        files.store().probe()
    except files.StorageDown as error:
        return Event.STORAGE_FAILING, f"Storage is failing, so runs are parked: {error}"
    if (seconds := time.monotonic() - started) > settings.STORAGE_SLOW_SECONDS:
        return Event.STORAGE_SLOW, f"Storage is slow: a small file took {seconds:.1f} s to write and delete"
    return Event.STORAGE_RECOVERED, "Storage works again"
