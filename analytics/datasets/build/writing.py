"""The steps that cut the settled records into shards, and write those. No boundary depends on who did the work."""

import tempfile
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from analytics.datasets import judging
from analytics.datasets.build import destination, rows, settling
from analytics.datasets.build.pieces import SETTLING, Build, Piece, Stored
from analytics.datasets.counts import ranked
from analytics.datasets.recipe import TRAIN
from crawlmgr.engine.formats import parquet
from crawlmgr.engine.limits import MEBIBYTE
from stages.corpus import exports
from stages.execution.jobs import contract
from stages.execution.jobs.contract import JobFailed
from stages.files import tables
from stages.models import Job

CUTTING, WRITING = "Cutting the shards", "Writing the shards"
DROPPED = "dropped"
GROUP_BYTES = 16 * MEBIBYTE
DROPPED_IN_FILE = 1_000_000

_ROW_BYTES = 1000  # besides its text: the metadata, and any vector


def cut(build: Build) -> None:
    """A shard ends with the record that takes it past its size before compression."""
    pieces, counts = settling.settled(build.job)
    if not counts.kept:  # no loader takes a dataset without rows
        dropped = ", ".join(f"{rule} {count:,}" for rule, count in ranked(counts.dropped).items())
        raise JobFailed(f"no record is left to export{f' (dropped: {dropped})' if dropped else ''}")
    settings, planned = build.arguments["settings"], dict[str, list[Any]]()
    sizes = [cursor["sizes"] for cursor in contract.cursors(build.job, SETTLING)]
    for split in [TRAIN, *(name for name, _ in build.recipe.splits)]:
        spans = _spans(build.slice.checking(zip(pieces, sizes, strict=True)), split, settings["shard_bytes"])
        planned |= {f"data/{split}-{at:05}.{settings['format']}": [split, *span] for at, span in enumerate(spans)}
    lists = _lists(pieces)
    planned |= {f"{DROPPED}/{DROPPED}-{at:05}.{settings['format']}": ["", *span] for at, span in enumerate(lists)}
    build.slice.cursor["planned"] = list(planned.items())


def planned(job: Job) -> dict[str, list[Any]]:
    """By each file's path: its split, and the numbers at which it starts and ends."""
    return {path: span for cursor in contract.cursors(job, CUTTING) for path, span in cursor["planned"]}


def write(build: Build) -> None:
    path, kind = build.slice.unit, judging.kind_of(build.recipe)
    split, start, end = planned(build.job)[path]
    pieces = [piece for piece in settling.settled(build.job)[0] if piece.first < end and piece.end > start]
    if split:
        kept = (table for piece in pieces if split in piece.splits for table in rows.kept(piece, split, start, end))
        groups, schema = _regrouped(build.slice.checking(kept)), parquet.schema_of(kind)
    else:
        groups, schema = (rows.dropped(piece) for piece in pieces if piece.rules or piece.chunks), rows.DROPPED
    with destination.writing(build):  # before the work, in case this worker cannot store it
        pass
    with tempfile.TemporaryFile() as file:
        written = _write(build.slice.checking(groups), schema, build.arguments["settings"]["format"], file)
        about = {"rows": written.count, "bytes": file.tell(), "sha256": destination.checksum(file)}
        with destination.writing(build) as location:
            location.write(path, file)
    build.slice.items = written.count if split else 0
    build.slice.cursor |= {"path": path, "split": split, "warnings": sorted(written.warnings)} | about


def _spans(pieces: Iterable[tuple[Piece, dict[str, int]]], split: str, limit: int) -> list[list[int]]:
    """Only the fates of a piece in which a shard ends are read."""
    spans, start, held, end = [], 0, 0, 0
    for piece, sizes in pieces:
        end = piece.end
        if held + sizes.get(split, 0) < limit:
            held += sizes.get(split, 0)
            continue
        fates = Stored(*piece.fates).read(["split", "size"])
        for number, size in enumerate(
            pc.if_else(pc.equal(fates["split"], split), fates["size"], 0).to_pylist(), piece.first
        ):
            if (held := held + size) >= limit:
                spans.append([start, number + 1])
                start, held = number + 1, 0
    return [*spans, [start, end]] if held else spans


def _lists(pieces: list[Piece]) -> list[list[int]]:
    """Of what was dropped. There is one even if it is empty."""
    spans, held = [[0, 0]], 0
    for piece in pieces:
        if held >= DROPPED_IN_FILE and (piece.rules or piece.chunks):
            spans, held = [*spans, [piece.first, 0]], 0
        spans[-1][1] = piece.end
        held += sum(piece.rules.values()) + sum(piece.chunks.values())
    return spans


def _regrouped(kept: Iterable[tables.Table]) -> Iterator[tables.Table]:
    """Row groups that end where the sizes of the rows say, and so not where parts happen to."""
    waiting, room = list[tables.Table](), GROUP_BYTES
    for table in kept:
        totals = np.cumsum(np.asarray(table["size"]) + _ROW_BYTES)
        while len(totals) and totals[-1] >= room:
            count = int(totals.searchsorted(room)) + 1
            yield pa.concat_tables([*waiting, table[:count]]).drop_columns("size")
            waiting, room, table, totals = [], GROUP_BYTES, table[count:], totals[count:] - totals[count - 1]
        if len(totals):
            waiting, room = [*waiting, table], room - int(totals[-1])
    if waiting:
        yield pa.concat_tables(waiting).drop_columns("size")


def _write(groups: Iterable[tables.Table], schema: Any, shard_format: str, file: IO[bytes]) -> exports.Written:
    if shard_format != "parquet":
        # `fields` stays JSON text: sites have different fields, and a loader needs one schema for all shards.
        lines: Any = (SimpleNamespace(**row) for group in groups for row in group.to_pylist())
        return exports.write_records(lines, f".{shard_format}", file)
    written = exports.Written()
    with pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=["source", "language"]) as writer:
        for group in groups:
            writer.write_table(group.cast(schema).combine_chunks())
            written.count += len(group)
    return written
