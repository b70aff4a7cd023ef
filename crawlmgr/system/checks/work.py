"""Whether anything is doing the work."""

from collections.abc import Iterator

from django.conf import settings

from crawlmgr.servers.celery_app import QUEUES
from crawlmgr.servers.passwords import conceal
from crawlmgr.system import backlog
from crawlmgr.system.checks.findings import Check, Finding, State
from sites.models import Site
from stages import live
from stages.execution import chores
from stages.models import ChoreState

PROCESS_OF = {"tick": "beat", "fetch": "fetcher", "process": "processor"}
TICK_PATIENCE_SECONDS = 30


def _workers() -> Iterator[Finding]:
    counts = backlog.workers_by_queue()
    if not settings.CELERY_BROKER_URL:
        yield Finding("workers", State.OK, f"processes at work: {counts['fetch']}; commands do their own work")
        return
    for queue in QUEUES:
        if counts[queue]:
            yield Finding(f"{queue} workers", State.OK, f"{counts[queue]} alive")
        else:
            advice = f"Start the Procfile's `{PROCESS_OF[queue]}`."
            yield Finding(f"{queue} workers", State.DOWN, "none is alive", advice)


def _tick() -> Iterator[Finding]:
    age = live.seconds_since_tick()
    detail = "no call is on record" if age is None else f"last called {age:,.0f} s ago"
    if age is not None and age < max(TICK_PATIENCE_SECONDS, 5 * settings.TICK_SECONDS):
        yield Finding("tick", State.OK, detail)
    elif settings.CELERY_BROKER_URL:
        yield Finding("tick", State.DOWN, detail, "Start the Procfile's `beat`, or read its log.")
    elif Site.objects.filter(next_run_at__isnull=False, paused=False).exists():
        yield Finding("tick", State.WARNING, detail, "Sites have schedules, which are kept only while `up` runs.")
    else:
        yield Finding("tick", State.OK, "not needed, as no site has a schedule")


def _chores() -> Iterator[Finding]:
    failing = ChoreState.objects.filter(name__in=chores.all_chores()).exclude(error="").order_by("name")
    for chore in failing:
        detail = f"{chore.name} failed: {conceal(chore.error)}"
        yield Finding("chores", State.WARNING, detail, "It is retried each minute; the workers' log has the traceback.")
    if not failing:
        yield Finding("chores", State.OK, "none is failing")


_ADVICE = "Check the database's load and log."
CHECKS = [
    Check("workers", _workers, _ADVICE, needs=frozenset({"database"})),
    Check("tick", _tick, _ADVICE, needs=frozenset({"database", "cache"})),
    Check("chores", _chores, _ADVICE, needs=frozenset({"database"})),
]
