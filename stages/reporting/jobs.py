"""How jobs stand, for the admin, the API, the commands, `doctor` and the metrics."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Count, Q, Sum

from crawlmgr.db import database
from crawlmgr.web.formatting import counted
from stages.corpus.export_jobs import job_of
from stages.execution.jobs import contract, lifecycle
from stages.models import Export, Job, Routine, Unit

STUCK = timedelta(minutes=10)  # with nothing committed
UNITS_NAMED = 20


@dataclass
class Progress:
    """Of an unfinished job, the counts are those of the step that it is in."""

    job: Job
    done: int = 0  # units
    total: int = 0
    items: int = 0
    troubles: list[Unit] = field(default_factory=list)  # units that wait, are tried again, or have failed

    @property
    def noun(self) -> str:
        kind = contract.all_kinds().get(self.job.kind)
        return next((step.noun for step in kind.steps() if step.name == self.job.step), "") if kind else ""

    @property
    def is_stuck(self) -> bool:
        return not self.job.is_finished and database.now() > self.job.progressed_at + STUCK

    @property
    def trouble(self) -> str:
        if self.job.is_finished or not self.troubles:
            return ""
        unit = self.troubles[0]
        return unit.detail if unit.name == "all" else f"{unit.name}: {unit.detail}"

    @property
    def summary(self) -> str:
        if self.job.is_finished:
            return self.job.detail
        counts = [f"{self.done:,} of {self.total:,} units"] if self.total > 1 else []
        counts += [counted(self.items, self.noun)] if self.noun else []
        return f"{self.job.step}: {', '.join(counts)}" if counts else self.job.step


@dataclass(frozen=True)
class Schedule:
    name: str
    title: str
    due_at: datetime | None
    done_at: datetime | None
    error: str


def of(jobs: Iterable[Job]) -> list[Progress]:
    found = {job.pk: Progress(job) for job in jobs}
    units = Unit.objects.filter(job__in=list(found))
    counts = Count("id"), Count("id", filter=~Q(status=Unit.Status.OPEN)), Sum("items")
    by_step = units.order_by().values("job", "step").annotate(total=counts[0], done=counts[1], sum=counts[2])
    for row in by_step:
        if (progress := found[row["job"]]).job.step == row["step"]:
            progress.total, progress.done, progress.items = row["total"], row["done"], row["sum"]
    for unit in units.exclude(detail="").defer("cursor"):
        if len(found[unit.job_id].troubles) < UNITS_NAMED:
            found[unit.job_id].troubles.append(unit)
    return list(found.values())


def unfinished() -> list[Progress]:
    return of(lifecycle.unfinished().defer("arguments"))


def of_export(export: Export) -> str:
    return in_words(job_of(export))


def in_words(job: Job | None) -> str:
    found = of([job] if job else [])
    return "; ".join(filter(None, [found[0].summary, found[0].trouble])) if found else "Waiting for a worker"


def routines() -> list[Schedule]:
    rows, now = {routine.name: routine for routine in Routine.objects.all()}, database.now()
    found = []
    for name, kind in contract.all_kinds().items():
        if kind.is_routine and kind.is_wanted():
            row = rows.get(name) or Routine(name=name, due_at=now)
            found.append(Schedule(name, kind.title or name, row.due_at, row.done_at, row.error))
    return found
