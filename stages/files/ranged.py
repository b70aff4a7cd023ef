"""Reading some columns and row groups of a Parquet file, without fetching the rest."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stages import files
from stages.files import tables

TAIL_BYTES = 256 * 1024  # the first request takes this much: the footer, the small columns, or all of a small file
GAP_BYTES = 256 * 1024  # reading across a smaller gap is cheaper than another request to S3


class Ranged:
    def __init__(self, name: str, size: int) -> None:
        self._source = _Source(name, size)
        self._file = tables.opened(name, pa.PythonFile(self._source, mode="r"))
        self.metadata = self._file.metadata
        self.names: list[str] = self._file.schema_arrow.names
        self.rows: list[int] = [self.metadata.row_group(at).num_rows for at in range(self.metadata.num_row_groups)]

    def read(self, columns: Sequence[str], groups: Sequence[int] | None = None) -> tables.Table:
        """A column may be a part of a struct, such as `metadata.date`."""
        groups = range(len(self.rows)) if groups is None else groups
        if not self._source.is_whole:
            self._source.fetch(sorted(self._spans(columns, groups)))
        try:
            return self._file.read_row_groups(groups, columns, use_threads=False)
        finally:
            self._source.fetch([])

    def _spans(self, columns: Sequence[str], groups: Sequence[int]) -> Iterator[tuple[int, int]]:
        # Not `metadata.schema`, whose cycle would hold every footer until the collector happens to run.
        schema, prefixes = pq.ParquetSchema(self.metadata), tuple(f"{name}." for name in columns)
        leaves = [at for at in range(len(schema)) if f"{schema.column(at).path}.".startswith(prefixes)]
        for group in map(self.metadata.row_group, groups):
            for chunk in map(group.column, leaves):
                start = chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset
                yield start, start + chunk.total_compressed_size


class _Source:
    """As much of a file as pyarrow asks of one."""

    closed = False

    def __init__(self, name: str, size: int) -> None:
        self._name, self._size, self._at = name, size, 0
        start = max(0, size - TAIL_BYTES)
        self._tail = start, memoryview(files.store().read(name, start))
        self._pieces = [self._tail]
        self.is_whole = not start
        self._size = start + len(self._tail[1])

    def fetch(self, spans: list[tuple[int, int]]) -> None:
        joined: list[list[int]] = []
        for start, end in spans:
            if joined and start - joined[-1][1] <= GAP_BYTES:
                joined[-1][1] = max(end, joined[-1][1])
            elif start < self._tail[0]:
                joined.append([start, end])
        fetched = ((start, memoryview(files.store().read(self._name, start, end - start))) for start, end in joined)
        self._pieces = [self._tail, *fetched]

    def seek(self, offset: int, whence: int = 0) -> None:
        self._at = offset + (0, self._at, self._size)[whence]

    def tell(self) -> int:
        return self._at

    def read(self, length: int) -> Any:
        start, self._at = self._at, min(self._at + length, self._size)
        for first, piece in self._pieces:
            if first <= start and self._at <= first + len(piece):
                return piece[start - first : self._at - first]
        return files.store().read(self._name, start, self._at - start)
