"""Which workers there are. Only people and alerts read this: work is handed out by leases alone."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import connection
from django.db.models import QuerySet

from crawlmgr.db import database
from stages.execution.leases import process_name
from stages.models import Worker

log = logging.getLogger(__name__)

BEAT_SECONDS = 10
ALIVE = timedelta(seconds=3 * BEAT_SECONDS)
REMEMBERED = timedelta(days=1)


class Presence:
    def __init__(self, queues: Iterable[str]) -> None:
        self._queues = ",".join(sorted(queues))
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="presence", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._leaving.set()
        self._thread.join(5)

    def _beat(self) -> None:
        name = process_name()
        while not self._leaving.is_set():
            with suppress(*database.OUTAGES), database.writing():
                now = database.now()
                if not Worker.objects.filter(name=name).update(queues=self._queues, seen_at=now):
                    Worker.objects.filter(seen_at__lt=now - REMEMBERED).delete()
                    Worker.objects.create(name=name, queues=self._queues, started_at=now, seen_at=now)
            connection.close()
            self._leaving.wait(BEAT_SECONDS)
        with suppress(*database.OUTAGES), database.writing():
            Worker.objects.filter(name=name).delete()
        connection.close()


@contextmanager
def presence(queues: Iterable[str]) -> Iterator[None]:
    worker = Presence(queues)
    worker.start()
    try:
        yield
    finally:
        worker.stop()


def alive() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=database.now() - ALIVE)
