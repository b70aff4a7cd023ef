"""What a kind of job is. Leases, retries and the sharing of its units are not its business: see `runner`."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from django.conf import settings
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from crawlmgr.db import database
from stages.execution.leases import Holder
from stages.execution.slices import BaseSlice, Cursor
from stages.models import Job, Lease, Unit


class JobFailed(Exception):
    """Trying again would not help, and the other units need not go on."""


class Elsewhere(Exception):
    """This process lacks a folder or a key that the unit needs. It is left for one that has it."""


class StartOver(Exception):
    """All that the job has done is void. It begins again at its first step, with these arguments changed."""

    def __init__(self, **arguments: object) -> None:
        self.arguments = arguments


class JobSlice(BaseSlice):
    def __init__(self, job: Job, unit: Unit, holder: Holder, ends_at: float) -> None:
        super().__init__(holder, unit_lease(unit), unit.cursor, ends_at)
        self.job = job
        self.unit = unit.name
        self.items = unit.items  # add to it, for the progress that people see
        self.row = Unit.objects.filter(pk=unit.pk)

    def _lock(self) -> bool:
        return lock(self.job.pk) is not None

    def _store_cursor(self) -> None:
        self.row.update(cursor=self.cursor, items=self.items, failures=0, waits=0, detail="")
        Job.objects.filter(pk=self.job.pk).update(progressed_at=database.now())


@dataclass(frozen=True)
class Step:
    """`work` does one unit, which is done when it returns.

    It writes rows only in the slice's transactions, and moves the cursor as it goes, which ends the slice in time. It
    may die at any point, and is then called again with the cursor that was saved. Raise `Park` to wait.
    """

    name: str  # as people see it
    work: Callable[[JobSlice], None]
    units: Callable[[Job], Iterable[object]] = lambda job: ["all"]  # asked in a transaction, when the step begins
    noun: str = ""  # what `slice.items` counts


class JobKind(ABC):
    """List a subclass in the `JOBS` setting."""

    name: ClassVar[str]
    title: ClassVar[str] = ""
    is_routine: ClassVar[bool] = False  # see `routines`
    follows_commands: ClassVar[bool] = False  # so that it also gets done for a user who never runs `up`
    outlives_units: ClassVar[bool] = False  # after a unit has failed, the later steps are still done
    waits_for: ClassVar[Sequence[str]] = ()  # kinds whose jobs a command must help with, to see this one end

    @abstractmethod
    def steps(self) -> Sequence[Step]: ...

    def finish(self, job: Job) -> str:
        """Called in the transaction that ends the last step. Says what came of it, if that is worth keeping."""
        return ""

    def abandon(self, job: Job) -> None:  # noqa: B027
        """The job has failed or was cancelled, as its `detail` says. Called in that transaction."""

    def wants_all_cores(self, job: Job) -> bool:
        """Whether it is worth starting a process for each core, where no fleet shares the job."""
        return False

    def can_be_cancelled(self, job: Job) -> bool:
        return True

    def is_wanted(self) -> bool:
        """A routine that the settings have switched off is never due."""
        return True

    def next_due(self, job: Job) -> datetime | None:
        return None


@functools.cache
def all_kinds() -> dict[str, JobKind]:
    kinds = (import_string(path)() for path in [*settings.JOBS, *settings.CHORES])
    return {kind.name: kind for kind in kinds}


def lock(job_id: int) -> Job | None:
    """None if the job has ended."""
    return Job.objects.filter(pk=job_id, finished_at=None).select_for_update(no_key=True).first()


def cursors(job: Job, step: str) -> list[Cursor]:
    """What the units of an earlier step have left, in their order."""
    return list(job.units.filter(step=step, status=Unit.Status.DONE).values_list("cursor", flat=True))


def items(job: Job, step: str) -> int:
    return sum(job.units.filter(step=step).values_list("items", flat=True))


def unit_lease(unit: Unit) -> str:
    return f"job:{unit.job_id}:{unit.pk}"


def unit_leases(job_id: int) -> QuerySet[Lease]:
    return Lease.objects.filter(name__startswith=f"job:{job_id}:")


def tie_lease(job_id: int) -> str:
    """Held by the command that a job is tied to, for as long as it lives."""
    return f"job:{job_id}"
