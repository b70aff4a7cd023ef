"""Finds pages that used to differ and now show one text, such as "back soon". They count as failed, not as copies."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

import pyarrow.compute as pc

from crawlmgr.engine.dedupe import resemblance
from crawlmgr.engine.dedupe.finder import Duplicate
from stages.corpus import snapshots
from stages.corpus.candidates import Candidates

UNLIKE = 0.5  # below this similarity, a text was replaced and not edited


def find(candidates: Candidates, duplicates: Iterable[Duplicate], known: Collection[str]) -> list[int]:
    """Their rows among the candidates. `known` has the content hashes of stand-ins that the site has shown before."""
    table = candidates.table
    replaced = pc.indices_nonzero(pc.is_valid(table["replaced_in"])).to_pylist() if len(table) else []
    survivor_of = {duplicate.index: duplicate.survivor for duplicate in duplicates}
    groups: dict[int, list[int]] = defaultdict(list)
    for row in replaced:
        groups[survivor_of.get(row, row)].append(row)

    def is_known(row: int) -> bool:
        return table["content_hash"][row].as_py() in known

    suspects = [rows for rows in groups.values() if len(rows) > 1 or is_known(rows[0])]
    unlike = set(_unlike_before(candidates, [row for rows in suspects for row in rows])) if suspects else set()
    found = []
    for rows in ([row for row in rows if row in unlike] for rows in suspects):
        distinct = sum(table["id"][row].as_py() in candidates.published_ids for row in rows)
        if distinct > 1 or any(map(is_known, rows)):
            found += rows
    return found


def _unlike_before(candidates: Candidates, rows: list[int]) -> Iterator[int]:
    assert candidates.published
    row_of = {candidates.table["id"][row].as_py(): row for row in rows}
    before = snapshots.visible(candidates.published, "id", "records_file", "records_row")
    before = before.filter(pc.is_in(before["id"], candidates.table["id"].take(rows).combine_chunks()))
    for old in snapshots.stored_rows(before, ["id", "signature"]):
        new = candidates.table["signature"][row_of[old["id"]]].as_py()
        if resemblance.similarities(old["signature"], [new])[0] < UNLIKE:
            yield row_of[old["id"]]
