"""Doing jobs in this process, as commands do. Workers may share them all the same."""

import logging
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Q

from crawlmgr.db import database
from crawlmgr.engine.runtime.tuning import tune
from crawlmgr.errors import Refused
from stages.execution import leases
from stages.execution.jobs import contract, lifecycle, runner
from stages.execution.jobs.contract import JobKind
from stages.execution.jobs.helpers import Helpers
from stages.execution.leases import Holder
from stages.models import Job, Unit

LOOK_SECONDS = 0.2
ASSIST_SECONDS = 60  # for which a helper waits while its job stands still


class _Watched(Holder):
    def __init__(self, watch: Callable[[], None]) -> None:
        super().__init__()
        self._watch = watch

    def carry_on(self) -> None:
        try:
            self._watch()
        except leases.Stopped:
            self.called_off = True
        super().carry_on()


def finish(job: Job, watch: Callable[[], None] = lambda: None, patience: float | None = 0) -> Job | None:
    """Work on a job until it ends, or nobody has got on with it for `patience` seconds. With 0, this never waits.

    `watch` is called often. Gives the job as it then is, or None if it ended with nothing to say.
    """
    tidy()
    wanted = Q(pk=job.pk) | Q(kind__in=contract.all_kinds()[job.kind].waits_for, tied=False)
    busy_at = worked_at = time.monotonic()
    while lifecycle.unfinished().filter(pk=job.pk).exists():
        before = dict(lifecycle.unfinished().filter(wanted).values_list("id", "progressed_at"))
        worked = [pk for pk in before if _run_slice(pk, watch)]
        worked_at = time.monotonic() if worked else worked_at
        moved = before != dict(lifecycle.unfinished().filter(wanted).values_list("id", "progressed_at"))
        if moved or (patience != 0 and any(map(is_at_work, before))):
            busy_at = time.monotonic()
        elif patience is not None and time.monotonic() >= busy_at + patience:
            break
        if not (moved and worked):
            database.let_go()
            # Another worker's unit may end at any moment, and the next step can then begin.
            time.sleep(min(LOOK_SECONDS, settings.RETRY_SECONDS, 0.01 + (time.monotonic() - worked_at) / 10))
            watch()
    return Job.objects.filter(pk=job.pk).first()


def finish_on_all_cores(job: Job, watch: Callable[[], None] = lambda: None) -> Job | None:
    """Until it ends, and with helpers if it wants them."""
    due = 0.0

    def keep_helpers() -> None:
        nonlocal due
        if time.monotonic() > due and not connection.in_atomic_block:
            due = time.monotonic() + 1
            helpers.give_to([job])
            with suppress(*database.OUTAGES):
                tidy()
        watch()

    with closing(Helpers()) as helpers, _end_unlogged(job.pk):
        keep_helpers()
        return finish(job, keep_helpers, patience=None)


def assist(job_id: int, parent: int) -> None:
    """What a helper process does."""

    def watch() -> None:
        if os.getppid() != parent or leases.shutdown:
            raise leases.Stopped

    tune()
    logging.disable(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: leases.shutdown.set())
    with suppress(leases.Stopped, Job.DoesNotExist, *database.OUTAGES), _end_unlogged(job_id):
        finish(Job.objects.get(pk=job_id), watch, ASSIST_SECONDS)
    os._exit(0)  # tearing the libraries down would only keep its parent waiting


@contextmanager
def _end_unlogged(job_id: int) -> Iterator[None]:
    """The command that waits for the job says how it ended."""

    def is_other(record: logging.LogRecord) -> bool:
        return getattr(record, "ended_job", None) != job_id

    lifecycle.log.addFilter(is_other)
    try:
        yield
    finally:
        lifecycle.log.removeFilter(is_other)


def do(name: str, watch: Callable[[], None] = lambda: None, patience: float | None = 0) -> None:
    """The unfinished jobs of a routine, and then a new one, which sees all that there is to do now."""
    tidy()
    for job in lifecycle.unfinished().filter(kind=name, tied=False).order_by("id"):
        job.units.filter(status=Unit.Status.OPEN).update(due_at=database.now())  # what it waited for may be over
        finish(job, watch, patience)
    if not lifecycle.unfinished().filter(kind=name, key="").exists():
        lifecycle.request(name)
        _do_if_due(name, watch, patience)


def do_due() -> None:
    """After a command that did its own crawling."""
    with suppress(leases.Stopped):
        for kind in contract.all_kinds().values():
            if kind.follows_commands:
                _do_if_due(kind.name, lambda: None, 0)


@contextmanager
def tied(kind: JobKind, **fields: Any) -> Iterator[tuple[Job, Callable[[], None]]]:
    """Starts a job that only this process can do, and gives it with the function that keeps it alive."""
    tidy()
    with closing(Holder()) as holder:
        with database.writing():
            lifecycle.lock_routine(kind.name)
            if lifecycle.unfinished().filter(kind=kind.name, key="").exists():
                raise Refused(f"another {kind.name} is in progress; try again when it has ended")
            job = lifecycle.start(kind, tied=True, **fields)
            holder.claim(contract.tie_lease(job.pk))
        try:
            yield job, holder.carry_on
        finally:
            with suppress(*database.OUTAGES):
                with database.writing():
                    holder.release(contract.tie_lease(job.pk))
                lifecycle.end_orphans()


def tidy() -> None:
    """Spares a command that is repeated after a kill the wait for what its predecessor held."""
    if connection.vendor == "sqlite":
        leases.expire_those_of_dead_processes()
    lifecycle.end_orphans()


def waiting_for(job: Job) -> str:
    """Why an unfinished job does not get on."""
    open_units = job.units.filter(status=Unit.Status.OPEN).exclude(detail="")
    return open_units.values_list("detail", flat=True).first() or ""


def _do_if_due(name: str, watch: Callable[[], None], patience: float | None) -> None:
    lifecycle.start_due([name])
    for job in lifecycle.unfinished().filter(kind=name, key="", tied=False):
        finish(job, watch, patience)


def _run_slice(job_id: int, watch: Callable[[], None]) -> bool:
    with closing(_Watched(watch)) as holder:
        worked = runner.run_slice(holder, job_id)
        if leases.shutdown or holder.called_off:
            raise leases.Stopped
    return worked


def is_at_work(job_id: int) -> bool:
    return contract.unit_leases(job_id).filter(expires_at__gt=database.now()).exists()
