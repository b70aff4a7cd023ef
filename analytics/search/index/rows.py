"""The index's row for a chunk."""

import hashlib
from collections.abc import Iterator
from datetime import date
from typing import Any, TypedDict

import orjson
import pyarrow as pa

from analytics.search.index.terms import as_title, beginnings, rules_for, terms
from crawlmgr.engine.formats import parquet
from crawlmgr.engine.training.chunk_records import Chunker

STORED = [*parquet.SCHEMA.names, "page_url"]  # the columns of a record that are needed
TITLE_WEIGHT, HEADINGS_WEIGHT = 3, 2  # how often their words count

SHARED = pa.schema(
    [
        ("site", pa.int64()),
        ("address", pa.int64()),  # of the record, which gets a new one whenever it changes
        ("digest", pa.int64()),  # of the text
        ("language", pa.string()),
        ("day", pa.date32()),
        ("reserved", pa.string()),
        *(
            (name, pa.string()) for name in ("source", "url", "page_url", "content_hash")
        ),  # by which a takedown knows it
        ("passage", pa.string()),  # as JSON, since on S3 each column of a hit costs a request
    ]
)
SCHEMA = SHARED.append(pa.field("terms", pa.string()))


class Passage(TypedDict):
    site: int
    source: str
    record_id: str
    chunk_id: str
    url: str
    page_url: str
    content_hash: str
    title: str
    language: str
    date: str
    reserved: str
    headings: str
    anchor: str
    text: str


def rows_of(stored: dict[str, Any], site_id: int, address: int) -> Iterator[dict[str, Any]]:
    record = parquet.from_row(stored)
    about = {
        "site": site_id,
        **{name: stored[name] or "" for name in ("source", "url", "page_url", "content_hash", "language")},
        "reserved": record.metadata.get("reserved_against") or "",
    }
    day, rules = _day(record.metadata.get("date") or "", record.fetched_at), rules_for(record.language)
    title = [terms(record.title, rules)] * TITLE_WEIGHT
    exact_title = as_title(record.title)
    fields = "\n".join(f"{name}: {value}" for name, value in record.fields.items() if value not in (None, "", []))
    for number, chunk in enumerate(Chunker()(record)):
        text = chunk.text or fields[:2000]
        own = {"chunk_id": chunk.id, "headings": chunk.headings, "anchor": chunk.anchor, "text": text}
        passage = about | own | {"record_id": record.id, "title": record.title, "date": day.isoformat()}
        below_title = chunk.headings.removeprefix(record.title) if record.title else chunk.headings
        words = [*title, *[terms(below_title, rules)] * HEADINGS_WEIGHT, terms(chunk.text, rules)]
        words.append(terms(fields[:20_000], rules) if fields and not number else "")
        words += beginnings(" ".join(words[TITLE_WEIGHT - 1 :]), rules)
        words += exact_title * (1 if number else 2)
        found = {"address": address, "digest": digest(text), "day": day, "terms": " ".join(words)}
        yield about | found | {"passage": orjson.dumps(passage).decode()}


def passages(table: pa.Table) -> list[Passage]:
    return list(map(orjson.loads, table["passage"].to_pylist()))


def digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _day(published: str, fetched_at: str) -> date:
    try:
        return date.fromisoformat(published[:10])
    except ValueError:
        return date.fromisoformat(fetched_at[:10])
