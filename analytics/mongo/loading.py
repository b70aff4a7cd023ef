"""Loads a snapshot into MongoDB. Every step can be repeated, or taken by two workers at once, with the same result."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import bson
from pymongo import IndexModel, UpdateOne
from pymongo.errors import BulkWriteError, DuplicateKeyError

from analytics import history, rows
from analytics.columns import VALUES
from analytics.mongo import loads, spans
from analytics.mongo.connection import Database, Document, MongoDown, connected
from crawlmgr.db import database
from crawlmgr.engine import urls
from stages.corpus.tombstones import Tombstones, count_on
from stages.execution.slices import BaseSlice
from stages.models import Snapshot, Tombstone

MAX_DOCUMENT_BYTES = 15 * 1024 * 1024  # MongoDB takes 16 MiB, and `_spans` may grow

_OF_LOADS = ("run", "crawled_at")
_DUPLICATE_KEY = 11000


def load(snapshot: Snapshot, check: Callable[[], None], *, afresh: bool = False) -> None:
    for _ in load_files(snapshot, afresh=afresh):
        check()


def load_in_slices(slice: BaseSlice, snapshot: Snapshot, *, afresh: bool = False) -> None:
    token = loads.token(snapshot)
    after = slice.cursor["file"] if slice.cursor.get("load") == token else ""
    for file in load_files(snapshot, after, afresh=afresh):
        slice.advance(load=token, file=max(file, after))


def load_files(snapshot: Snapshot, after: str = "", *, afresh: bool) -> Iterator[str]:
    """Gives a file's name when it has written that file's records. The load counts once this is used up.

    It writes those that MongoDB lacks, and with `afresh` all that lie in files after the named one.
    """
    with connected() as db:
        _create_indexes(db)
        job, takedowns = _Load(db, snapshot), count_on([snapshot.site_id])
        if job.is_overtaken():
            return
        job.begin()
        parts = sorted(rows.parts(snapshot), key=lambda part: part.file)
        for file, in_file in groupby(parts, key=lambda part: part.file):
            if sum(job.add(part, afresh=afresh and file > after) for part in in_file):
                if (now := count_on([snapshot.site_id])) != takedowns:
                    takedowns = now  # a takedown may have come and gone since the manifest was read
                    loads.remove_taken_down(db, snapshot.site, Tombstones(Tombstone.objects.all()))
                yield file
        job.close_the_rest()
        job.mark_whole()
        spans.sweep(db, job.site)


class _Load:
    def __init__(self, db: Database, snapshot: Snapshot) -> None:
        self.db, self.snapshot = db, snapshot
        self.site, self.token = loads.site_name(snapshot.site), loads.token(snapshot)
        self._marker_id = f"{self.site}:{snapshot.run_id}"

    def is_overtaken(self) -> bool:
        """By a rerun's load."""
        later = {"_id": self._marker_id, "published_at": {"$gt": self.snapshot.published_at}}
        return bool(self.db.loads.find_one(later))

    def begin(self) -> None:
        db = self.db
        was_whole = db.places.find_one({"_id": self.token, "whole": True})
        if was_whole and not db.loads.find_one({"_id": self._marker_id, "load": self.token}):
            spans.sweep(db, self.site)  # its marker was withdrawn, so it needs a new place
        self.place = spans.take_place(db, self.site, self.token)
        self._unmet = self._members({"_site": self.site})

    def add(self, part: rows.Part, *, afresh: bool) -> bool:
        """Whether it wrote any. A record that the last load had is neither read nor written."""
        chosen = sorted(self.snapshot.site.analytics_fields)
        row_of = {urls.digest(part.file, row, *chosen): row for row in part.rows}
        missing = row_of.keys() - self._unmet
        self._unmet -= row_of.keys()
        if not (ids := [key for key in row_of if afresh or key in missing]):
            return False
        found = replace(part, rows=[row_of[key] for key in ids]).read().to_pylist()
        documents = dict(zip(ids, map(self._document, found), strict=True))
        if again := [UpdateOne({"_id": key}, {"$set": documents[key]}) for key in ids if key not in missing]:
            self.db.records.bulk_write(again, ordered=False)
        while missing:
            missing = self._open({key: documents[key] for key in missing})
        return True

    def _open(self, documents: dict[str, Document]) -> set[str]:
        """Starts a span for each. Returns those that are still without, as another load wrote them at that moment."""
        change = {"$push": {"_spans": self.place.span}, "$unset": {"_expires_at": ""}}
        writes = [
            UpdateOne({"_id": key, "_spans": {"$not": self.place.holding}}, change | {"$set": document}, upsert=True)
            for key, document in documents.items()
        ]
        try:
            result, left = self.db.records.bulk_write(writes, ordered=False).bulk_api_result, set[str]()
        except BulkWriteError as error:
            if {failure["code"] for failure in error.details["writeErrors"]} != {_DUPLICATE_KEY}:
                raise
            result, left = dict(error.details), documents.keys() - self._members({"_id": {"$in": list(documents)}})
        if result["nModified"] or result["nUpserted"]:  # a worker that woke too late has spoilt the later loads
            later = {"site": self.site, "chain": self.place.chain, "position": {"$gt": self.place.position}}
            self.db.loads.delete_many(later)
        return left

    def _members(self, among: Document) -> set[str]:
        return {one["_id"] for one in self.db.records.find(among | {"_spans": self.place.holding}, ["_id"])}

    def close_the_rest(self) -> None:
        for ids in database.chunks(self._unmet):
            chosen = {"_id": {"$in": ids}, "_spans": self.place.holding}
            self.db.records.update_many(chosen, {"$set": {"_spans.$.to": self.place.position}})

    def mark_whole(self) -> None:
        snapshot = self.snapshot
        marker = self.place._asdict() | {
            "site": self.site,
            "load": self.token,
            "run": snapshot.run_id,
            "crawled_at": snapshot.run.created_at.replace(microsecond=0),
            "published_at": snapshot.published_at,
            "expires_at": history.expiry(snapshot),
        }
        if not self.db.places.find_one({"_id": self.token} | self.place._asdict()):
            raise MongoDown("MongoDB has lost a load that was under way")
        with suppress(DuplicateKeyError):  # a rerun has overtaken this load
            no_later = {"_id": self._marker_id, "published_at": {"$lte": snapshot.published_at}}
            self.db.loads.replace_one(no_later, marker, upsert=True)
        spans.finish(self.db, self.token, history.expiry(snapshot))

    def _document(self, row: Document) -> Document:
        document = {name: value for name, value in row.items() if value is not None and name not in _OF_LOADS} | {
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
    db.records.create_indexes([*lookups, IndexModel(["_spans.chain", "_spans.to"])])
    db.places.create_indexes([IndexModel(["site", "after"], unique=True), IndexModel("expires_at")])
    db.loads.create_indexes([IndexModel("site"), IndexModel("expires_at", expireAfterSeconds=0)])
