"""The step that says which records of a group are duplicates. A group that an earlier build had is not read again."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from analytics.datasets.build import linking
from analytics.datasets.build.pieces import GROUPING, Build, Source, Stored
from analytics.datasets.judging import EXACT, NEAR, VERSION
from analytics.models import CachedWork
from crawlmgr.engine import urls
from crawlmgr.engine.dedupe import signatures
from crawlmgr.engine.dedupe.finder import Duplicate, find_duplicates
from crawlmgr.engine.policy.patterns import Patterns
from crawlmgr.engine.version import __version__
from stages.corpus import candidates, snapshots
from stages.files import packs, tables

RECORDS_AT_ONCE = 2000
CLAIM = ["url", "id", "language", "canonical_url"]  # the columns that `claim` reads

# A row for each record that was compared. `number` and what follows it hold for this build alone.
COMPARED = pa.schema(
    {
        **dict.fromkeys(("digest", "address", "survivor"), pa.int64()),  # its group's; the survivor's address
        "value": pa.float64(),
        "rule": pa.string(),
        "number": pa.int64(),
        "drops": pa.bool_(),
        **dict.fromkeys(("duplicate_of", "duplicate_url"), pa.string()),
    }
)

_READ = [*CLAIM, "address", "hash", "signature", "fields_hash"]

Row = dict[str, Any]
Found = dict[int, tuple[int | None, float | None, str]]  # by address: the survivor's, the similarity and the rule


def compare(build: Build) -> None:
    slice, likeness = build.slice, build.recipe.likeness
    assert likeness
    members = _members(build)
    key = urls.digest(likeness, __version__, VERSION, signatures.VERSION)
    earlier, claim_of = _earlier(build, key, np.asarray(members["address"])), claims(build.sources.values())
    spans = linking.spans_of(np.asarray(members["group"]), RECORDS_AT_ONCE)
    for stretch in slice.stretches(spans[slice.cursor.get("spans", 0) :]):
        done = [_compared(members[start:end].to_pylist(), earlier, claim_of, build) for start, end in stretch]
        file = build.store([table := pa.concat_tables(done)], COMPARED)
        slice.items += len(table)
        if len(spans) > len(done) and "members" not in slice.cursor:  # they may lie in the parts of every site
            slice.cursor["members"] = build.store([members], members.schema)
        with slice.saving(spans=slice.cursor.get("spans", 0) + len(done), files=[*slice.cursor.get("files", ()), file]):
            build.keep(file, key)


def claims(sources: Iterable[Source]) -> Callable[[str, Row], tuple[int, int, str, str]]:
    """Gives the order of survival, by a record's site and row: the site's priority, then the rules within a site."""
    by_slug = {source.slug: source for source in sources}
    preferred: dict[str, list[Patterns]] = {}

    def claim(slug: str, row: Row) -> tuple[int, int, str, str]:
        if slug not in preferred:
            preferred[slug] = [Patterns([pattern]) for pattern in by_slug[slug].prefer]
        rank = candidates.rank(row | {"metadata": row}, preferred[slug], True, carried=False)
        return -by_slug[slug].priority, rank, row["url"], row["id"]

    return claim


def duplicates_among(rows: list[Row], likeness: float, check: Callable[[], None]) -> list[Duplicate]:
    """The rows are in the order of their claims."""

    def texts(indexes: set[int]) -> Iterator[tuple[int, str]]:
        in_order = sorted(indexes, key=lambda index: (rows[index]["slug"], rows[index]["address"]))
        places = packs.split(np.array([rows[index]["address"] for index in in_order], np.int64))
        stored = snapshots.stored_rows(pa.table(places, names=["records_file", "records_row"]), ["text"])
        return zip(in_order, (row["text"] for row in stored), strict=True)

    return find_duplicates([row["hash"] for row in rows], [row["signature"] for row in rows], texts, likeness, check)


def is_variant(row: Row, survivor: Row) -> bool:
    """Such as another size of one product, which stays."""
    return bool(row["slug"] == survivor["slug"] and row["fields_hash"] != survivor["fields_hash"])


def _members(build: Build) -> tables.Table:
    """Of the unit's groups, a group after another."""
    if "members" in build.slice.cursor:
        return Stored(*build.slice.cursor["members"]).read([*_READ, "slug", "number", "group"])
    [file] = build.results(GROUPING)
    wanted = file.read(["number", "group"], [int(build.slice.unit) - 1]).sort_by("number")
    numbers, found = np.asarray(wanted["number"]), []
    for piece, part in build.parts():
        start, end = numbers.searchsorted([part.first, part.first + part.records])
        if start < end:
            rows = part.read(_READ).take(numbers[start:end] - part.first)
            found.append(rows.append_column("slug", pa.repeat(piece.slug, len(rows))))
    members = pa.concat_tables(found).append_column("number", wanted["number"]).append_column("group", wanted["group"])
    return members.sort_by("group")


def _earlier(build: Build, key: str, addresses: packs.Addresses) -> dict[int, Found]:
    """By the digests of groups, from the last attempt of the same recipe or place, or else of any."""
    others = CachedWork.objects.filter(key=key, site_id=0).exclude(folder=build.folder).order_by("id")
    last = others.filter(owner=build.arguments["owner"]).last() or others.last()
    found: dict[int, Found] = {}
    for name, size in build.slice.checking(
        list(others.filter(folder=last.folder).values_list("name", "size")) if last else ()
    ):
        try:
            table = Stored(name, size).read(COMPARED.names[:5])
        except FileNotFoundError:  # another build has just taken its room
            continue
        rows = table.filter(np.isin(np.asarray(table["address"]), addresses))
        for digest, address, *verdict in zip(*rows.to_pydict().values(), strict=True):
            found.setdefault(digest, {})[address] = tuple(verdict)
    return found


def _compared(
    rows: list[Row], earlier: dict[int, Found], claim: Callable[[str, Row], Any], build: Build
) -> tables.Table:
    """No two groups share a key, so comparing several at once gives what each would give alone."""
    found: Found = {}
    new: list[Row] = []
    for _, members in groupby(rows, itemgetter("group")):
        group = sorted(members, key=lambda row: claim(row["slug"], row))
        digest = int(urls.digest(*(row["address"] for row in group))[:15], 16)
        for row in group:
            row["digest"] = digest
        found |= earlier.get(digest, {})
        new += () if digest in earlier else group
    for one in duplicates_among(new, build.recipe.likeness or 1, build.slice.check) if new else ():
        found[new[one.index]["address"]] = new[one.survivor]["address"], one.similarity, EXACT if one.exact else NEAR
    by_address = {row["address"]: row for row in rows}
    for row in rows:
        row["survivor"], row["value"], row["rule"] = found.get(row["address"], (None, None, ""))
        if survivor := by_address.get(row["survivor"]):
            drops = build.recipe.similarity is not None and not is_variant(row, survivor)
            row |= {"drops": drops, "duplicate_of": survivor["id"], "duplicate_url": survivor["url"]}
    return pa.Table.from_pylist(rows, COMPARED)
