"""Exports for download. Workers write one in parts, side by side, and a download joins those as it goes."""

import io
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain
from itertools import count as counter
from typing import IO, Any

from django.db.models import F, Min, QuerySet
from django.utils.text import slugify

from crawlmgr.db import database
from crawlmgr.engine import formats
from crawlmgr.engine.records import Record
from crawlmgr.errors import Refused
from crawlmgr.web.formatting import counted
from sites.fields import has_line
from sites.models import Site
from stages import files
from stages.corpus import exports, tombstones
from stages.execution import disposal
from stages.execution.jobs import contract, foreground, lifecycle, runner
from stages.execution.jobs.contract import JobSlice, StartOver, Step
from stages.execution.jobs.routines import RoutineKind
from stages.execution.leases import LeaseLost
from stages.execution.slices import TimeUp
from stages.models import Export, Job, SiteState, SiteTemplate, Snapshot

FORMATS = [extension.removeprefix(".") for extension in exports.EXTENSIONS]
FOLDER = "exports"
SMALL_RECORDS = 5000
SMALL_SITES = 10
UNIT_RECORDS = 20_000
MAX_ATTEMPTS = runner.MAX_FAILURES
PIECE_BYTES = 8 * 1024 * 1024

WRITING, JOINING = "Writing the parts", "Joining the parts"
FILTERING = "dataset"  # the kind of job that builds an export with a recipe's options

_MARKDOWN = ".md.tar.gz"


def start(
    sites: QuerySet[Site], export_format: str, by: str, log: Callable[[Export], None] = lambda export: None
) -> Export:
    """A small export is built at once, unless something fails. `log` is called in the transaction that starts it."""
    with database.writing():
        export, is_small = create(sites, export_format, by)
        job = _start_job(export)
        log(export)
    if is_small:
        foreground.finish(job, patience=0.5)
    return Export.objects.get(pk=export.pk)


def create(sites: QuerySet[Site], export_format: str, by: str) -> tuple[Export, bool]:
    """Without its job. Also says whether it is small."""
    published = sites.filter(state__published__isnull=False).values_list("id", "slug", "state__published__records")
    if not (found := list(published)):
        raise Refused("none of these sites has published records yet")
    ids, slugs, records = zip(*found, strict=True)
    label = slugs[0] if len(ids) == 1 else _tag_of(ids) or f"{len(ids)}-sites"
    export = Export.objects.create(site_ids=ids, label=label, format=export_format, requested_by=by)
    return export, sum(records) <= SMALL_RECORDS and len(ids) <= SMALL_SITES


def _tag_of(ids: Sequence[int]) -> str:
    """One that all these published sites have, and no other."""
    for tag in Site.objects.get(pk=ids[0]).tags:
        tagged = Site.lasting().filter(has_line("tags", tag), state__published__isnull=False)
        if set(tagged.values_list("id", flat=True)) == set(ids):
            return slugify(tag, allow_unicode=True)[:100]
    return ""


def content(export: Export) -> Iterator[bytes]:
    """The first piece is read at once, so that a fault shows before a download has begun."""
    if export.status != Export.Status.READY:
        raise Refused(
            f"the export {'is still being built' if export.finished_at is None else f'failed: {export.detail}'}"
        )
    pieces = (
        files.store().read(name, at, min(PIECE_BYTES, end - at))
        for name, start, end in export.parts or [(export.name, 0, export.size)]
        for at in range(start, end, PIECE_BYTES)
    )
    try:
        return chain([next(pieces, b"")], pieces)
    except FileNotFoundError:
        raise Refused("the export's file is no longer stored; ask for a new one") from None


def job_of(export: Export) -> Job | None:
    kind, key = (FILTERING, export.dataset_id) if export.dataset_id else (BuildExports.name, export.pk)
    return Job.objects.filter(kind=kind, key=str(key)).first()


def withdraw(site_ids: set[int]) -> None:
    """A takedown has hidden records of these sites. Call this in its transaction."""
    for ids in database.chunks(sorted(site_ids)):
        SiteState.objects.filter(site__in=ids).update(takedowns=F("takedowns") + 1)
        SiteTemplate.objects.filter(site__in=ids).update(left_out=[])  # an example may quote what went
    for export in Export.objects.exclude(status=Export.Status.FAILED).order_by("id"):
        is_filtering = export.dataset_id and not export.finished_at  # that job looks for takedowns itself
        if site_ids.intersection(export.site_ids) and not is_filtering:
            if (job := job_of(export)) and (job := contract.lock(job.pk)):
                lifecycle.start_over(job, **_plan(export))
            else:
                fail(export.pk, "it was deleted after a takedown; ask for a new one")


def delete_unneeded(slice: JobSlice) -> None:
    """The files of exports that have expired, failed, or been started over."""
    stored = [file.name for file in files.store().list(FOLDER)]
    needed = set(Export.objects.exclude(name="").values_list("name", flat=True))
    disposal.delete(slice, [name for name in stored if needed.isdisjoint([name, name.rpartition("/")[0]])])


class BuildExports(RoutineKind):
    """A job for each export. The routine's own job, which has no key, tidies up."""

    name = "exports"
    title = "Tidying exports"

    def steps(self) -> Sequence[Step]:
        return [
            Step("Tidying", _tidy, lambda job: [] if job.key else ["all"], "file"),
            Step(WRITING, _write_parts, lambda job: [name for name, _ in job.arguments.get("units", ())], "record"),
            Step(JOINING, _join, lambda job: ["all"] if job.key else []),
        ]

    def finish(self, job: Job) -> str:
        return mark_ready(int(job.key), job) if job.key else ""

    def abandon(self, job: Job) -> None:
        if job.key:
            fail(int(job.key), job.detail)

    def next_due(self, job: Job) -> datetime | None:
        oldest: datetime | None = Export.objects.aggregate(at=Min("finished_at"))["at"]
        return oldest and oldest + Export.LIFE


def mark_ready(export_id: int, job: Job) -> str:
    [whole] = contract.cursors(job, JOINING)
    size = sum(end - start for _, start, end in whole["parts"])
    detail = f"{whole['expired']:,} pages are no longer stored" if whole["expired"] else ""
    detail = detail or " ".join(
        {warning for one in contract.cursors(job, WRITING) for warning in one.get("warnings", ())}
    )
    ready = {"status": Export.Status.READY, "finished_at": database.now(), "size": size, "detail": detail}
    Export.objects.filter(pk=export_id).update(parts=whole["parts"], count=whole["count"], **ready)
    return f"Wrote {counted(whole['count'], 'page' if _extension(job) == exports.WARC else 'record')}"


def new_folder(export: Export) -> str:
    """Each beginning has one of its own."""
    folder = f"{FOLDER}/{uuid.uuid4().hex}"
    if export.name:
        lifecycle.request(BuildExports.name)
    Export.objects.filter(pk=export.pk).update(name=folder)
    return folder


def _start_job(export: Export) -> Job:
    fields = {"title": f"Export of {export}", "requested_by": export.requested_by, "arguments": _plan(export)}
    return lifecycle.start(BuildExports(), key=str(export.pk), **fields)


def _plan(export: Export) -> dict[str, Any]:
    """A Parquet file has one writer, who must know each part's place in it."""
    units: list[tuple[str, list[int]]] = []
    room = 0.0
    for snapshot in exports.published(Site(pk=pk) for pk in export.site_ids):
        if room <= 0:
            units.append((snapshot.site.slug, []))
            room = float("inf") if export.format == "parquet" else UNIT_RECORDS
        units[-1][1].append(snapshot.site_id)
        room -= snapshot.records
    return {
        "format": export.format,
        "folder": new_folder(export),
        "units": units,
        "takedowns": tombstones.count_on(export.site_ids),
    }


def fail(export_id: int, why: str) -> None:
    failed = {"status": Export.Status.FAILED, "finished_at": database.now(), "name": "", "parts": []}
    Export.objects.filter(pk=export_id).update(detail=why, **failed)
    lifecycle.request(BuildExports.name)


def _tidy(slice: JobSlice) -> None:
    with slice.transaction():
        Export.objects.filter(finished_at__lt=database.now() - Export.LIFE).delete()
        at_work = set(lifecycle.unfinished().filter(kind=BuildExports.name).values_list("key", flat=True))
        for export in Export.objects.filter(finished_at=None, dataset_id=None):  # after an upgrade or a restore
            if str(export.pk) not in at_work and Export.objects.filter(pk=export.pk, finished_at=None).exists():
                _start_job(export)
    delete_unneeded(slice)


def _write_parts(slice: JobSlice) -> None:
    read: list[Snapshot] = []
    write_parts(slice, _content(slice, read), Record, read)


def write_parts(slice: JobSlice, items: Iterator[Any], kind: type[Record], read: list[Snapshot]) -> None:
    """The items move the slice's cursor as they come, and add their snapshots to `read`."""
    extension, cursor = _extension(slice.job), slice.cursor
    parts = cursor.setdefault("parts", [])
    for stretch in slice.stretches(items):
        with tempfile.TemporaryFile() as file:
            try:
                written, spans = _write_part(stretch, extension, file, parts, kind)
            except FileNotFoundError:
                if not exports.were_rewritten(read):
                    raise
            if exports.were_rewritten(read):  # by a purge, which leaves the same records in other files
                raise TimeUp
            parts.append([_store(slice, file), *spans])
        slice.items += written.count
        cursor["warnings"] = sorted(written.warnings.union(cursor.get("warnings", ())))
        try:
            slice.save(count=slice.items, expired=cursor.get("expired", 0) + written.expired)
        except LeaseLost:
            with suppress(files.StorageDown):  # it may hold what has just been taken down
                disposal.delete_unnamed([parts[-1][0]])
            raise
        del read[:-1]


def _content(slice: JobSlice, read: list[Snapshot]) -> Iterator[Any]:
    """The unit's records or pages from the cursor on, which moves with them. Their snapshots are added to `read`."""
    from stages.corpus import snapshots

    site_ids, cursor = dict(slice.job.arguments["units"])[slice.unit], slice.cursor
    for position in range(cursor.get("site", 0), len(site_ids)):
        is_begun = cursor.get("site") == position
        wanted = {"pk": cursor["snapshot"]} if is_begun else {"published_for": site_ids[position]}
        snapshot = Snapshot.objects.filter(**wanted).select_related("manifest", "site").first()
        if snapshot is None:  # its site has been deleted
            continue
        read.append(snapshot)
        start = cursor["row"] if is_begun else 0
        found: Iterable[Any] = exports.pages(snapshot, start)
        if _extension(slice.job) != exports.WARC:
            found = snapshots.records_at(snapshots.survivors(snapshot, "records_file", "records_row").slice(start))
        for row, item in enumerate(found, start + 1):
            cursor |= {"site": position, "snapshot": snapshot.pk, "row": row}
            yield item


def _write_part(
    items: Iterator[Any], extension: str, file: IO[bytes], earlier: list[list[Any]], kind: type[Record]
) -> tuple[exports.Written, tuple[int, int]]:
    """Also gives where the bytes that belong to the whole export begin and end."""
    from crawlmgr.engine.formats import markdown, parquet

    if extension == exports.WARC:
        return exports.write_pages(items, file), (0, file.tell())
    if extension == ".parquet":
        numbers, offset = counter(), sum(end - start for _, start, end in earlier)
        parquet.write((item for item, _ in zip(items, numbers, strict=False)), file, kind, offset)
        return exports.Written(next(numbers)), (len(parquet.MAGIC), parquet.footer_start(file))
    written, end = exports.write_records(items, extension, file, kind), file.tell()
    if extension == _MARKDOWN:
        return written, (0, end - len(markdown.END))
    file.seek(0)
    return written, (len(file.readline()) if extension == ".csv" else 0, end)


def _join(slice: JobSlice) -> None:
    join(slice, Record)
    export = Export.objects.get(pk=slice.job.key)
    if tombstones.count_on(export.site_ids) != slice.job.arguments["takedowns"]:
        with slice.transaction():
            plan = _plan(export)
        raise StartOver(**plan)


def join(slice: JobSlice, kind: type[Record]) -> None:
    """Adds what a file has only once: a header or a footer."""
    from crawlmgr.engine.formats import markdown, parquet

    job, extension = slice.job, _extension(slice.job)
    written = contract.cursors(job, WRITING)
    parts = [part for cursor in written for part in cursor.get("parts", ())]
    if extension == ".csv" or not parts:
        head = io.BytesIO()
        exports.write_pages([], head) if extension == exports.WARC else formats.write([], extension, head, kind)
        parts.insert(0, [_store(slice, head), 0, len(head.getvalue())])
    elif extension == _MARKDOWN:
        parts.append([_store(slice, io.BytesIO(markdown.END)), 0, len(markdown.END)])
    elif extension == ".parquet":
        footer = parquet.joined_footer(files.store().read(name, end) for name, _, end in slice.checking(parts))
        parts[0][1] = 0
        parts.append([_store(slice, io.BytesIO(footer)), 0, len(footer)])
    slice.cursor |= {"parts": parts} | {name: sum(one.get(name, 0) for one in written) for name in ("count", "expired")}


def _store(slice: JobSlice, file: IO[bytes]) -> str:
    name = f"{slice.job.arguments['folder']}/{uuid.uuid4().hex[:16]}{_extension(slice.job)}"
    files.store().write(name, file)
    return name


def _extension(job: Job) -> str:
    return f".{job.arguments['format']}"
