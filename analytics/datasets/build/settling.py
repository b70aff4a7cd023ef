"""The step that gives each record its fate: a split, or the rule that drops it. The dataset keeps these files."""

from collections import Counter
from dataclasses import replace
from typing import Any

import pyarrow as pa

from analytics.datasets import judging
from analytics.datasets.build import joining
from analytics.datasets.build.pieces import KEPT, SETTLING, Build, Piece, judged
from analytics.datasets.contents import Contents
from analytics.datasets.counts import Counts
from analytics.datasets.recipe import Recipe
from stages.execution.jobs import contract
from stages.models import Job

_WHY = dict.fromkeys(("id", "rule", "duplicate_of", "duplicate_url"), pa.string())
FATES = pa.schema(
    _WHY
    | dict.fromkeys(("url", "language", "match", "split"), pa.string())  # one that is not written has no split
    | {"value": pa.float64(), "size": pa.int64(), "chunks": pa.list_(pa.struct(_WHY | {"place": pa.int32()}))}
)

_READ = [
    *("id", "url", "rule", "value", "match", "is_partial", "language", "license", "content_type", "month", "host"),
    *("masked", "measures", "row_ids", "page"),
]


def settle(build: Build) -> None:
    piece, recipe = build.pieces[int(build.slice.unit.split()[-1])], build.recipe
    verdicts, counts, contents = joining.verdicts_on(build, piece), Counts(), Contents(build.dataset)
    fates, sizes = [], Counter[str]()
    for part in build.slice.checking(piece.parts):
        for number, fate in enumerate(part.read(_READ).to_pylist(), part.first):
            rows = _decide(fate, verdicts.get(number, {}), recipe)
            counts.add(fate, piece.slug, fate["split"], rows)
            if rows:
                sizes[fate["split"]] += fate["size"]
                contents.add_digest(fate["host"], fate["page"])
            if fate["chunks"]:
                counts.dropped_chunks.update(chunk["rule"] for chunk in fate["chunks"])
            fates.append(fate)
    file = build.store([pa.Table.from_pylist(fates, FATES)], FATES, KEPT)
    with build.slice.transaction():  # before any shard is written, so that none is ever out there unnoted
        contents.save()
    build.slice.items = len(fates)
    build.slice.cursor |= {"fates": file, "counts": vars(counts), "sizes": sizes}


def units(job: Job) -> list[str]:
    return [f"{piece.slug} {number}" for number, piece in enumerate(judged(job))]


def settled(job: Job) -> tuple[list[Piece], Counts]:
    """When this step is over."""
    pieces, counts = [], Counts()
    for piece, cursor in zip(judged(job), contract.cursors(job, SETTLING), strict=True):
        own = cursor["counts"]
        counts.include(own)
        rules = own["dropped"] | own["marked"]
        pieces.append(
            replace(piece, fates=cursor["fates"], rules=rules, splits=own["splits"], chunks=own["dropped_chunks"])
        )
    return pieces, counts


def _decide(fate: dict[str, Any], verdicts: dict[int, dict[str, Any]], recipe: Recipe) -> list[dict[str, Any]]:
    """Completes the fate, and gives the measures of the rows that are written."""
    rows, side, chunks = fate["measures"], fate["id"], []
    if verdicts:
        whole = verdicts.pop(joining.WHOLE, None)
        if len(verdicts) == len(rows) and not (whole and whole["drops"]):  # nothing is left of it
            whole, verdicts = verdicts[0], {}
        if whole and whole["rule"] in (judging.EXACT, judging.NEAR):
            side = whole["duplicate_of"]
        if whole and whole["drops"]:
            fate |= {name: whole[name] for name in ("rule", "value", "duplicate_of", "duplicate_url")}
        chunks = [verdict | {"place": place, "id": fate["row_ids"][place]} for place, verdict in verdicts.items()]
        rows = [row for place, row in enumerate(rows) if recipe.keep_all or place not in verdicts]
    rows = rows if judging.is_written(fate["rule"], keep_all=recipe.keep_all) else []
    fate["split"], fate["chunks"] = recipe.split_of(side) if rows else "", chunks
    fate["size"] = sum(row["size"] for row in rows)
    return list(rows)
