"""The job that builds a dataset, or chooses the records of a single file."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.db.models import Q

from analytics.datasets import card, contents, judging
from analytics.datasets.build import attempts, destination, pieces
from analytics.datasets.build.destination import CARD, MANIFEST
from analytics.datasets.build.pieces import Build
from analytics.datasets.counts import Counts
from analytics.models import CachedWork, Dataset
from crawlmgr.db import database
from crawlmgr.engine.records import Record
from crawlmgr.web.formatting import counted
from stages.corpus import export_jobs
from stages.corpus.tombstones import Tombstones
from stages.execution.jobs import contract, lifecycle
from stages.execution.jobs.contract import JobFailed, JobKind, JobSlice, StartOver, Step
from stages.models import Export, Job

UPKEEP = "recipes"  # the routine that deletes what a build has left
MANY_RECORDS = 2000  # which repay the start of more processes

_DESCRIBING, _REPLACING = "Writing the card", "Replacing the old dataset"


class BuildDataset(JobKind):
    """Its key is the dataset's id."""

    name = export_jobs.FILTERING
    title = "Dataset"

    def steps(self) -> Sequence[Step]:
        # Imported here, as every worker loads the kinds of job, and few need pyarrow.
        from analytics.datasets.build import comparing, earlier, joining, linking, parts, settling, writing

        def links(job: Job) -> list[str]:
            if not (job.arguments["compares"] and (judged := pieces.judged(job))):
                return []
            return linking.units_for(judged[-1].end, job.arguments["bands"])

        def bundles(job: Job) -> range:
            return range(1, sum(cursor["bundles"] for cursor in contract.cursors(job, pieces.GROUPING)) + 1)

        def has_verdicts(job: Job) -> bool:
            return bool(bundles(job) or job.arguments["earlier"] or _repeats_chunks(job.arguments["settings"]))

        return [
            _step("Checking the place", destination.prepare, _if(lambda job: job.arguments["unprepared"])),
            _step(pieces.READING, earlier.read, lambda job: sorted((job.arguments["earlier"] or {}).get("shards", ()))),
            _step(pieces.JUDGING, parts.judge, pieces.piece_names, "record"),
            _step(pieces.LINKING, linking.link, links),
            _step(pieces.GROUPING, linking.group, _if(_has_links)),
            _step(pieces.COMPARING, comparing.compare, bundles, "record"),
            _step(pieces.JOINING, joining.join, _if(has_verdicts)),
            _step(pieces.SETTLING, settling.settle, settling.units, "record"),
            _step(writing.CUTTING, writing.cut, _if(_has_shards)),
            _step(writing.WRITING, writing.write, writing.planned, "row"),
            _step(export_jobs.WRITING, _write_file, _if(_is_for_download), "row"),
            _step(export_jobs.JOINING, _join_file, _if(_is_for_download)),
            _step(_DESCRIBING, _describe, _if(_has_shards)),
            _step(_REPLACING, _replace, _if(lambda job: job.arguments["has_place"])),
        ]

    def wants_all_cores(self, job: Job) -> bool:
        return bool(job.arguments["records"] >= MANY_RECORDS)

    def can_be_cancelled(self, job: Job) -> bool:
        return job.step != _REPLACING

    def finish(self, job: Job) -> str:
        from analytics.datasets.build import settling

        dataset, (settled, counts) = Dataset.objects.get(pk=job.key), settling.settled(job)
        dataset.status, dataset.finished_at, dataset.marker = Dataset.Status.READY, database.now(), ""
        dataset.pieces, dataset.records = [vars(piece) for piece in settled], counts.kept
        dataset.manifest = json.dumps(vars(counts))
        for cursor in contract.cursors(job, _DESCRIBING):
            dataset.manifest, dataset.size, dataset.detail = cursor["manifest"], cursor["size"], cursor["warnings"]
            _forget_replaced(dataset)
        dataset.save()
        if export := Export.objects.filter(dataset_id=dataset.pk, finished_at=None).first():
            _finish_export(export, job, dataset)
        at_work = Dataset.objects.filter(Q(status=Dataset.Status.BUILDING) | Q(pk=dataset.pk)).values("folder")
        CachedWork.objects.filter(owner=job.arguments["owner"]).exclude(folder__in=at_work).delete()
        lifecycle.request(UPKEEP)
        return _summary(counts)

    def abandon(self, job: Job) -> None:
        status = Dataset.Status.CANCELLED if job.status == Job.Status.CANCELLED else Dataset.Status.FAILED
        give_up(int(job.key), status, job.detail)


def job_of(dataset: Dataset) -> Job | None:
    return Job.objects.filter(kind=BuildDataset.name, key=str(dataset.pk)).first()


def give_up(dataset_id: int, status: Dataset.Status, why: str) -> None:
    Dataset.objects.filter(pk=dataset_id).update(status=status, detail=why, finished_at=database.now())
    for export in Export.objects.filter(dataset_id=dataset_id, finished_at=None):
        export_jobs.fail(export.pk, why)
    lifecycle.request(UPKEEP)


def _step(name: str, work: Callable[[Build], None], units: Callable[[Job], Any], noun: str = "") -> Step:
    """Each unit first looks whether a takedown has made the attempt void."""

    def do(slice: JobSlice) -> None:
        build = Build(slice)
        try:
            _confirm(build)
            work(build)
        except (StartOver, FileNotFoundError) as error:
            if isinstance(error, FileNotFoundError) and not _may_have_moved(build, str(error)):
                raise
            with slice.transaction():
                CachedWork.objects.filter(name=str(error)).delete()
                plan = attempts.again(slice.job, build.dataset)
            raise StartOver(**plan) from None

    return Step(name, do, units, noun)


def _if(is_needed: Callable[[Job], object]) -> Callable[[Job], list[str]]:
    return lambda job: ["all"] if is_needed(job) else []


def _has_shards(job: Job) -> bool:
    return "shard_bytes" in job.arguments["settings"]


def _is_for_download(job: Job) -> bool:
    return "format" in job.arguments


def _has_links(job: Job) -> bool:
    return any(cursor["files"] for cursor in contract.cursors(job, pieces.LINKING))


def _repeats_chunks(settings: dict[str, Any]) -> bool:
    return bool(settings["chunk_size"]) and settings["similarity"] is not None


def _confirm(build: Build) -> None:
    if attempts.is_void(build.job, build.dataset):
        raise StartOver


def _confirm_all(build: Build) -> None:
    """Just before the result is given out."""
    _confirm(build)
    if contents.holding(Tombstones(), build.dataset):
        raise StartOver


def _may_have_moved(build: Build, name: str) -> bool:
    """A working file can be made again. A site's own file that is simply lost fails the unit."""
    return name.startswith((pieces.WORK, pieces.KEPT)) or attempts.has_lost_a_snapshot(build.job)


def _write_file(build: Build) -> None:
    from analytics.datasets.build import rows, settling
    from crawlmgr.engine.formats import parquet

    def records() -> Iterator[Record]:
        begun, done = cursor.get("piece", 0), cursor.get("row", 0)
        for at, piece in list(enumerate(settling.settled(build.job)[0]))[begun:]:
            found = (row for table in rows.kept(piece) for row in table.to_pylist())
            for number, row in enumerate(found, 1):
                if at > begun or number > done:
                    cursor.update(piece=at, row=number)
                    yield parquet.from_row(row, kind)

    cursor, kind = build.slice.cursor, judging.kind_of(build.recipe)
    export_jobs.write_parts(build.slice, records(), kind, [])


def _join_file(build: Build) -> None:
    export_jobs.join(build.slice, judging.kind_of(build.recipe))
    _confirm_all(build)


def _finish_export(export: Export, job: Job, dataset: Dataset) -> None:
    export_jobs.mark_ready(export.pk, job)
    if attempts.is_void(job, dataset):
        export_jobs.fail(export.pk, "it was deleted after a takedown; ask for a new one")
    lifecycle.request(export_jobs.BuildExports.name)
    dataset.delete()


def _describe(build: Build) -> None:
    from analytics.datasets.build import manifest, writing

    described, written = manifest.of(build), contract.cursors(build.job, writing.WRITING)
    warnings = [*card.warnings(described), *sorted({warning for one in written for warning in one["warnings"]})]
    texts = {
        CARD: card.text(described, judging.kind_of(build.recipe), warnings),
        MANIFEST: f"{json.dumps(described, indent=2)}\n",
    }
    with destination.writing(build) as location:
        for path, text in texts.items():
            location.write(path, io.BytesIO(text.encode()))
    _confirm_all(build)
    size = sum(one["bytes"] for one in written) + sum(len(text.encode()) for text in texts.values())
    build.slice.cursor |= {"manifest": texts[MANIFEST], "size": size, "warnings": " ".join(warnings)}


def _replace(build: Build) -> None:
    from analytics.datasets.build import writing

    try:
        with destination.reaching(build) if build.slice.cursor.get("moved") else destination.writing(build):
            destination.replace(build, list(writing.planned(build.job)))
            _confirm_all(build)
            destination.clear(build.dataset, all_builds=True)
    except FileNotFoundError as error:
        raise JobFailed(f"{error} has been removed from {build.dataset}") from None


def _forget_replaced(dataset: Dataset) -> None:
    """The earlier builds of its place, or of its recipe in crawlmgr's storage."""
    earlier = Dataset.objects.exclude(pk=dataset.pk).exclude(status=Dataset.Status.BUILDING)
    same = Q(destination=dataset.destination) if dataset.place else Q(pk=None)
    if dataset.recipe_id:
        same |= Q(recipe=dataset.recipe_id) & (Q(place="") | Q(records=0))
    earlier.filter(same).delete()


def _summary(counts: Counts) -> str:
    return f"Kept {counts.kept:,} of {counted(counts.read, 'record')}"
