"""Fills an installation with published sites whose records are real sentences. It runs in the installation's shell."""

import io
import json
import os
import time
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.conf import settings
from django.utils import timezone

from crawlmgr.db import database
from crawlmgr.engine.dedupe import resemblance
from crawlmgr.engine.dedupe.signatures import MINHASH_BYTES, content_hash, signature
from crawlmgr.engine.records import Metadata
from crawlmgr.storage import places
from sites.models import Site
from stages import files
from stages.corpus import publishing
from stages.execution import lifecycle
from stages.execution.jobs import foreground
from stages.files import manifests, tables
from stages.models import File, Run, Snapshot
from stages.upkeep import compaction

LANGUAGES = ["en", "de", "fr", "es", "ja"]


def fill(sentences_file: str, sites: int, records: int, copies: float = 0) -> None:
    """With a share of `copies`, all records are in English, and so many repeat one of the site before."""
    sentences, pick = pa.array(Path(sentences_file).read_text().splitlines()), np.random.default_rng(0)
    originals: list[str] = []
    for number in range(sites):
        run = _add_run(number)
        table = _records(run.site, sentences, records, pick)
        if copies:
            near = [text + " Last changed on Monday." * (at % 2) for at, text in enumerate(originals)]
            originals = table["text"][: round(copies * records)].to_pylist()
            table = _with_texts(table, originals + near).take(pick.permutation(records))
        _store(run, table)


def load(texts_file: str) -> None:
    """One site, with the `text` of each line of a JSON Lines file, and the line's number as its title."""
    texts = [json.loads(line)["text"] for line in Path(texts_file).read_bytes().splitlines()]
    run = _add_run(0)
    table = _with_texts(_records(run.site, pa.array(["."]), len(texts), np.random.default_rng(0)), texts)
    _store(run, table.set_column(table.column_names.index("title"), "title", pa.array(map(str, range(len(texts))))))


def change(sentences_file: str, share: float) -> None:
    """Each site publishes a snapshot in which so many of its records are new."""
    sentences, pick = (
        pa.array(Path(sentences_file).read_text().splitlines()),
        np.random.default_rng(Snapshot.objects.count()),
    )
    for snapshot in Snapshot.objects.filter(published_for__isnull=False).select_related("site", "manifest", "run"):
        old, count = tables.read(snapshot.manifest.name), round(share * snapshot.records)
        file = _save(snapshot.run, File.Kind.RECORDS, _records(snapshot.site, sentences, count, pick))
        addresses = {"records_file": [file.pk] * count, "records_row": range(count)}
        new = pa.table(
            [addresses.get(name, pa.nulls(count)) for name in manifests.STORED.names], schema=manifests.STORED
        )
        kept = old.take(np.sort(pick.permutation(len(old))[count:])).cast(manifests.STORED)
        _publish(snapshot.run, _save(snapshot.run, File.Kind.MANIFEST, pa.concat_tables([kept, new])), snapshot.records)


def compact() -> None:
    Snapshot.objects.update(created_at=timezone.now() - timedelta(days=1))
    foreground.do(compaction.Compaction.name)


def multiply(times: int) -> None:
    """More sites, whose files are hard links to those of the compacted ones."""
    originals, root = list(Snapshot.objects.select_related("site")), Path(settings.STORAGE_URL)
    for number, snapshot in enumerate(originals * (times - 1), len(originals)):
        run, linked = _add_run(number), {}
        for file in snapshot.site.files.filter(File.STORED):
            name = f"{file.name}.{number}"
            os.link(root / file.name, root / name)
            values = {"kind": file.kind, "size": file.size, "is_pack": file.is_pack, "traced": True}
            linked[file.kind] = File.objects.create(site=run.site, name=name, **values)
        _publish(run, linked[File.Kind.MANIFEST], snapshot.records)


def copy_files(url: str) -> None:
    place = places.at(url)
    index = (file.name for file in files.store().list("search"))
    for name in [*File.objects.filter(File.STORED).values_list("name", flat=True), *index]:
        place.write(name, io.BytesIO(files.store().read(name)))


def count_requests(**query: Any) -> None:
    from analytics.queries import running
    from analytics.queries.query import Query

    store, started = files.store(), time.monotonic()
    with patch.object(store, "read", wraps=store.read) as read:
        rows: Any = running.run(Query(measures=["count"], **query)).rows
    print(sum(row[-1] for row in rows), f"{time.monotonic() - started:.2f} s, {len(read.call_args_list):,} requests")


def _with_texts(table: tables.Table, texts: list[str]) -> tables.Table:
    """In English. The first records get these texts, with true hashes and signatures, unlike the others."""
    signed = [signature(text, {}) for text in texts]
    new: dict[str, list[Any]] = {
        "text": texts,
        "signature": signed,
        "sketch": list(map(resemblance.sketch, signed)),
        "content_hash": [content_hash(text, {}) for text in texts],
        "characters": list(map(len, texts)),
        "language": ["en"] * len(table),
    }
    columns = {name: [*values, *table[name][len(values) :].to_pylist()] for name, values in new.items()}
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names}, schema=table.schema)


def _store(run: Run, table: tables.Table) -> None:
    """In files of one batch each, as a first crawl leaves them."""
    size, rows = settings.COMMIT_PAGES, np.arange(len(table))
    stored = [_save(run, File.Kind.RECORDS, table.slice(start, size)).pk for start in range(0, len(table), size)]
    addresses = {"records_file": np.array(stored)[rows // size], "records_row": rows % size}
    columns = [addresses.get(name, pa.nulls(len(table))) for name in manifests.STORED.names]
    _publish(run, _save(run, File.Kind.MANIFEST, pa.table(columns, schema=manifests.STORED)), len(table))


def _add_run(number: int) -> Run:
    with database.writing():
        site = Site.objects.create(start_urls=[f"https://site{number}.example/"])
        run = Run(site=site, status=Run.Status.SUCCEEDED, finished_at=timezone.now())
        lifecycle.create([run], timezone.now())
    return run


def _records(site: Site, sentences: Any, count: int, pick: np.random.Generator) -> tables.Table:
    lengths = pick.integers(5, 50, count)
    chosen = sentences.take(pick.integers(0, len(sentences), lengths.sum()))
    texts = pc.binary_join(pa.ListArray.from_arrays(np.r_[0, lengths.cumsum()].astype(np.int32), chosen), " ")
    signatures = [pick.bytes(MINHASH_BYTES) for _ in range(count)]
    urls = [f"{site.start_urls[0]}articles/{one[:6].hex()}" for one in signatures]
    titles = sentences.take(pick.integers(0, len(sentences), count))
    dates = np.datetime64("2020-01-01") + pick.integers(0, 2000, count)
    metadata = {"date": dates.astype(str), "description": titles, "canonical_url": urls}
    parts = [pa.array(metadata.get(name, [""] * count), pa.string()) for name in Metadata.__annotations__]
    columns = {
        "id": [one[:16].hex() for one in signatures],
        "text": texts,
        "source": [site.slug] * count,
        "url": urls,
        "title": pc.utf8_slice_codeunits(titles, 0, 50),
        "language": pick.choice(LANGUAGES, count),
        "fetched_at": np.char.add((np.datetime64("2026-01-01T00:00:00") + np.arange(count)).astype(str), "Z"),
        "content_hash": [one[16:48].hex() for one in signatures],
        "fields": ["{}"] * count,
        "metadata": pa.StructArray.from_arrays(parts, list(Metadata.__annotations__)),
        "signature": signatures,
        "sketch": list(map(resemblance.sketch, signatures)),
        "page_url": pa.nulls(count, pa.string()),
        "characters": pc.utf8_length(texts),
        "words": pc.add(pc.count_substring(texts, " "), 1),
    }
    return pa.table(columns, schema=tables.records_schema())


def _save(run: Run, kind: File.Kind, table: tables.Table) -> File:
    file = tables.save(run, run.current_stage_runs()["dedupe"], kind, [table], table.schema)
    file.traced = True
    file.save()
    return file


def _publish(run: Run, manifest: File, records: int) -> None:
    with database.writing():
        counts = {"records": records, "duplicates": 0}
        publishing.publish(
            Snapshot.objects.create(site=run.site, run=run, format=tables.FORMAT, manifest=manifest, **counts)
        )
