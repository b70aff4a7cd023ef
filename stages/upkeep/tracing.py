"""Gives the files of earlier versions their traces. It is a step of retention, and of a purge that comes first."""

from collections.abc import Iterable

from django.db.models import QuerySet

from stages.execution.jobs.contract import JobSlice, Step
from stages.files import traces
from stages.models import File, Job


def _sites(job: Job) -> Iterable[str]:
    return traces.untraced().order_by().values_list("site__slug", flat=True).distinct()


def _trace(slice: JobSlice) -> None:
    waiting: QuerySet[File] = traces.untraced().filter(site__slug=slice.unit).order_by("id")
    while batch := list(waiting[:100]):
        for file in slice.checking(batch):
            found = traces.find_in(file)
            slice.items += 1
            with slice.saving():
                if waiting.filter(pk=file.pk).select_for_update(of=["self"], no_key=True).first():
                    traces.save(file, found)


STEP = Step("Indexing older files", _trace, _sites, "file")
