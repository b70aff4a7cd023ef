"""The steps that gather the records which may be duplicates into groups, so that each can be compared alone."""

import math

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analytics.datasets.build import parts
from analytics.datasets.build.pieces import LINKING, Build

KEYS_IN_UNIT = 4_000_000
MAX_GROUP = 200_000  # a larger one is compared in runs of so many
MAX_BUNDLE, MIN_BUNDLE = 50_000, 500  # records in the groups of one unit of comparing

_LINKS = pa.schema([("later", pa.int64()), ("earlier", pa.int64())])
_GROUPS = pa.schema([("number", pa.int64()), ("group", pa.int64())])
_LINKS_AT_ONCE = 1_000_000

Numbers = NDArray[np.int64]


def link(build: Build) -> None:
    """Links each record to the first that has one of its keys. A unit has some bands, or a share of one's keys."""
    unit, units = map(int, build.slice.unit.split(" of "))
    bands = parts.bands_of(build.recipe)
    own, (share, shares) = bands[unit - 1 :: units], (0, 1)
    if units > len(bands):
        share, band = divmod(unit - 1, len(bands))
        own, shares = [bands[band]], len(range(band, units, len(bands)))
    keys: dict[str, list[Numbers]] = {name: [] for name in own}
    numbers: dict[str, list[NDArray[np.int32]]] = {name: [] for name in own}
    for _, part in build.parts():
        table = part.read(own).append_column("row", pa.array(np.arange(part.records, dtype=np.int32))).drop_null()
        for name in own:
            is_ours = (found := np.asarray(table[name])) % shares == share
            keys[name].append(found[is_ours])
            numbers[name].append(np.asarray(table["row"])[is_ours] + part.first)
    pairs = [_pairs(np.concatenate(keys.pop(name)), np.concatenate(numbers.pop(name))) for name in own]
    packed = np.unique(np.concatenate(pairs))
    pieces = (packed[at : at + _LINKS_AT_ONCE] for at in range(0, len(packed), _LINKS_AT_ONCE))
    links = (pa.table([one >> 32, one & 0xFFFFFFFF], schema=_LINKS) for one in pieces)
    build.slice.cursor["files"] = [build.store(links, _LINKS)] if len(packed) else []


def units_for(records: int, bands: int) -> list[str]:
    units = math.ceil(records * bands / KEYS_IN_UNIT)
    return [f"{unit} of {units}" for unit in range(1, units + 1)]


def group(build: Build) -> None:
    """Writes the records that have a link, a row group for each unit of comparing. It holds five bytes a record."""
    total = build.pieces[-1].end
    parent, is_linked = np.arange(total, dtype=np.int32), np.zeros(total, bool)
    for file in build.results(LINKING):
        table = file.read(_LINKS.names)
        for start in build.slice.checking(range(0, len(table), _LINKS_AT_ONCE)):
            later, earlier = (np.asarray(column) for column in table.slice(start, _LINKS_AT_ONCE).columns)
            is_linked[later] = is_linked[earlier] = True
            _unite(parent, later, earlier)
    numbers = np.flatnonzero(is_linked).astype(np.int32)
    groups = _roots(parent, numbers)
    order = np.argsort(groups, kind="stable")
    numbers, groups = numbers[order], groups[order]
    del order, parent
    for start, end in [(start, end) for start, end in spans_of(groups, MAX_GROUP) if end - start > MAX_GROUP]:
        first = start + int(groups[start:end].searchsorted(groups[end - 1]))  # only a span's last group can be so large
        for run in range(first, end, MAX_GROUP):
            groups[run : min(end, run + MAX_GROUP)] = numbers[run]
    spans = spans_of(groups, min(MAX_BUNDLE, max(MIN_BUNDLE, len(numbers) // 16)))
    bundles = (
        pa.table([numbers[start:end], groups[start:end]], names=_GROUPS.names).cast(_GROUPS) for start, end in spans
    )
    build.slice.cursor |= {"files": [build.store(bundles, _GROUPS)], "bundles": len(spans)}


def spans_of(groups: NDArray[np.int32], size: int) -> list[tuple[int, int]]:
    """Whole groups, until they have so many members."""
    ends = np.append(np.flatnonzero(groups[1:] != groups[:-1]) + 1, len(groups))
    spans, start = [], 0
    while start < len(groups):
        end = int(ends[min(int(ends.searchsorted(start + size)), len(ends) - 1)])
        spans.append((start, end))
        start = end
    return spans


def _pairs(keys: Numbers, numbers: NDArray[np.int32]) -> Numbers:
    """Each as one number, with the later record in its upper half."""
    ordered = np.sort(keys)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(shared):
        return np.empty(0, np.int64)
    is_shared = shared.take(shared.searchsorted(keys), mode="clip") == keys
    keys, numbers = keys[is_shared], numbers[is_shared]
    _, firsts, buckets = np.unique(keys, return_index=True, return_inverse=True)
    earlier = numbers[firsts[buckets]]
    return np.asarray((numbers.astype(np.int64) << 32 | earlier)[numbers != earlier])


def _unite(parent: NDArray[np.int32], one: Numbers, other: Numbers) -> None:
    while len(one):
        ours, theirs = _roots(parent, one), _roots(parent, other)
        apart = ours != theirs
        one, other = np.maximum(ours, theirs)[apart].astype(np.int64), np.minimum(ours, theirs)[apart].astype(np.int64)
        np.minimum.at(parent, one, other.astype(np.int32))


def _roots(parent: NDArray[np.int32], numbers: NDArray[np.integer]) -> NDArray[np.int32]:
    """It halves the paths that it takes."""
    while ((above := parent[numbers]) != numbers).any():
        parent[numbers] = parent[above]
        numbers = parent[numbers]
    return np.asarray(above)
