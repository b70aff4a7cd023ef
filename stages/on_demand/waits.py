"""Waiting for a run to end."""

import time
from contextlib import suppress

from crawlmgr.db import database
from crawlmgr.errors import Overloaded
from crawlmgr.web import waiting
from stages.models import Run

MAX_SECONDS = 25  # less than proxies and clients allow a request


def for_run(run_id: int, seconds: float) -> None:
    """A web process that has no thread to spare does not wait."""
    until, unfinished = time.monotonic() + min(seconds, MAX_SECONDS), Run.objects.filter(pk=run_id, finished_at=None)
    with suppress(Overloaded), waiting.turn(patience=min(seconds, 1)):
        while time.monotonic() < until and unfinished.exists():
            database.let_go()
            time.sleep(0.25)
