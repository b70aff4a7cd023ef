"""Loads a snapshot into MongoDB. Every step can be repeated, or taken by two workers at once, with the same result."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import groupby

import bson
from django.conf import settings
from django.utils import timezone
from pymongo import IndexModel, UpdateOne
from pymongo.errors import DuplicateKeyError

from analytics import history, rows
from analytics.columns import VALUES
from analytics.mongo import loads
from analytics.mongo.connection import Database, Document, connected
from crawlmgr.engine import urls
from stages.corpus.tombstones import Tombstones, count_on
from stages.execution.slices import BaseSlice
from stages.models import Snapshot, Tombstone

MAX_DOCUMENT_BYTES = 15 * 1024 * 1024  # MongoDB takes 16 MiB, and `_seen` grows


def load(snapshot: Snapshot, check: Callable[[], None], *, afresh: bool = False) -> None:
    for _ in load_files(snapshot, afresh=afresh):
        check()


def load_in_slices(slice: BaseSlice, snapshot: Snapshot, *, afresh: bool = False) -> None:
    """Goes on after the last file that the cursor names."""
    token = loads.token(snapshot)
    after = slice.cursor["file"] if slice.cursor.get("load") == token else ""
    for file in load_files(snapshot, after, afresh=afresh):
        slice.advance(load=token, file=file)


def load_files(snapshot: Snapshot, after: str = "", *, afresh: bool) -> Iterator[str]:
    """Gives each file's name when its records are in. The load counts once this is used up."""
    with connected() as db:
        _create_indexes(db)
        job, takedowns = _Load(db, snapshot), count_on([snapshot.site_id])
        parts = sorted((part for part in rows.parts(snapshot) if part.file > after), key=lambda part: part.file)
        for file, in_file in groupby(parts, key=lambda part: part.file):
            for part in in_file:
                job.add(part, afresh=afresh)
            if (now := count_on([snapshot.site_id])) != takedowns:
                takedowns = now  # a takedown may have come and gone since the manifest was read
                loads.remove_taken_down(db, snapshot.site, Tombstones(Tombstone.objects.all()))
            yield file
        job.mark_whole()
        job.sweep()


class _Load:
    def __init__(self, db: Database, snapshot: Snapshot) -> None:
        self.db, self.snapshot = db, snapshot
        self.site = loads.site_name(snapshot.site)
        self.seen = {
            "load": loads.token(snapshot),
            "run": snapshot.run_id,
            "crawled_at": snapshot.run.created_at.replace(microsecond=0),
            "published_at": snapshot.published_at,
        }

    def add(self, part: rows.Part, *, afresh: bool) -> None:
        """Records that an earlier run has loaded are only noted as seen again, and their file is not read."""
        chosen = sorted(self.snapshot.site.analytics_fields)
        ids = [urls.digest(part.file, row, *chosen) for row in part.rows]
        sighting = {"$addToSet": {"_seen": self.seen}, "$max": {"_expires_at": history.expiry(self.snapshot)}}
        if not afresh and self.db.records.update_many({"_id": {"$in": ids}}, sighting).matched_count == len(ids):
            return
        writes = [
            UpdateOne({"_id": key}, sighting | {"$set": self._document(row)}, upsert=True)
            for key, row in zip(ids, part.read().to_pylist(), strict=True)
        ]
        self.db.records.bulk_write(writes, ordered=False)

    def mark_whole(self) -> None:
        marker = self.seen | {"site": self.site, "expires_at": history.expiry(self.snapshot)}
        no_later = {"_id": f"{self.site}:{self.snapshot.run_id}", "published_at": {"$lte": self.snapshot.published_at}}
        with suppress(DuplicateKeyError):  # a rerun has overtaken this load
            self.db.loads.replace_one(no_later, marker, upsert=True)

    def sweep(self) -> None:
        """Removes what the run's other loads left, and sightings that have outlived the retention."""
        marker = self.db.loads.find_one({"_id": f"{self.site}:{self.snapshot.run_id}"}) or self.seen
        replaced = {
            "run": marker["run"],
            "load": {"$ne": marker["load"]},
            "published_at": {"$lte": marker["published_at"]},
        }
        old = {"published_at": {"$lt": timezone.now() - timedelta(days=settings.ANALYTICS_DAYS)}}
        stale = {"$or": [replaced, old]}
        self.db.records.update_many({"_site": self.site, "_seen": {"$elemMatch": stale}}, {"$pull": {"_seen": stale}})
        self.db.records.delete_many({"_site": self.site, "_seen": {"$size": 0}})

    def _document(self, row: Document) -> Document:
        document = {name: value for name, value in row.items() if value is not None and name not in self.seen} | {
            "metadata": {name: value for name, value in row["metadata"].items() if value is not None},
            "fields": json.loads(row["fields"]),
            VALUES: json.loads(row[VALUES]),
            "_site": self.site,
            "_key": urls.key(row["url"]),
            "_domains": urls.domains(row["host"]),
        }
        # One outsize record must not keep the others out.
        cuts: list[Document] = [
            {"text": document.get("text", "")[: MAX_DOCUMENT_BYTES // 5]},
            {"fields": {}, VALUES: {}},
        ]
        for smaller in cuts:
            if len(bson.encode(document)) <= MAX_DOCUMENT_BYTES:
                break
            document |= smaller
        return document


def _create_indexes(db: Database) -> None:
    lookups = [IndexModel(key) for key in ("_site", "_seen.load", "_key", "_domains", "url")]
    db.records.create_indexes([*lookups, IndexModel("_expires_at", expireAfterSeconds=0)])
    db.loads.create_indexes([IndexModel("site"), IndexModel("expires_at", expireAfterSeconds=0)])
