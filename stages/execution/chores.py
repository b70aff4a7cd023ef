"""For programs that were written when background work was one long call. A chore is a routine of a single unit."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import datetime

from stages.execution.jobs import contract, foreground, lifecycle
from stages.execution.jobs.contract import JobFailed, JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.execution.leases import LeaseLost, Stopped
from stages.models import Job

RETRY = lifecycle.RETRY

all_chores = contract.all_kinds
request = lifecycle.request
do_due = foreground.do_due


class Chore(RoutineKind):
    """List a subclass in the `JOBS` or `CHORES` setting."""

    @abstractmethod
    def run(self, check: Callable[[], None]) -> datetime | None:
        """Do what is to be done, and say when to come again, if at all. It may be cut off at any point and repeated.

        Call `check` every few seconds: it raises when the work must stop.
        """

    def steps(self) -> Sequence[Step]:
        return [Step(self.name, self._work)]

    def next_due(self, job: Job) -> datetime | None:
        said = [cursor["due_at"] for cursor in contract.cursors(job, self.name) if cursor]
        return datetime.fromisoformat(said[0]) if said else None

    def _work(self, slice: JobSlice) -> None:
        try:
            if due_at := self.run(slice.check):
                slice.cursor["due_at"] = due_at.isoformat()
        except (Stopped, LeaseLost):
            raise
        except Exception as error:
            raise JobFailed(f"{type(error).__name__}: {error}") from error


def take_due(among: Collection[str] | None = None) -> list[str]:
    due = lifecycle.due_routines(among)
    lifecycle.start_due(due)
    return due


def do(name: str) -> None:
    with suppress(Stopped):
        if job := lifecycle.unfinished().filter(kind=name, key="", status=Job.Status.QUEUED).first():
            foreground.finish(job)  # which `take_due` has just started
        if not job or lifecycle.unfinished().filter(kind=name).exclude(key="").exists():
            foreground.do(name)
