"""Whether anything is doing the work."""

from collections.abc import Iterator

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.servers.celery_app import QUEUES
from crawlmgr.servers.passwords import conceal
from crawlmgr.storage import places
from crawlmgr.system import backlog
from crawlmgr.system.backups import ages, takedowns
from crawlmgr.system.checks.findings import DATABASE_ADVICE, Check, Finding, State
from crawlmgr.web.formatting import duration
from sites.models import Site
from stages import live
from stages.execution import disposal
from stages.execution.jobs import lifecycle
from stages.models import BackupPlace, Job
from stages.reporting import jobs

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


def _jobs() -> Iterator[Finding]:
    findings = [
        Finding("jobs", State.WARNING, f"{one.name} failed: {conceal(one.error)}", "It is tried again each minute.")
        for one in jobs.routines()
        if one.error
    ]
    unfinished = [progress for progress in jobs.unfinished() if lifecycle.is_alive(progress.job)]
    for progress in unfinished:
        job, advice = progress.job, f"`crawlmgr jobs {progress.job.pk}` says more, and --wait works on it here."
        if progress.is_stuck:
            idle = duration((database.now() - job.progressed_at).total_seconds())
            detail = (
                f"{job} ({job.title}) is stuck, with no progress for {idle}: {progress.trouble or progress.summary}"
            )
            findings.append(Finding("jobs", State.WARNING, detail, advice))
        elif any(unit.failures for unit in progress.troubles):
            findings.append(
                Finding("jobs", State.WARNING, f"{job} ({job.title}) is failing: {progress.trouble}", advice)
            )
    yield from findings or [Finding("jobs", State.OK, f"{len(unfinished):,} unfinished, and none is stuck or failing")]


def _backups() -> Iterator[Finding]:
    """It looks at the places themselves. Only the schedule's has to be fresh, or there at all."""
    known, scheduled = takedowns.known_places(), settings.BACKUP_URL and places.without_keys(settings.BACKUP_URL)
    for url, place in known.items():
        try:
            newest = ages.newest_in(place)
        except Refused as error:
            yield Finding("backups", State.WARNING if url == scheduled else State.OK, conceal(str(error)))
            continue
        age = (database.now() - newest).total_seconds() if newest else None
        detail = f"the newest in {place.label} is {duration(age)} old" if newest else f"there is none in {place.label}"
        if url == scheduled and (age is None or age > 2 * 3600 * settings.BACKUP_HOURS) and Site.objects.exists():
            advice = f"One is due every {settings.BACKUP_HOURS:g} h, while `up` or the fleet runs; see `crawlmgr jobs`."
            yield Finding("backups", State.WARNING, detail, advice)
        else:
            yield Finding("backups", State.OK, detail)
    for url in BackupPlace.objects.filter(is_told=False).values_list("url", flat=True):
        advice = "It is tried each hour. `crawlmgr takedown --backup PLACE` does it now, and may be given keys."
        yield Finding("backups", State.WARNING, f"a restore from {url} would not honour the latest takedown", advice)
    last = Job.objects.filter(kind=disposal.BACKUP, finished_at__isnull=False).first()
    if last and last.tied and last.status != Job.Status.SUCCEEDED:
        yield Finding("backups", State.WARNING, f"the last backup by command was not finished: {last.detail}")
    elif not known:
        yield Finding("backups", State.OK, "none has been taken, and CRAWLMGR_BACKUP_URL is not set")


CHECKS = [
    Check("workers", _workers, DATABASE_ADVICE, needs=frozenset({"database"})),
    Check("tick", _tick, DATABASE_ADVICE, needs=frozenset({"database", "cache"})),
    Check("jobs", _jobs, DATABASE_ADVICE, needs=frozenset({"database"})),
    Check("backups", _backups, "Check the place of backups.", needs=frozenset({"database"}), is_vital=False),
]
