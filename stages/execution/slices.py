"""A slice: about 30 s of one stage's work, under a lease."""

import random
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from stages.execution import runs
from stages.execution.leases import Holder, LeaseLost
from stages.models import Run, StageRun

Item = TypeVar("Item")

_CHECK_SECONDS = 0.5


class Park(Exception):
    """The run must wait for longer than a worker should. With a host, it queues for that host's lease."""

    def __init__(self, seconds: float, why: str, host: str = "") -> None:
        super().__init__(why)
        self.until = time.monotonic() + seconds
        self.why = why
        self.host = host

    @property
    def seconds(self) -> float:
        return max(0.0, self.until - time.monotonic())


class RunFailed(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


class Slice:
    def __init__(self, run: Run, stage: str, holder: Holder, unit: str, chain: int | None) -> None:
        self.run = run
        self.site = run.site
        self.holder = holder
        self.unit = unit
        self.chain = chain
        self.lease = lease_name(run, stage, unit)
        self.is_early = stage != run.stage
        self.stage_runs = run.current_stage_runs()
        self.stage_run = self.stage_runs[stage]
        self.finished_stage = False
        # Runs that began together would otherwise all commit together, and stand still in a queue to do so.
        self._ends_at = time.monotonic() + settings.SLICE_SECONDS * random.uniform(0.6, 1.4)

    @property
    def seconds_left(self) -> float:
        return float(self._ends_at - time.monotonic())

    def check(self) -> None:
        self.holder.carry_on()

    def checking(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            self.check()
            yield item

    def sleep(self, seconds: float) -> None:
        database.let_go()
        until = time.monotonic() + seconds
        self.check()
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, _CHECK_SECONDS))
            self.check()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits only while the lease holds. Whoever takes or ends a run's leases has its row locked, as this has."""
        try:
            with database.writing():
                if not runs.lock(self.run.pk):
                    raise LeaseLost(self.lease)
                self.holder.verify(self.lease)
                yield
        finally:
            database.let_go()

    def finish_stage(self, status: StageRun.Status = StageRun.Status.DONE) -> None:
        """A last stage that cannot be done now may leave itself `RETRYING`, so that the run can end."""
        self.finished_stage = runs.advance(self.stage_run, self.chain, status)


def lease_name(run: Run, stage: str, unit: str) -> str:
    return f"run:{run.pk}:{stage}:{unit}"
