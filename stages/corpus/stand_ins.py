"""Finds pages that used to differ and now show one text, such as "back soon". They count as failed, not as copies."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import unquote

import pyarrow.compute as pc

from crawlmgr.engine import urls
from crawlmgr.engine.dedupe import resemblance
from crawlmgr.engine.dedupe.finder import Duplicate
from stages.corpus import snapshots
from stages.corpus.candidates import Candidates

UNLIKE = 0.5  # below this similarity, a text was replaced and not edited
SHORT = 1000  # characters, below which one word of difference keeps two texts from being near duplicates

_REFERENCE = re.compile(r"\b\d\d?:\d\d(?::\d\d)?\b|\b(?=[\w.-]*\d)[\da-f][\da-f.-]{11,}\b")  # a time, a request's id


def find(candidates: Candidates, duplicates: Iterable[Duplicate], known: Collection[str]) -> dict[int, str]:
    """Their rows among the candidates, each with a hash of its text. `known` has those that the site showed before."""
    table = candidates.table
    replaced = pc.indices_nonzero(pc.is_valid(table["replaced_in"])).to_pylist() if len(table) else []
    hashes, survivor_of = _hashes(candidates, replaced), {one.index: one.survivor for one in duplicates}
    groups: dict[object, list[int]] = defaultdict(list)
    for row in replaced:
        groups[survivor_of.get(row, row)].append(row)
        groups[hashes[row]].append(row)
    suspects = [rows for rows in groups.values() if len(rows) > 1 or hashes[rows[0]] in known]
    unlike = set(_unlike_before(candidates, sorted({row for rows in suspects for row in rows}))) if suspects else set()
    found: dict[int, str] = {}
    for rows in ([row for row in rows if row in unlike] for rows in suspects):
        distinct = sum(table["id"][row].as_py() in candidates.published_ids for row in rows)
        if distinct > 1 or any(hashes[row] in known for row in rows):
            found |= {row: hashes[row] for row in rows}
    return found


def _hashes(candidates: Candidates, rows: list[int]) -> dict[int, str]:
    """A short text counts without what error pages echo: the address that was asked for, a time, a reference."""
    table = candidates.table
    hashes = {row: table["content_hash"][row].as_py() for row in rows}
    short = [row for row in rows if table["characters"][row].as_py() < SHORT]
    stored = snapshots.stored_rows(table.take(short), ["url", "text", "fields"]) if short else ()
    for row, record in zip(short, stored, strict=True):
        text, (_, _, path, query) = record["text"].replace("\\", ""), urls.split(record["url"])
        for echo in (record["url"], f"{path}?{query}", path) if len(path) > 1 else ():
            text = text.replace(echo, "").replace(unquote(echo), "")
        hashes[row] = urls.digest(_REFERENCE.sub("", text), record["fields"])
    return hashes


def _unlike_before(candidates: Candidates, rows: list[int]) -> Iterator[int]:
    assert candidates.published
    row_of = {candidates.table["id"][row].as_py(): row for row in rows}
    before = snapshots.visible(candidates.published, "id", "records_file", "records_row")
    before = before.filter(pc.is_in(before["id"], candidates.table["id"].take(rows).combine_chunks()))
    for old in snapshots.stored_rows(before, ["id", "signature"]):
        new = candidates.table["signature"][row_of[old["id"]]].as_py()
        if resemblance.similarities(old["signature"], [new])[0] < UNLIKE:
            yield row_of[old["id"]]
