"""A job's progress as a terminal shows it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from threading import current_thread

from django.db import connection
from rich.console import Console
from rich.live import Live

from crawlmgr.console.terminal import printable
from crawlmgr.db import database
from stages.management.display import LOG_SECONDS, REDRAW_SECONDS, say
from stages.reporting import jobs


@contextmanager
def following(out: Console, kind: str) -> Iterator[Callable[[], None]]:
    """Gives the function to call often. It redraws a line on a terminal, and writes one now and then to a log."""
    live = Live(console=out, transient=True, auto_refresh=False) if out.is_terminal else None
    pause, thread = REDRAW_SECONDS if live else LOG_SECONDS, current_thread()
    due = time.monotonic() + pause

    def show() -> None:
        nonlocal due
        if time.monotonic() < due or current_thread() is not thread or connection.in_atomic_block:
            return
        due = time.monotonic() + pause
        with suppress(*database.OUTAGES):
            for progress in (one for one in jobs.unfinished() if one.job.kind == kind):
                line = printable(f"{progress.summary}{f' ({progress.trouble})' if progress.trouble else ''}")
                live.update(line, refresh=True) if live else say(out, line)

    with live or nullcontext():
        yield show
