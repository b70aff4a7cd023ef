"""Writing the published snapshots out."""

from collections.abc import Iterable, Iterator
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


def write(chosen: Iterable[Snapshot], extension: str, file: IO[bytes]) -> Written:
    from stages.corpus import snapshots

    written = Written()
    if extension != WARC:
        records = (record for snapshot in chosen for record in snapshots.records(snapshot))
        formats.writer(extension)(_counted(records, written), file)
        return written
    file.write(warc.info_record())
    for snapshot in chosen:
        rows = snapshots.survivors(snapshot, "url", "body_file", "body_offset", "body_length").to_pylist()
        places = {
            bodies.Location(row["body_file"], row["body_offset"], row["body_length"])
            for row in rows
            if row["body_file"]
        }
        before = written.count
        for _, warc_record in bodies.read(places):
            file.write(warc_record)
            written.count += 1
        written.expired += len({row["url"] for row in rows}) - (written.count - before)
    return written


def write_changes(chosen: Iterable[Snapshot], since: Run, extension: str, file: IO[bytes]) -> Written:
    from stages.corpus import changes

    if extension == WARC:
        raise Refused("a change feed is made of records, so it cannot be a WARC file")
    written = Written()
    records = (record for snapshot in chosen for record in changes.since(snapshot, since).records())
    formats.writer(extension)(_counted(records, written), file, ChangedRecord)
    return written


def _counted(records: Iterable[Record], written: Written) -> Iterator[Record]:
    for record in records:
        written.count += 1
        yield record
