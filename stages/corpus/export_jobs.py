"""Exports for download: a small one is built at once, a large one by a chore."""

import uuid
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import chain

from django.db.models import F, Min, QuerySet

from crawlmgr.db import database
from crawlmgr.errors import Refused, Unavailable
from sites.models import Site
from stages import files
from stages.corpus import exports
from stages.execution import chores, fates
from stages.execution.leases import LeaseLost, Stopped
from stages.models import Export

FORMATS = [extension.removeprefix(".") for extension in exports.EXTENSIONS]
SMALL_RECORDS = 5000
SMALL_SITES = 10
MAX_ATTEMPTS = 3  # an export that keeps killing its worker must not hold up the others
PIECE_BYTES = 8 * 1024 * 1024


def start(sites: QuerySet[Site], export_format: str, by: str) -> Export:
    published = sites.filter(state__published__isnull=False).values_list("id", "slug", "state__published__records")
    if not (found := list(published)):
        raise Refused("none of these sites has published records yet")
    ids, slugs, records = zip(*found, strict=True)
    label = slugs[0] if len(ids) == 1 else f"{len(ids)}-sites"
    export = Export(site_ids=ids, label=label, format=export_format, requested_by=by)
    if sum(records) <= SMALL_RECORDS and len(ids) <= SMALL_SITES:
        _build(export, lambda: None)
    with database.writing():
        export.save()
        chores.request(BuildExports.name)
    return export


def content(export: Export) -> Iterator[bytes]:
    """The first piece is read at once, so that a fault shows before a download has begun."""
    if export.status != Export.Status.READY:
        raise Refused(f"the export {'is still being built' if export.finished_at is None else 'failed'}")
    starts = range(0, export.size, PIECE_BYTES)
    pieces = (files.store().read(export.name, start, min(PIECE_BYTES, export.size - start)) for start in starts)
    try:
        return chain([next(pieces, b"")], pieces)
    except FileNotFoundError:
        raise Refused("the export's file is no longer stored; ask for a new one") from None


class BuildExports(chores.Chore):
    """Builds the exports that wait, and removes those that have expired."""

    name = "exports"

    def run(self, check: Callable[[], None]) -> datetime | None:
        while export := Export.objects.filter(finished_at=None).order_by("id").first():
            _attempt(export, check)
        for export in Export.objects.filter(finished_at__lt=database.now() - Export.LIFE):
            check()
            if export.name:
                files.store().delete(export.name)
            export.delete()
        oldest: datetime | None = Export.objects.aggregate(at=Min("finished_at"))["at"]
        return oldest and oldest + Export.LIFE


def _attempt(export: Export, check: Callable[[], None]) -> None:
    row = Export.objects.filter(pk=export.pk)
    row.update(attempts=F("attempts") + 1)
    try:
        if export.attempts >= MAX_ATTEMPTS:
            raise Refused(f"its worker died {MAX_ATTEMPTS} times")
        _build(export, check)
    except (Stopped, LeaseLost, Unavailable, *database.OUTAGES):
        row.update(attempts=F("attempts") - 1)
        raise
    except Exception as error:  # such as a full disk: the person who waits for it must be told
        export.status, export.finished_at = Export.Status.FAILED, database.now()
        export.detail = fates.storable(f"{type(error).__name__}: {error}")
    export.save()


def _build(export: Export, check: Callable[[], None]) -> None:
    chosen = exports.published(Site(pk=pk) for pk in export.site_ids)
    name = f"exports/{uuid.uuid4().hex}.{export.format}"
    with files.store().writing(name) as file:
        written = exports.write(chosen, f".{export.format}", file, check)
        export.name, export.size = name, file.tell()
    export.status, export.finished_at, export.count = Export.Status.READY, database.now(), written.count
    export.detail = f"{written.expired:,} pages are no longer stored" if written.expired else ""
