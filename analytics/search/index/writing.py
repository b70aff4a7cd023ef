"""Changes a table of the index, under a lease.

A table is made of *segments*: a file of rows with indexes of its own. Adding, merging and erasing touch only whole
segments, so none takes long however large the table is. A change counts once SQL names its version.
"""

import math
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import pyarrow as pa
from django.conf import settings

from analytics.models import IndexedSite, SearchTable
from analytics.search.index import layouts, reading
from analytics.search.index.layouts import CHUNKS, FOLDER
from crawlmgr.db import database
from crawlmgr.errors import Refused
from stages import files
from stages.execution import disposal
from stages.execution.jobs.contract import JobSlice
from stages.execution.leases import Claim
from stages.execution.slices import Park

SEGMENT_ROWS = 100_000
MERGED = 6  # segments of about one size become one
MOST_DELETED = 0.3  # of a segment's rows, before it is written again
FEWEST_CLUSTERED = 5000  # vectors; fewer are compared one by one

_TERMS = layouts.TOKENIZER | {"with_position": True}
_FILTERS = {"site": "BITMAP", "language": "BITMAP", "day": "BITMAP"}


@contextmanager
def writer(name: str, slice: JobSlice) -> Iterator["Writer"]:
    lease = f"search:{name}"
    with slice.transaction():
        if slice.holder.claim(lease) is Claim.REFUSED:
            raise Park(settings.RETRY_SECONDS, "another job is writing to the search index")
    try:
        with tempfile.TemporaryFile() as spool:
            yield Writer(name, slice, lease, spool)
    except reading.ERRORS:
        files.store().probe()  # so that an outage is waited for
        raise
    finally:
        with suppress(*database.OUTAGES), database.writing():
            slice.holder.release(lease)


class Writer:
    def __init__(self, name: str, slice: JobSlice, lease: str, spool: Any) -> None:
        self.name, self._slice, self._lease, self._spool = name, slice, lease, spool
        self.pending = 0  # rows that wait for the commit
        self._stream: Any = None
        self._deletions: list[str] = []
        self._sites: dict[int, tuple[str, dict[str, int]] | None] = {}
        self.dataset: Any = None
        self._open()

    def add(self, rows: pa.Table) -> None:
        self._stream = self._stream or pa.ipc.new_stream(self._spool, rows.schema)
        self._stream.write_table(rows)
        self.pending += len(rows)

    def delete(self, site_id: int, addresses: Iterable[int]) -> None:
        chunks = database.chunks(addresses, 5000)
        self._deletions += (f"site = {site_id} AND {reading.one_of('address', some)}" for some in chunks)

    def note(self, site_id: int, state: str, languages: dict[str, int]) -> None:
        self._sites[site_id] = state, languages

    def forget(self, site_id: int) -> None:
        self._deletions.append(f"site = {site_id}")
        self._sites[site_id] = None

    def commit(self) -> None:
        if self.pending:
            self._append()
        for some in database.chunks(self._deletions, 50) if self.dataset is not None else ():
            self._change(lambda some=some: self.dataset.delete(" OR ".join(f"({one})" for one in some)))  # type: ignore[misc]
        self._deletions.clear()
        self._publish()

    def rewrite(self, segments: list[Any], keep: Callable[[pa.Table], pa.Table] = lambda rows: rows) -> None:
        """As one new segment, without the deleted rows."""
        for segment in segments:
            for batch in self._slice.checking(segment.to_batches(batch_size=2000, batch_readahead=1)):
                self.add(keep(pa.table(batch)))
            self._deletions.append(
                f"_rowid >= {segment.fragment_id << 32} AND _rowid < {segment.fragment_id + 1 << 32}"
            )
        self.commit()

    def segments(self) -> list[Any]:
        return [] if self.dataset is None else list(self.dataset.get_fragments())

    def untidy(self) -> list[Any]:
        """Segments that should become one."""
        tiers: defaultdict[int, list[Any]] = defaultdict(list)
        for segment in self.segments():
            if (live := segment.count_rows()) < (1 - MOST_DELETED) * segment.physical_rows:
                return [segment]
            if live < SEGMENT_ROWS / 2:
                (tier := tiers[int(math.log(max(live, 100), MERGED))]).append(segment)
                if len(tier) == MERGED or sum(one.count_rows() for one in tier) > 0.7 * SEGMENT_ROWS:
                    return tier
        return []

    def clean(self, *, thoroughly: bool = False) -> None:
        """Deletes the files of earlier versions and tables. Thoroughly, also those that a killed writer left."""
        self._slice.check()
        if self.dataset is not None:
            self.dataset.cleanup_old_versions(timedelta(0), delete_unverified=thoroughly)
        if thoroughly:
            own = f"{self.table.folder}/" if self.dataset is not None else "/"
            stored = [file.name for file in files.store().list(f"{FOLDER}/{self.name}")]
            disposal.delete_unnamed(self._slice.checking(name for name in stored if not name.startswith(own)))

    def start_anew(self) -> None:
        with self._fenced():
            SearchTable.objects.filter(name=self.name).delete()
            self.table = SearchTable.objects.create(
                name=self.name, folder=self._new_folder(), layout=layouts.layout(self.name)
            )
        self.dataset = None
        self.clean(thoroughly=True)

    def _open(self) -> None:
        if not (table := layouts.current(self.name)):
            return self.start_anew()
        self.table = table
        if not table.version:
            return self._empty()
        uri, options = reading.location(table)
        try:
            self.dataset = reading.lance().dataset(
                uri, table.version, storage_options=dict(options), index_cache_size_bytes=32 << 20
            )
        except reading.ERRORS:
            if any(files.store().list(f"{table.folder}/_versions")):
                raise
            return self.start_anew()  # somebody has deleted its files
        if self.dataset.latest_version != table.version:  # a writer died before it could name its version
            self.dataset.restore()
            self._publish()
        return self.clean()

    def _empty(self) -> None:
        """A new folder, since an index keeps its terms even when all its rows have gone."""
        self.dataset, self.table.folder, self.table.version = None, self._new_folder(), 0
        with self._fenced():
            self.table.save()
        self.clean(thoroughly=True)

    def _new_folder(self) -> str:
        return f"{FOLDER}/{self.name}/{uuid.uuid4().hex[:16]}"

    def _append(self) -> None:
        self._stream.close()
        self._spool.seek(0)
        rows, count = pa.ipc.open_stream(self._spool), self.pending
        indexes = _FILTERS | ({"terms": "INVERTED"} if self.name == CHUNKS else {"digest": "BTREE"})
        if self.dataset is None:
            uri, options = reading.location(self.table)
            self.dataset = reading.lance().write_dataset(rows, uri, storage_options=dict(options))
            for column, kind in indexes.items():
                self.dataset.create_scalar_index(column, kind, column, **_TERMS if column == "terms" else {})
        else:
            self._change(lambda: self.dataset.insert(rows))
            self._change(
                lambda: self.dataset.optimize.optimize_indices(num_indices_to_merge=0, index_names=list(indexes))
            )
        if self.name != CHUNKS and count >= FEWEST_CLUSTERED:
            self._change(lambda: self._cluster(count))
        self._spool.seek(0)
        self._spool.truncate()
        self._stream, self.pending = None, 0

    def _cluster(self, count: int) -> None:
        options = {"num_partitions": math.isqrt(count) // 4, "fragment_ids": [self.segments()[-1].fragment_id]}
        built = self.dataset.create_index_uncommitted("vector", "IVF_SQ", "vector", "dot", replace=True, **options)
        self.dataset = self.dataset.commit_existing_index_segments("vector", "vector", [built])

    def _change(self, make_version: Callable[[], object]) -> None:
        """Lance would build on the version of a writer that woke after it had lost its lease."""
        self._slice.check()
        before = self.dataset.version
        make_version()
        if self.dataset.version > before + 1:
            raise Refused("another process has written to the search index")

    def _publish(self) -> None:
        is_empty = self.dataset is not None and not self.dataset.count_rows()
        with self._fenced():
            self.table.version = 0 if self.dataset is None or is_empty else self.dataset.version
            self.table.save(update_fields=["version"])
            for ids in database.chunks(self._sites):
                self.table.sites.filter(site_id__in=ids).delete()
            noted = ((pk, *now) for pk, now in self._sites.items() if now)
            IndexedSite.objects.bulk_create(
                IndexedSite(table=self.table, site_id=pk, state=state, languages=counts) for pk, state, counts in noted
            )
        self._sites.clear()
        if is_empty:
            self._empty()

    @contextmanager
    def _fenced(self) -> Iterator[None]:
        with self._slice.transaction():
            self._slice.holder.verify(self._lease)
            yield
