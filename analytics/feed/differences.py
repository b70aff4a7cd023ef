"""Exactly what differs between two snapshots of a site, for whoever keeps a copy of its records in step."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from crawlmgr.db import database
from crawlmgr.engine.formats import parquet
from crawlmgr.engine.records import Record
from stages.corpus import snapshots
from stages.corpus.tombstones import Tombstones
from stages.files import manifests, packs, tables
from stages.models import Removal, Snapshot

AT_ONCE = 200


@dataclass(frozen=True)
class Difference:
    """In one record. What was taken down cannot be read, so of such a one only the id and the URL are known."""

    position: str  # they come in this order, which no takedown changes
    id: str
    old: Record | None = None
    new: Record | None = None
    lost_url: str = ""  # set if the reader may have a version that is no longer stored


def between(before: Snapshot | None, after: Snapshot | None, position: str = "") -> Iterator[Difference]:
    """Those past a position. Records with one address are the same, so only the others are read."""
    if not (some := after or before):
        return
    tombstones, reader = Tombstones(), packs.Reader(some.site_id)
    (old, old_hidden), (new, new_hidden) = (_addresses(one, reader, tombstones) for one in (before, after))
    lost = _urls(np.concatenate([old_hidden, new_hidden]), reader) if before else {}
    if before:
        first, last = sorted([before.pk, some.pk])
        purged = Removal.objects.filter(site_id=some.site_id, first_snapshot__lte=last, last_snapshot__gte=first)
        lost |= dict(purged.values_list("record_id", "url"))
    gone, added = np.setdiff1d(old, new), np.setdiff1d(new, old)
    former = dict(zip(_ids(gone, reader), gone.tolist(), strict=True))
    still_there = set(_ids(new if lost else added, reader)) if former or lost else set()
    removed = sorted(key for key in (former.keys() | lost.keys()) - still_there if f"a{key}" > position)
    for keys in database.chunks(removed, AT_ONCE):
        olds = _records([former[key] for key in keys if key in former], reader)
        yield from (Difference(f"a{key}", key, olds.get(key), None, lost.get(key, "")) for key in keys)
    start = int(position[1:]) if position.startswith("b") else -1
    for addresses in database.chunks(added[added > start].tolist(), AT_ONCE):
        news = _records(addresses, reader)
        olds = _records([former[key] for key in news if key in former], reader)
        for address, (key, record) in zip(addresses, news.items(), strict=True):
            yield Difference(f"b{address}", key, olds.get(key), record, lost.get(key, ""))


def of_deleted(site_id: int, position: str = "") -> Iterator[Difference]:
    """All that a deleted site has given out. Its removals must have been noted."""
    while True:
        rest = Removal.objects.filter(site_id=site_id, record_id__gt=position[1:]).order_by("record_id")
        if not (rows := list(rest.values_list("record_id", "url")[:AT_ONCE])):
            return
        yield from (Difference(f"d{key}", key, lost_url=url) for key, url in rows)
        position = f"d{rows[-1][0]}"


def _addresses(
    snapshot: Snapshot | None, reader: packs.Reader, tombstones: Tombstones
) -> tuple[packs.Addresses, packs.Addresses]:
    """Of its survivors that may be seen, and of those that were taken down."""
    if snapshot is None:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    stored = tables.read(snapshot.manifest.name)
    stored = stored.filter(manifests.survives(stored))
    addresses, hidden = manifests.addresses(stored), snapshots.hidden(snapshot, stored, reader, tombstones)
    mask = np.asarray(pa.repeat(False, len(stored)) if hidden is None else hidden, bool)
    return addresses[~mask], addresses[mask]


def _ids(addresses: packs.Addresses, reader: packs.Reader) -> list[str]:
    return reader.take(addresses, ["id"])["id"].to_pylist() if len(addresses) else []


def _urls(addresses: packs.Addresses, reader: packs.Reader) -> dict[str, str]:
    rows = reader.take(addresses, ["id", "url"]).to_pylist() if len(addresses) else []
    return {row["id"]: row["url"] for row in rows}


def _records(addresses: list[int], reader: packs.Reader) -> dict[str, Record]:
    rows = reader.take(np.array(addresses, np.int64), parquet.SCHEMA.names).to_pylist() if addresses else []
    if not all(row["id"] for row in rows):
        raise FileNotFoundError("a record that a purge has just emptied")
    return {row["id"]: parquet.from_row(row) for row in rows}
