"""The fleet's side of running slices. A message only says that a stage of a run, or a job, may have work."""

import logging
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from typing import Any

from celery import chain
from celery.exceptions import Ignore
from kombu.exceptions import KombuError

from crawlmgr.db import database
from crawlmgr.servers.celery_app import app
from stages.execution import leases
from stages.execution.contract import all_stages
from stages.execution.jobs import lifecycle as job_lifecycle
from stages.execution.jobs import runner as job_runner
from stages.execution.runner import Result, run_slice
from stages.execution.tick import tick
from stages.models import Run

log = logging.getLogger(__name__)

MAX_HELPERS = 15  # extra messages for a shared stage; each can keep one more worker busy


@app.task(bind=True, name="crawlmgr.stage")  # type: ignore[untyped-decorator]
def stage_task(self: Any, run_id: int, stage: str, chain_id: int, first: bool = False) -> None:
    if first and all_stages()[stage].shared:
        _send_helpers(run_id, stage, chain_id)
    result = run_slice(leases.Holder(run_id), stage, chain_id)
    if result is Result.MORE:
        self.replace(_signature(run_id, stage, chain_id))
    if result is not Result.FINISHED:
        raise Ignore  # which also ends the chain; `tick` starts a new one when there is work again


@app.task(name="crawlmgr.tick")  # type: ignore[untyped-decorator]
def tick_task() -> None:
    try:
        dispatch()
        for job_id in job_runner.due():
            _send_units(job_id)
    except database.OUTAGES as error:
        log.warning("The database %s: %s", database.trouble(), error)
    finally:
        database.let_go()


@app.task(name="crawlmgr.job")  # type: ignore[untyped-decorator]
def job_task(job_id: int, unit_id: int) -> None:
    with closing(leases.Holder()) as holder:
        if job_runner.run_slice(holder, job_id, unit_id) and not leases.shutdown:
            with suppress(*database.OUTAGES):
                _send_units(job_id)  # rather than wait for `tick`
    database.let_go()


@app.task(name="crawlmgr.chore")  # type: ignore[untyped-decorator]
def chore_task(name: str) -> None:
    """An earlier version's message, which may still be in the queue after an upgrade."""
    job_lifecycle.request(name)


def dispatch(only: Collection[int] | None = None) -> None:
    _send(_chain(run, run.chain, first=True) for run in tick(only))


def _send_units(job_id: int) -> None:
    _send([job_task.si(job_id, unit_id) for unit_id in job_runner.to_send(job_id)])


def _send_helpers(run_id: int, stage: str, chain_id: int) -> None:
    try:
        run = Run.objects.filter(pk=run_id, stage=stage, chain=chain_id, status__in=Run.ACTIVE).first()
        if run:
            helpers = min(len(list(all_stages()[stage].units(run))) - 1, MAX_HELPERS)
            _send([_chain(run, chain_id, first=False) for _ in range(helpers)])
    except database.OUTAGES:  # the slice that follows meets the same, and reports it
        return


def _chain(run: Run, chain_id: int, *, first: bool) -> Any:
    names = list(run.current_stage_runs())
    later = names[names.index(run.stage) + 1 :]
    return chain(
        _signature(run.pk, run.stage, chain_id, first), *(_signature(run.pk, name, chain_id, True) for name in later)
    )


def _signature(run_id: int, stage: str, chain_id: int, first: bool = False) -> Any:
    return stage_task.si(run_id, stage, chain_id, first).set(queue=all_stages()[stage].queue.value)


def _send(messages: Iterable[Any]) -> None:
    try:
        for message in messages:
            message.apply_async(retry=False)
    except (KombuError, OSError) as error:
        log.warning("The broker is unreachable, so `tick` will send the work later: %s", error)
