"""Brings the table of chunks into line with the published snapshots, by the addresses of their records."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics import following
from analytics.search.index import layouts, reading, rows, writing
from analytics.search.index.layouts import CHUNKS
from analytics.search.index.writing import Writer
from crawlmgr.db import database
from stages.corpus import snapshots
from stages.execution.jobs.contract import JobSlice
from stages.files import manifests, packs
from stages.models import Snapshot

SITES_AT_ONCE, RECORDS_AT_ONCE = 20, 200
_PLACES = ["site", "address", "language"]


def follow(slice: JobSlice) -> None:
    with writing.writer(CHUNKS, slice) as writer:
        if slice.job.arguments.get("rebuild") and not slice.cursor.get("emptied"):
            writer.start_anew()
            slice.save(emptied=True)
        published, indexed = following.published(), layouts.states(CHUNKS)
        for site_id in indexed.keys() - published.keys():
            writer.forget(site_id)
        behind = (site_id for site_id, now in published.items() if indexed.get(site_id) != now.state)
        for site_ids in database.chunks(behind, SITES_AT_ONCE):
            present = (
                rows.SHARED.empty_table()
                if writer.dataset is None
                else reading.select(writer.dataset, _PLACES, site=site_ids)
            )
            wanted = Snapshot.objects.filter(id__in=[published[site_id].snapshot_id for site_id in site_ids])
            for snapshot in wanted.select_related("manifest", "site").defer("figures").order_by("site_id"):
                own = present.filter(pc.equal(present["site"], snapshot.site_id))
                for _ in slice.checking(_follow_site(writer, slice, snapshot, published[snapshot.site_id].state, own)):
                    if writer.pending >= writing.SEGMENT_ROWS or slice.seconds_left <= 0:
                        writer.commit()
                        slice.save()
        writer.commit()
        tidy(writer, slice)


def tidy(writer: Writer, slice: JobSlice) -> None:
    while segments := writer.untidy():
        writer.rewrite(segments)
        slice.save()


def _follow_site(writer: Writer, slice: JobSlice, snapshot: Snapshot, state: str, present: pa.Table) -> Iterator[None]:
    """Yields wherever a commit may come. What has changed is deleted last, so that no page is ever missing."""
    site_id, reader = snapshot.site_id, packs.Reader(snapshot.site_id)
    wanted, held = manifests.addresses(snapshots.given_out(snapshot, reader)), np.asarray(present["address"], np.int64)
    languages = Counter(present["language"].filter(pa.array(np.isin(held, wanted), pa.bool_())).to_pylist())
    missing = np.setdiff1d(wanted, held)
    for start in range(0, len(missing), RECORDS_AT_ONCE):
        if start:
            writer.note(site_id, "", languages)
            yield
        addresses = missing[start : start + RECORDS_AT_ONCE]
        records = zip(addresses.tolist(), reader.take(addresses, rows.STORED).to_pylist(), strict=True)
        found = [row for address, stored in records if stored["id"] for row in rows.rows_of(stored, site_id, address)]
        writer.add(pa.Table.from_pylist(found, rows.SCHEMA))
        languages.update(row["language"] for row in found)
        slice.items += len(addresses)
    writer.delete(site_id, np.setdiff1d(held, wanted).tolist())
    writer.note(site_id, state, languages)
    yield
