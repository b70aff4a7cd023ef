"""The step that reads which rows an earlier dataset holds. It goes by the shards, which every version writes."""

import gzip
import json
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from analytics.datasets.build import destination, parts
from analytics.datasets.build.pieces import Build
from crawlmgr.db import database
from stages.execution.jobs.contract import JobFailed

HELD = pa.schema([("key", pa.int64()), ("id", pa.string()), ("url", pa.string())])

_ROWS_AT_ONCE = 50_000


def read(build: Build) -> None:
    earlier, path = build.arguments["earlier"], build.slice.unit
    with tempfile.TemporaryFile() as file:
        try:
            with destination.reaching(build):
                destination.Location(*earlier["location"]).download(path, file)
        except FileNotFoundError:
            raise destination.out_of_reach(build, f"{build.recipe.not_in} has no {path}") from None
        if destination.checksum(file) != earlier["shards"][path]:
            raise JobFailed(f"{path} of {build.recipe.not_in} is not the file that its manifest names")
        file.seek(0)
        rows = (
            {"key": parts.key_of(row["content_hash"]), "id": row["id"], "url": row["url"]}
            for row in build.slice.checking(_rows(file, path))
        )
        groups = (pa.Table.from_pylist(some, HELD) for some in database.chunks(rows, _ROWS_AT_ONCE))
        build.slice.cursor["files"] = [build.store(groups, HELD)]


def _rows(file: IO[bytes], path: str) -> Iterator[dict[str, Any]]:
    if path.endswith(".parquet"):
        for batch in pq.ParquetFile(file).iter_batches(_ROWS_AT_ONCE, columns=["id", "url", "content_hash"]):
            yield from batch.to_pylist()
    else:
        yield from map(json.loads, gzip.GzipFile(fileobj=file, mode="rb") if path.endswith(".gz") else file)
