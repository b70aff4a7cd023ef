"""A slice: about 30 s of work on one unit of a stage or a job, under a lease."""

import random
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from stages.execution import runs
from stages.execution.leases import Holder, LeaseLost
from stages.models import File, Run, SiteState, StageRun

Item = TypeVar("Item")
Cursor = dict[str, Any]

SAVE_SECONDS = 3  # the most work that a kill should cost
MAX_BACKOFF_SECONDS = 30

_CHECK_SECONDS = 0.5


class Park(Exception):
    """The work must wait for longer than a worker should. With a host, a run queues for that host's lease."""

    def __init__(self, seconds: float, why: str, host: str = "") -> None:
        super().__init__(why)
        self.until = time.monotonic() + seconds
        self.why = why
        self.host = host

    @property
    def seconds(self) -> float:
        return max(0.0, self.until - time.monotonic())


class TimeUp(Exception):
    """The slice has saved its cursor, and the next goes on from there."""


class Overtaken(Exception):
    """A takedown or a new template has made these files wrong since the slice began. Another slice does it again."""

    def __init__(self, files: Iterable[File]) -> None:
        self.names = [file.name for file in files]


class RunFailed(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


class BaseSlice(ABC):
    """What runs and jobs share: the time limit, the cursor, and commits that are fenced by the lease."""

    def __init__(self, holder: Holder, lease: str, cursor: Cursor, ends_at: float) -> None:
        self.holder = holder
        self.lease = lease
        self.cursor = cursor
        self._ends_at = ends_at
        self._saved_at = time.monotonic()

    @property
    def seconds_left(self) -> float:
        return float(self._ends_at - time.monotonic())

    @property
    def should_save(self) -> bool:
        return self.seconds_left <= 0 or time.monotonic() > self._saved_at + SAVE_SECONDS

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
        """Commits only while the lease holds. Whoever takes or ends the leases of a run or job locks its row too."""
        try:
            with database.writing():
                if not self._lock():
                    raise LeaseLost(self.lease)
                self.holder.verify(self.lease)
                yield
        finally:
            database.let_go()

    @contextmanager
    def saving(self, **moved: object) -> Iterator[None]:
        """A transaction that also moves the cursor. Raises `TimeUp` after it, if the slice is over."""
        self.cursor |= moved
        with self.transaction():
            yield
            self._store_cursor()
        self._saved_at = time.monotonic()
        if self.seconds_left <= 0:
            raise TimeUp

    def save(self, **moved: object) -> None:
        with self.saving(**moved):
            pass

    def advance(self, **moved: object) -> None:
        """Move the cursor past work that could safely be done twice. It is saved every few seconds."""
        self.check()
        self.cursor |= moved
        if self.should_save:
            self.save()

    def stretches(self, items: Iterable[Item]) -> Iterator[Iterator[Item]]:
        """The items in groups, each of which ends when it is time to save. Use up one before asking for the next."""
        rest = self.checking(items)

        def stretch(first: Item) -> Iterator[Item]:
            yield first
            while not self.should_save:
                try:
                    yield next(rest)
                except StopIteration:
                    return

        return map(stretch, rest)

    @abstractmethod
    def _lock(self) -> bool:
        """Whether the run or job is still there."""

    @abstractmethod
    def _store_cursor(self) -> None: ...


class Slice(BaseSlice):
    """Of a run."""

    def __init__(self, run: Run, stage: str, holder: Holder, unit: str, chain: int | None) -> None:
        self.run = run
        self.site = run.site
        self.unit = unit
        self.chain = chain
        self.is_early = stage != run.stage
        self.stage_runs = run.current_stage_runs()
        self.stage_run = self.stage_runs[stage]
        self.finished_stage = False
        super().__init__(holder, lease_name(run, stage, unit), self.stage_run.cursor, deadline())

    @cached_property
    def published_id(self) -> int | None:
        return SiteState.objects.filter(site=self.site).values_list("published", flat=True).first()

    def finish_stage(self, status: StageRun.Status = StageRun.Status.DONE) -> None:
        """A last stage that cannot be done now may leave itself `RETRYING`, so that the run can end."""
        self.finished_stage = runs.advance(self.stage_run, self.chain, status)

    def _lock(self) -> bool:
        return runs.lock(self.run.pk)

    def _store_cursor(self) -> None:
        StageRun.objects.filter(pk=self.stage_run.pk).update(cursor=self.cursor)


def lease_name(run: Run, stage: str, unit: str) -> str:
    return f"run:{run.pk}:{stage}:{unit}"


def deadline() -> float:
    """Slices that began together would otherwise all commit together, and stand still in a queue to do so."""
    return time.monotonic() + float(settings.SLICE_SECONDS) * random.uniform(0.6, 1.4)


def backoff(failures: int) -> float:
    return float(min(settings.RETRY_SECONDS * 2 ** min(failures, 10), MAX_BACKOFF_SECONDS))
