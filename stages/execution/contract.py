"""What a stage is. Leases, counting and retries are not its business: see `runner`."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import StrEnum
from typing import ClassVar

from django.conf import settings
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from sites.models import Site
from stages.execution import fates
from stages.execution.slices import Slice
from stages.models import Run, StageRun


class Queue(StrEnum):
    FETCH = "fetch"  # mostly waits: many threads
    PROCESS = "process"  # mostly computes: one process a core


class Stage(ABC):
    """List a subclass in the `STAGES` setting."""

    name: ClassVar[str]
    queue: ClassVar[Queue] = Queue.PROCESS
    shared: ClassVar[bool] = False  # several slices may work on it at once, each on its own unit

    def applies_to(self, site: Site) -> bool:
        return True

    def units(self, run: Run) -> Iterable[str]:
        """The pieces of work that are left. A slice takes the lease on one, and finds it in `slice.unit`."""
        return ["all"]

    def can_begin_early(self, runs: QuerySet[Run]) -> Iterable[int]:
        """The ids of those runs that are in an earlier stage, and already have units for this one.

        The embedded loop gives them its idle cores. Such a slice `is_early`, and never finishes the stage.
        """
        return []

    def prepare(self, runs: QuerySet[Run]) -> None:  # noqa: B027
        """A command is about to do these runs itself. What the stage starts now costs it no wait later."""

    @abstractmethod
    def work(self, slice: Slice) -> None:
        """Do up to about 30 s of work, and write only inside `slice.transaction()`.

        Call `slice.finish_stage()` in the transaction that commits the last of it. Raise `Park` to wait and
        `RunFailed` to give up. A slice may die at any point, and the next must carry on from what was committed.
        """

    def reset(self, attempt: StageRun, previous: StageRun | None, *, failed_only: bool) -> None:
        """Make ready for a rerun, in its transaction: forget the fates that the new attempt will decide again."""
        fates.carry(previous, attempt, failed_only=False)

    def abandon(self, run: Run) -> None:  # noqa: B027
        """The run has failed or was cancelled. Called on every stage, in that transaction."""


@functools.cache
def all_stages() -> dict[str, Stage]:
    stages = (import_string(path)() for path in settings.STAGES)
    return {stage.name: stage for stage in stages}


def stages_of(site: Site) -> list[str]:
    return [name for name, stage in all_stages().items() if stage.applies_to(site)]
