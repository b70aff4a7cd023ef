"""Brings the table of chunks into line with the published snapshots, by the addresses of their records."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from analytics import following
from analytics.search.index import layouts, reading, rows, writing
from analytics.search.index.layouts import CHUNKS
from analytics.search.index.writing import Writer
from stages.corpus import snapshots
from stages.execution.jobs.contract import JobSlice
from stages.files import manifests, packs
from stages.models import Snapshot

RECORDS_AT_ONCE = 200


def follow(slice: JobSlice) -> None:
    with writing.writer(CHUNKS, slice) as writer:
        if slice.job.arguments.get("rebuild") and not slice.cursor.get("emptied"):
            writer.start_anew()
            slice.save(emptied=True)
        published, indexed = following.published(), layouts.states(CHUNKS)
        for site_id in indexed.keys() - published.keys():
            writer.forget(site_id)
        for site_id, now in published.items():
            for _ in _follow_site(writer, slice, site_id, now) if indexed.get(site_id) != now.state else ():
                slice.check()
                if writer.pending >= writing.SEGMENT_ROWS or slice.seconds_left <= 0:
                    writer.commit()
                    slice.save()
        writer.commit()
        tidy(writer, slice)


def tidy(writer: Writer, slice: JobSlice) -> None:
    while segments := writer.untidy():
        writer.rewrite(segments)
        slice.save()


def _follow_site(writer: Writer, slice: JobSlice, site_id: int, now: following.Published) -> Iterator[None]:
    """Yields wherever a commit may come. What has changed is deleted last, so that no page is ever missing."""
    if not (snapshot := Snapshot.objects.filter(pk=now.snapshot_id).select_related("manifest", "site").first()):
        return
    reader = packs.Reader(site_id)
    wanted = manifests.addresses(snapshots.given_out(snapshot, reader))
    held, languages = np.empty(0, np.int64), Counter[str]()
    if writer.dataset is not None:
        present = reading.select(writer.dataset, ["address", "language"], site=[site_id])
        held = np.asarray(present["address"])
        languages.update(present["language"].filter(pa.array(np.isin(held, wanted))).to_pylist())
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
    writer.note(site_id, now.state, languages)
    yield
