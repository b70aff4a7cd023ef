"""Writes a dataset to a folder or S3: the shards, then the card, and last the manifest, which shows it is whole."""

import hashlib
import io
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, cast

from analytics.datasets import card
from analytics.datasets.contents import Contents
from analytics.datasets.selection import Selection, with_fields_as_text
from analytics.models import Dataset
from crawlmgr.db import database
from crawlmgr.engine import formats
from crawlmgr.engine.records import Record
from crawlmgr.engine.version import __version__
from crawlmgr.errors import Refused
from crawlmgr.storage import Place, places

MANIFEST, CARD = "manifest.json", "README.md"

_SHARD = re.compile(r"data/(train-\d{5,}\.(parquet|jsonl|jsonl\.gz)|\.\w+\.partial)")


def write(
    selection: Selection, destination: str, shard_format: str, shard_bytes: int, by: str, *, overwrite: bool = False
) -> dict[str, Any]:
    """Returns the manifest. A shard ends with the record that takes it past `shard_bytes` before compression."""
    place = places.for_dataset(destination)
    earlier = _earlier_export(place, overwrite)
    records = iter(selection)
    first = next(records, None)
    if first is None:  # before anything is replaced: no loader takes a dataset without rows
        dropped = ", ".join(f"{reason} {n:,}" for reason, n in selection.counts.dropped.most_common())
        raise Refused(f"no record is left to export{f' (dropped: {dropped})' if dropped else ''}")
    for name in earlier:
        place.delete(name)
    settings = selection.recipe.settings() | {"format": shard_format, "shard_bytes": shard_bytes}
    with database.writing():
        if earlier:
            Dataset.objects.filter(destination=place.label).delete()
        dataset = Dataset.objects.create(
            destination=place.label,
            sites=[snapshot.site.slug for snapshot in selection.snapshots],
            snapshots=[snapshot.pk for snapshot in selection.snapshots],
            settings=settings,
            created_by=by,
        )
    shards = list(_write_shards(chain([first], records), selection, place, dataset))
    manifest = _manifest(dataset, selection, shards)
    place.write(CARD, io.BytesIO(card.text(manifest, selection.kind).encode()))
    place.write(MANIFEST, io.BytesIO(f"{json.dumps(manifest, indent=2)}\n".encode()))
    with database.writing():
        Dataset.objects.filter(pk=dataset.pk).update(records=selection.counts.kept, finished_at=database.now())
    return manifest


def _earlier_export(place: Place, overwrite: bool) -> list[str]:
    """Its files, the manifest first. Nothing else is ever replaced."""
    names = []
    for name, _, _ in place.list():
        if _SHARD.fullmatch(name) or name in (MANIFEST, CARD):
            names.append(name)
        elif not name.startswith("."):
            raise Refused(f"{place.label} holds other files, such as {name}; name an empty place")
    if names and not any(map(_SHARD.fullmatch, names)):
        raise Refused(f"{place.label} holds other files, such as {names[0]}; name an empty place")
    if names and not overwrite:
        raise Refused(f"{place.label} holds an export already; --overwrite replaces it")
    return sorted(names, key=lambda name: name != MANIFEST)


def _write_shards(
    records: Iterator[Record], selection: Selection, place: Place, dataset: Dataset
) -> Iterator[dict[str, Any]]:
    contents, shard_format = Contents(dataset), dataset.settings["format"]
    for number, first in enumerate(records):  # each shard takes as many more as it has room for
        name, rows = f"data/train-{number:05}.{shard_format}", _up_to(dataset, chain([first], records), contents)
        rows = rows if shard_format == "parquet" else map(with_fields_as_text, rows)
        with place.writing(name) as file:
            count, size = formats.write(rows, f".{shard_format}", file, selection.kind), file.tell()
            file.seek(0)
            checksum = hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()
            contents.save()
        yield {"path": name, "rows": count, "bytes": size, "sha256": checksum}


def _up_to(dataset: Dataset, records: Iterator[Record], contents: Contents) -> Iterator[Record]:
    room = dataset.settings["shard_bytes"]
    for record in records:
        contents.add(record.url)
        yield record
        room -= len(record.text.encode()) + len(repr(record.fields)) + len(record.url) + len(record.title)
        if room <= 0:
            return


def _manifest(dataset: Dataset, selection: Selection, shards: list[dict[str, Any]]) -> dict[str, Any]:
    counts = selection.counts
    return {
        "generator": f"crawlmgr {__version__}",
        "created_at": dataset.created_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "settings": dataset.settings,
        "sites": [
            {
                "source": snapshot.site.slug,
                "start_urls": list(snapshot.site.start_urls),
                "run": snapshot.run_id,
                "snapshot": snapshot.pk,
                "kept": counts.sources[snapshot.site.slug],
            }
            for snapshot in selection.snapshots
        ],
        **{name: getattr(counts, name) for name in ("read", "kept", "unjudged", "rows", "characters")},
        **{name: dict(getattr(counts, name).most_common()) for name in ("dropped", "masked", "languages", "licenses")},
        "shards": shards,
    }
