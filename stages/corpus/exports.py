"""Reading the published snapshots for an export, and writing them to a file."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, repeat
from typing import IO, TypeVar

from crawlmgr.db import database
from crawlmgr.engine import formats, warc
from crawlmgr.engine.records import ChangedRecord, Record
from crawlmgr.errors import Refused
from sites.models import Site
from stages.corpus import tombstones
from stages.files import bodies
from stages.models import DeletedSite, File, Run, Snapshot

WARC = ".warc.gz"
EXTENSIONS = [*formats.FORMATS, WARC]

Built = TypeVar("Built")

_BODY = ("body_file", "body_offset", "body_length")


@dataclass
class Written:
    count: int = 0
    expired: int = 0  # pages that a WARC file could not hold, as their bodies are no longer stored
    warnings: set[str] = field(default_factory=set)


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
    """`check` is called for each record or page, and may stop the work."""
    if extension != WARC:
        return write_records(records(chosen, check), extension, file)
    return write_pages((page for snapshot in chosen for page in pages(snapshot)), file, check)


def write_records(found: Iterable[Record], extension: str, file: IO[bytes], kind: type[Record] = Record) -> Written:
    written = Written()
    written.count = formats.write(found, extension, file, kind, written.warnings)
    return written


def write_changes(
    chosen: Iterable[Snapshot], since: Run, extension: str, file: IO[bytes], deleted: Iterable[DeletedSite] = ()
) -> Written:
    """Deleted sites come first, since a new site of the same slug has the same ids."""
    from stages.corpus import changes

    if extension == WARC:
        raise Refused("a change feed is made of records, so it cannot be a WARC file")
    removed = (record for site in deleted for record in changes.of_deleted_since(site, since))
    changed = (record for snapshot in chosen for record in changes.since(snapshot, since).records())
    return write_records(chain(removed, changed), extension, file, ChangedRecord)


def pages(snapshot: Snapshot, start: int = 0) -> Iterator[bytes]:
    """The WARC record of each page that has a record, from this one on. One that is no longer stored is empty."""
    from stages.corpus import snapshots

    rows, hidden = snapshots.split(snapshot, "url", "page_url", "duplicate_of", *_BODY)
    withheld = set(zip(*(hidden[name].to_pylist() for name in _BODY), strict=True))
    places = {
        row.get("page_url") or row["url"]: tuple(row[name] for name in _BODY)
        for row in rows.to_pylist()
        if row["duplicate_of"] is None
    }
    by_file: dict[str, set[bodies.Location]] = {}  # in the manifest's order, which a purge keeps, unlike the names
    for place in places.values():
        if place[0] and place not in withheld:
            by_file.setdefault(place[0], set()).add(bodies.Location(*place))
    stored = [location for locations in by_file.values() for location in sorted(locations)]
    for _, in_file in groupby(stored[start:], key=lambda location: location.file):
        found = dict(bodies.read(locations := list(in_file)))
        yield from (found.get(location, b"") for location in locations)
    unstored = sum(not place[0] or place in withheld for place in places.values())
    yield from repeat(b"", unstored - max(0, start - len(stored)))


def write_pages(found: Iterable[bytes], file: IO[bytes], check: Callable[[], None] = lambda: None) -> Written:
    written = Written()
    file.write(warc.info_record())
    for page in found:
        check()
        file.write(page)
        written.count, written.expired = written.count + bool(page), written.expired + (not page)
    return written


def despite_takedowns(sites: Collection[Site], build: Callable[[list[Snapshot], Callable[[], None]], Built]) -> Built:
    """Build from the published snapshots, and again if a takedown or its purge has touched them meanwhile.

    `build` is given them and a check, which it calls just before it makes its result known.
    """
    while True:
        build_from = _Sources(sites)
        try:
            return build(build_from.snapshots, build_from.confirm)
        except (_Changed, FileNotFoundError):
            if not build_from.have_changed():
                raise


class _Changed(Exception):
    pass


class _Sources:
    def __init__(self, sites: Collection[Site]) -> None:
        self._site_ids = [site.pk for site in sites]
        self._takedowns = tombstones.count_on(self._site_ids)
        self.snapshots = published(sites)

    def have_changed(self) -> bool:
        return tombstones.count_on(self._site_ids) != self._takedowns or were_rewritten(self.snapshots)

    def confirm(self) -> None:
        if self.have_changed():
            raise _Changed


def were_rewritten(chosen: Iterable[Snapshot]) -> bool:
    """Whether a purge has replaced any of their manifests since they were loaded."""
    names = database.chunks(snapshot.manifest.name for snapshot in chosen)
    return any(File.objects.filter(name__in=chunk).count() < len(chunk) for chunk in names)
