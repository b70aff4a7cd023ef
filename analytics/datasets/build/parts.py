"""The step that judges each record alone, and stores its rows. What an earlier build has judged is taken over."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from django.conf import settings

from analytics.datasets import contents, counts, judging
from analytics.datasets.build.pieces import Build, Source, Stored, piece_size
from analytics.datasets.judging import Judge
from analytics.datasets.recipe import Recipe
from analytics.models import CachedWork
from crawlmgr.engine import urls
from crawlmgr.engine.dedupe import candidates, signatures
from crawlmgr.engine.formats import parquet
from crawlmgr.engine.records import Record
from crawlmgr.engine.version import __version__
from stages.corpus import snapshots
from stages.corpus.tombstones import Tombstones
from stages.execution.jobs.contract import StartOver
from stages.files import manifests, packs, tables
from stages.models import Snapshot

PART_CHARACTERS = 16_000_000
PART_CHARACTERS_WITH_VECTORS = 200_000  # which take a thousand times as long
LONG_TEXT = 500  # characters from which a record is its text. A shorter one may be a mere label for its fields
MAX_EARLIER_FILES = 200  # that are opened for one piece
SMALL_BYTES, LEAST_IN_USE = 200_000, 0.8

_TEXTS = ("id", "url", "rule", "match", "language", "license", "content_type", "month", "host")
_MEASURES = pa.struct([(name, pa.int64()) for name in ("characters", "tokens", "size")])
_COMPARED = {"hash": pa.string(), "signature": pa.binary(), "fields_hash": pa.string(), "canonical_url": pa.string()}


def judge(build: Build) -> None:
    slice, (slug, start) = build.slice, build.slice.unit.split()
    source, judge = build.sources[slug], Judge(build.recipe)
    reader, key = packs.Reader(source.id), _key(judge)
    addresses = _addresses(source, reader, int(start), piece_size(build.job))
    addresses = addresses[addresses > slice.cursor.get("address", -1)]
    limit = PART_CHARACTERS_WITH_VECTORS if build.recipe.vectors else PART_CHARACTERS
    earlier = _earlier(build, source, key, addresses)

    def add(file: Stored, wanted: packs.Addresses, has: packs.Addresses) -> None:
        part = [*file, len(wanted), np.flatnonzero(~np.isin(has, wanted)).tolist()]
        slice.items += len(wanted)
        with slice.saving(slug=slug, address=int(wanted[-1]), parts=[*slice.cursor.get("parts", ()), part]):
            build.keep(file, key, site_id=source.id, takedowns=source.takedowns, first=int(has[0]), last=int(has[-1]))

    for run, file in _runs(addresses, earlier):
        if file:
            add(file, run, earlier[file])
        for wanted in () if file else _cut(run, reader, limit):
            add(_part(build, judge, reader, wanted, earlier), wanted, wanted)


def bands_of(recipe: Recipe) -> list[str]:
    """The columns of keys. Records that share none are no duplicates, and the first is for exact ones."""
    if (likeness := recipe.likeness) is None:
        return []
    bands = signatures.SLOTS // candidates.rows_per_band(likeness) if likeness < 1 else 0
    return [f"band{number}" for number in range(1 + bands)]


def key_of(content_hash: str) -> int:
    return int(content_hash[:15], 16)


def compared(record: Record, stored_signature: bytes) -> dict[str, Any]:
    """Each site has its own field rules, so with its fields an article would never match its copy on another site."""
    if not record.fields or len(record.text) < LONG_TEXT:
        return {"hash": record.content_hash, "signature": stored_signature, "fields_hash": ""}
    return {
        "hash": signatures.content_hash(record.text, {}),
        "signature": signatures.signature(record.text, {}),
        "fields_hash": signatures.content_hash("", record.fields),
    }


def _key(judge: Judge) -> str:
    recipe = judge.recipe
    shaping = recipe.settings() | {"similarity": recipe.likeness, "splits": None, "not_in": None}
    versions = __version__, judging.VERSION, signatures.VERSION, recipe.vectors and settings.EMBEDDING_MODEL
    return urls.digest(json.dumps(shaping, sort_keys=True), *versions, *(one.digest for one in judge.evaluation_sets))


def _addresses(source: Source, reader: packs.Reader, start: int, size: int) -> packs.Addresses:
    tombstones = Tombstones()
    snapshot = Snapshot.objects.filter(pk=source.snapshot, manifest__name=source.manifest).first()
    if snapshot is None:  # a purge or retention has come between, or its site is gone
        raise StartOver
    stored = tables.read(source.manifest)
    stored = stored.filter(manifests.survives(stored))
    end = start + size if start + size < source.records else len(stored)
    rows = stored.take(np.argsort(manifests.addresses(stored))[start:end])
    hidden = snapshots.hidden(snapshot, rows, reader, tombstones) if len(rows) else None
    return manifests.addresses(rows) if hidden is None else manifests.addresses(rows)[~np.asarray(hidden, bool)]


def _cut(addresses: packs.Addresses, reader: packs.Reader, limit: int) -> list[packs.Addresses]:
    if not len(addresses):
        return []
    sizes = np.asarray(reader.take(addresses, ["characters"])["characters"].fill_null(10_000), np.int64)
    return np.split(addresses, np.flatnonzero(np.diff((sizes.cumsum() - sizes) // limit)) + 1)


def _earlier(build: Build, source: Source, key: str, wanted: packs.Addresses) -> dict[Stored, packs.Addresses]:
    """The files that may have judged some of these, the newest first, each with the addresses that it has."""
    rows, found = CachedWork.objects.filter(key=key, site_id=source.id, takedowns=source.takedowns), {}
    near = rows.filter(first__lte=wanted[-1], last__gte=wanted[0]) if len(wanted) else rows.none()
    for file in build.slice.checking(
        map(Stored._make, dict.fromkeys(near.order_by("-id").values_list("name", "size")))
    ):
        with suppress(FileNotFoundError):  # another build has just taken its room
            found[file] = np.asarray(file.read(["address"])["address"])
            wanted = np.setdiff1d(wanted, found[file])
        if not len(wanted) or len(found) >= MAX_EARLIER_FILES:
            break
    return found


def _runs(
    addresses: packs.Addresses, earlier: dict[Stored, packs.Addresses]
) -> Iterator[tuple[packs.Addresses, Stored | None]]:
    """All of them in order, some with a file that serves as it is. A small or mostly outdated one is not kept on."""
    rest = addresses
    for file, has in sorted(earlier.items(), key=lambda one: one[1][0]):
        inside = rest[(rest >= has[0]) & (rest <= has[-1])]
        is_large = file.size >= SMALL_BYTES or len(inside) == len(addresses)
        if is_large and len(inside) >= LEAST_IN_USE * len(has) and np.isin(inside, has).all():
            yield from ((rest[rest < has[0]], None), (inside, file))
            rest = rest[rest > has[-1]]
    yield rest, None


def _part(
    build: Build, judge: Judge, reader: packs.Reader, wanted: packs.Addresses, earlier: dict[Stored, packs.Addresses]
) -> Stored:
    schema, found, left = _schema(judge), [], wanted
    for file, has in build.slice.checking(earlier.items()):
        if (is_wanted := np.isin(has, left)).any():
            found.append(file.read(schema.names).filter(is_wanted).cast(schema))
            left = np.setdiff1d(left, has)
    table = pa.concat_tables([*found, *([_judged(build, judge, reader, left, schema)] if len(left) else [])])
    return build.store([table.sort_by("address") if found else table], schema)


def _schema(judge: Judge) -> Any:
    """The rows come first, so that one request reads the small columns."""
    columns = {"rows": pa.list_(pa.struct(parquet.schema_of(judge.kind)))}
    columns |= _COMPARED | dict.fromkeys(bands_of(judge.recipe), pa.int64()) if judge.recipe.likeness else {}
    columns |= {"row_keys": pa.list_(pa.int64()), "row_ids": pa.list_(pa.string()), "own_key": pa.int64()}
    columns |= dict.fromkeys(_TEXTS, pa.string()) | {"value": pa.float64(), "is_partial": pa.bool_()}
    columns |= {"masked": pa.list_(pa.int32()), "measures": pa.list_(_MEASURES), "page": pa.binary()}
    return pa.schema(columns | {"address": pa.int64()})


def _judged(build: Build, judge: Judge, reader: packs.Reader, wanted: packs.Addresses, schema: Any) -> tables.Table:
    recipe, found, passed = judge.recipe, list[dict[str, Any]](), []
    for address, (record, signature) in zip(wanted.tolist(), build.slice.checking(_read(reader, wanted)), strict=True):
        rows, masked = judge.rows(record, verdict := judge.verdict(record))
        row = counts.facts_of(record, verdict, rows, masked) | {
            "address": address,
            "id": record.id,
            "url": record.url,
            "page": contents.digest_of(record.url),
            "own_key": key_of(record.content_hash),
            "row_keys": [key_of(one.content_hash) for one in rows],
            "row_ids": [one.id for one in rows],
            "rows": rows,
        }
        if recipe.likeness and not verdict.rule:  # or a record might go as the duplicate of one that is dropped too
            row |= compared(record, signature) | {"canonical_url": record.metadata.get("canonical_url") or ""}
            passed.append((row, record))
        found.append(row)
    if passed:
        _add_bands(passed, recipe)
    rows_of_all = iter(_completed([one for row in found for one in row["rows"]], judge))
    for row in found:
        row["rows"] = [parquet.to_row(next(rows_of_all)) for _ in row["rows"]]
    return pa.Table.from_pylist(found, schema)


def _read(reader: packs.Reader, wanted: packs.Addresses) -> Iterator[tuple[Record, bytes]]:
    for start in range(0, len(wanted), snapshots.TEXTS_AT_ONCE):
        table = reader.take(wanted[start : start + snapshots.TEXTS_AT_ONCE], [*parquet.SCHEMA.names, "signature"])
        yield from ((parquet.from_row(row), row["signature"]) for row in table.to_pylist())


def _completed(rows: list[Record], judge: Judge) -> list[Record]:
    if not judge.recipe.vectors:
        return rows
    from analytics.search.index import vectors

    return list(vectors.attached(rows, judge.kind))


def _add_bands(passed: list[tuple[dict[str, Any], Record]], recipe: Recipe) -> None:
    assert recipe.likeness
    layout, names = np.dtype(signatures.LAYOUT), bands_of(recipe)
    packed = np.frombuffer(b"".join(row["signature"].ljust(layout.itemsize, b"\0") for row, _ in passed), layout)
    # A record that is its fields matches only one with the same. Without this, a catalogue would be one huge group.
    seeds = packed["hard"] * np.array([bool(record.fields and not row["fields_hash"]) for row, record in passed])
    bands = [keys.view(np.int64) for keys in candidates.band_keys(packed, recipe.likeness, seeds)] if names[1:] else []
    keys = np.column_stack([[key_of(row["hash"]) for row, _ in passed], *bands]).tolist()
    for (row, _), own in zip(passed, keys, strict=True):
        row.update(zip(names, own, strict=True))
    # Comparing would read these texts for their data, in every build.
    for at in np.flatnonzero(candidates.have_company(packed, recipe.likeness)).tolist() if bands else ():
        if len((row := passed[at][0])["signature"]) == signatures.MINHASH_BYTES:
            row["signature"] += signatures.data_part(passed[at][1].text, {})
