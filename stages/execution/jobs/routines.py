"""Kinds of job that start by themselves."""

from collections.abc import Callable
from datetime import datetime

from stages.execution.jobs import foreground
from stages.execution.jobs.contract import JobKind
from stages.models import Routine


class RoutineKind(JobKind):
    """One job at a time: at first, when `next_due` has come, after `lifecycle.request`, and soon after a failure."""

    is_routine = True

    def run(self, check: Callable[[], None]) -> datetime | None:
        """Do a job of this kind in this process, and say when the next is due."""
        foreground.do(self.name, check)
        return Routine.objects.get(name=self.name).due_at
