"""The routine that builds recipes on their schedules, and deletes what no dataset or later build needs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from django.db.models import Min, Q

from analytics.datasets import contents, operations, options
from analytics.datasets.build import attempts, destination, job, pieces
from analytics.models import CachedWork, Dataset, DatasetPages, SavedRecipe
from crawlmgr.db import database
from crawlmgr.errors import Refused
from sites.models import Site
from stages import files
from stages.corpus.tombstones import Tombstones
from stages.execution import disposal
from stages.execution.jobs import contract, lifecycle
from stages.execution.jobs.contract import JobFailed, JobSlice, Step
from stages.execution.jobs.routines import RoutineKind
from stages.models import Job

FOLDERS = (pieces.WORK, pieces.KEPT)
UNSAVED_LIFE = timedelta(days=7)  # of what was judged for a recipe that is not saved

_ENDED = (Dataset.Status.FAILED, Dataset.Status.CANCELLED)


class Upkeep(RoutineKind):
    name = job.UPKEEP
    title = "Recipes and datasets"

    def steps(self) -> Sequence[Step]:
        return [
            Step("Starting builds", _start, lambda job: _due()),
            Step("Tidying", tidy, lambda job: ["all"], "file"),
        ]

    def next_due(self, job: Job) -> datetime | None:
        build = SavedRecipe.objects.aggregate(at=Min("next_build_at"))["at"]
        oldest = CachedWork.objects.exclude(owner__startswith="recipe ").aggregate(at=Min("created_at"))["at"]
        return min(filter(None, [build, oldest and oldest + UNSAVED_LIFE]), default=None)


def tidy(slice: JobSlice, taken_down: Tombstones | None = None, slugs: Iterable[str] = ()) -> None:
    """Afterwards nothing in storage holds what was taken down. These sites may have had it, however long ago."""
    held = {dataset.pk for dataset in contents.holding(taken_down)} if taken_down else set()
    for dataset in slice.checking(list(Dataset.objects.exclude(folder="").defer("manifest", "pieces"))):
        if dataset.status in _ENDED and dataset.marker:
            with suppress(Refused):  # else the next build in that place does it
                destination.clear(dataset)
        with slice.transaction():
            _review(dataset, is_held=dataset.pk in held)
    with slice.transaction():
        for some in database.chunks(slugs):
            CachedWork.objects.filter(site_id__in=Site.objects.filter(slug__in=some).values("id")).delete()
        _forget_cached_work()
    stored = [file.name for folder in FOLDERS for file in slice.checking(files.store().list(folder))]
    folders, names = _needed()
    disposal.delete(slice, [name for name in stored if not name.startswith(folders) and name not in names])


def _due() -> list[str]:
    return list(SavedRecipe.objects.filter(next_build_at__lte=database.now()).values_list("name", flat=True))


def _start(slice: JobSlice) -> None:
    if not (saved := SavedRecipe.objects.filter(name=slice.unit, next_build_at__lte=database.now()).first()):
        return
    failure = ""
    try:
        if not _is_up_to_date(saved):
            operations.build(saved, "")
    except Refused as error:
        failure = str(error)
    with slice.transaction():
        following = options.next_build(saved.name, saved.options, database.now())
        if SavedRecipe.objects.filter(pk=saved.pk).update(next_build_at=following) and failure:
            saved.datasets.filter(status=Dataset.Status.FAILED, folder="").delete()
            ended = {"status": Dataset.Status.FAILED, "detail": failure, "finished_at": database.now()}
            Dataset.objects.create(recipe=saved, destination=saved.options.get("to") or saved.name, **ended)


def _is_up_to_date(saved: SavedRecipe) -> bool:
    """It is being built, or neither it nor its sites have changed since it was."""
    last = Dataset.listed().filter(recipe=saved).first()
    if last is None or last.status == Dataset.Status.BUILDING:
        return last is not None
    is_whole = last.status == Dataset.Status.READY and not operations.is_withdrawn(last)
    chosen = [snapshot.pk for snapshot in operations.snapshots_for(saved.options)]
    return (
        is_whole and last.created_at > saved.changed_at and last.snapshots == chosen and "not_in" not in saved.options
    )


def _review(dataset: Dataset, *, is_held: bool) -> None:
    """Call this in a transaction."""
    row, building = Dataset.objects.filter(pk=dataset.pk, status=dataset.status), job.job_of(dataset)
    if dataset.status in _ENDED:
        DatasetPages.objects.filter(dataset=dataset).delete()
        row.update(folder="", marker="") if dataset.is_listed else row.delete()
    elif dataset.status == Dataset.Status.BUILDING:
        if building and (building := contract.lock(building.pk)) and (current := row.first()):
            if is_held or attempts.is_void(building, current):
                try:
                    lifecycle.start_over(building, **attempts.again(building, current))
                except JobFailed as error:
                    lifecycle.end(building, Job.Status.FAILED, str(error))
        elif row.exists():  # as after a restore
            job.give_up(dataset.pk, Dataset.Status.FAILED, "its job was lost")
    elif dataset.status == Dataset.Status.READY and (is_held or operations.is_withdrawn(dataset)):
        row.update(status=Dataset.Status.WITHDRAWN, detail=operations.WITHDRAWN)
        if not dataset.place and SavedRecipe.objects.filter(pk=dataset.recipe_id or 0).update(
            next_build_at=database.now()
        ):
            lifecycle.request(Upkeep.name)
    elif not dataset.is_listed and dataset.created_at < database.now() - UNSAVED_LIFE:  # its reader was killed
        row.delete()


def _forget_cached_work() -> None:
    CachedWork.objects.filter(created_at__lt=database.now() - UNSAVED_LIFE).exclude(
        owner__startswith="recipe "
    ).delete()
    noted = list(CachedWork.objects.exclude(site_id=0).values_list("site_id", "takedowns").distinct())
    counts = attempts.takedowns_on({pk for pk, _ in noted})
    for pk, takedowns in noted:
        if counts.get(str(pk)) != takedowns:
            CachedWork.objects.filter(site_id=pk, takedowns=takedowns).delete()


def _needed() -> tuple[tuple[str, ...], set[str]]:
    """Folders, and single files. Ask after listing the files, so that no new one is taken for a leftover."""
    names = set[str]()
    in_use = Q(status=Dataset.Status.BUILDING) | Q(is_listed=False, status=Dataset.Status.READY)
    folders = [
        f"{top}/{one}/" for one in Dataset.objects.filter(in_use).values_list("folder", flat=True) for top in FOLDERS
    ]
    for dataset in Dataset.objects.exclude(folder="").exclude(status=Dataset.Status.BUILDING).defer("manifest"):
        if dataset.status == Dataset.Status.READY:
            folders.append(f"{pieces.KEPT}/{dataset.folder}/")
        if dataset.is_listed:  # fates hold no text, so they outlast a takedown
            names.update(piece["fates"][0] for piece in dataset.pieces)
        elif dataset.status == Dataset.Status.READY:
            names.update(name for piece in dataset.pieces for name, *_ in piece["files"])
    return tuple(folders), names | set(CachedWork.objects.values_list("name", flat=True))
