"""Reading the published snapshots for an export, and writing them to a file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from crawlmgr.db import database
from crawlmgr.engine import formats, warc
from crawlmgr.engine.records import ChangedRecord, Record
from crawlmgr.errors import Refused
from sites.models import Site
from stages.files import bodies
from stages.models import Run, Snapshot

WARC = ".warc.gz"
EXTENSIONS = [*formats.FORMATS, WARC]


@dataclass
class Written:
    count: int = 0
    expired: int = 0  # pages that a WARC file could not hold, as their bodies are no longer stored


def published(sites: Iterable[Site]) -> list[Snapshot]:
    found: list[Snapshot] = []
    for ids in database.chunks(site.pk for site in sites):
        found += Snapshot.objects.filter(published_for__in=ids).select_related("manifest", "site")
    return sorted(found, key=lambda snapshot: snapshot.site.slug)


def records(chosen: Iterable[Snapshot], check: Callable[[], None] = lambda: None) -> Iterator[Record]:
    """What these snapshots give out: no duplicates, and nothing that was taken down."""
    from stages.corpus import snapshots

    for snapshot in chosen:
        for record in snapshots.records(snapshot):
            check()
            yield record


def write(
    chosen: Iterable[Snapshot], extension: str, file: IO[bytes], check: Callable[[], None] = lambda: None
) -> Written:
    """`check` is called for each record or page, so that a chore keeps its lease and can be stopped."""
    if extension == WARC:
        return _write_pages(chosen, file, check)
    return Written(formats.write(records(chosen, check), extension, file))


def write_changes(chosen: Iterable[Snapshot], since: Run, extension: str, file: IO[bytes]) -> Written:
    from stages.corpus import changes

    if extension == WARC:
        raise Refused("a change feed is made of records, so it cannot be a WARC file")
    changed = (record for snapshot in chosen for record in changes.since(snapshot, since).records())
    return Written(formats.write(changed, extension, file, ChangedRecord))


def _write_pages(chosen: Iterable[Snapshot], file: IO[bytes], check: Callable[[], None]) -> Written:
    from stages.corpus import snapshots

    count = wanted = 0
    file.write(warc.info_record())
    for snapshot in chosen:
        rows = snapshots.survivors(snapshot, "url", "body_file", "body_offset", "body_length").to_pylist()
        wanted += len({row["url"] for row in rows})
        stored = (row for row in rows if row["body_file"])
        locations = (bodies.Location(row["body_file"], row["body_offset"], row["body_length"]) for row in stored)
        for _, page in bodies.read(locations):
            check()
            file.write(page)
            count += 1
    return Written(count, expired=wanted - count)
