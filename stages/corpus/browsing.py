"""Browsing and searching published records, straight from their files."""

import time
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import QuerySet

from crawlmgr.engine import urls
from crawlmgr.engine.formats import parquet
from crawlmgr.engine.records import Record
from crawlmgr.web import paging
from sites.models import Site
from stages.corpus import snapshots
from stages.files import tables, traces
from stages.models import Snapshot

SEARCH_SECONDS = 0.25  # of one request; the cursor then says where to go on
SNAPSHOTS_AT_ONCE = 100
MAX_WORDS = 10

_PLACES = ("records_file", "records_row")


@dataclass(frozen=True)
class Search:
    """Every word must occur in a record's text, title or URL, in any letter case."""

    text: str = ""
    language: str = ""

    @property
    def words(self) -> list[str]:
        return self.text.split()[:MAX_WORDS]

    def matches(self, records: tables.Table) -> list[int]:
        wanted = pc.equal(records["language"], self.language) if self.language else pa.repeat(True, len(records))
        for word in self.words:
            text, title, url = (
                pc.match_substring(records[name], word, ignore_case=True) for name in ("text", "title", "url")
            )
            wanted = pc.and_(wanted, pc.or_(text, pc.or_(title, url)))
        return [row for row, found in enumerate(wanted.to_pylist()) if found]


def browse(sites: QuerySet[Site], search: Search, cursor: str = "", size: int = paging.SIZE) -> paging.Window[Record]:
    """A search that runs out of time gives fewer records than asked for, or none, and a cursor all the same."""
    site_id, start = map(int, paging.parse(cursor, r"([0-9]{1,18})\.([0-9]{1,9})")) if cursor else (0, 0)
    published = Snapshot.objects.filter(published_for__in=sites.order_by().values("id"), records__gt=0)
    chosen = list(
        published.filter(site__gte=site_id).select_related("manifest").order_by("site_id")[:SNAPSHOTS_AT_ONCE]
    )
    found: list[Record] = []
    deadline, read_any = time.monotonic() + SEARCH_SECONDS, False
    for snapshot in chosen:
        first = start if snapshot.site_id == site_id else 0
        places = snapshots.survivors(snapshot, *_PLACES).slice(first)
        pieces, end = snapshots.stored_tables(places, parquet.SCHEMA.names), first + len(places)
        while first < end:
            if read_any and (len(found) == size or time.monotonic() > deadline):
                return paging.Window(found, f"{snapshot.site_id}.{first}")
            records, read_any = next(pieces), True
            for row in search.matches(records):
                if len(found) == size:
                    return paging.Window(found, f"{snapshot.site_id}.{first + row}")
                found.append(parquet.from_row(records.slice(row, 1).to_pylist()[0]))
            first += len(records)
    return paging.Window(found, f"{chosen[-1].site_id + 1}.0" if len(chosen) == SNAPSHOTS_AT_ONCE else "")


def find(site: Site, record_id: str) -> Record | None:
    snapshot = Snapshot.objects.filter(published_for=site.pk).select_related("manifest").first()
    if snapshot is None:
        return None
    rows = snapshots.find(
        snapshot, traces.of_id(record_id), "id", lambda ids: pc.equal(ids, record_id), "duplicate_of", *_PLACES
    )
    return next(snapshots.records_at(rows.filter(pc.is_null(rows["duplicate_of"]))), None)


def rows_of(snapshot: Snapshot, key: str, *columns: str) -> tables.Table:
    """Of the records, duplicates too, whose URL has this key."""

    def is_wanted(column: Any) -> list[bool]:
        return [bool(url) and urls.key(url) == key for url in column.to_pylist()]

    return snapshots.find(snapshot, traces.of_key(key), "url", is_wanted, *columns)
