"""Reading records and links by their address, wherever they lie now.

An address is the id of the file that a row was first written to, and its row there. It never changes. Compaction
moves rows into *packs*, which have the address as a column, so no snapshot is rewritten for it. A *hot* pack holds rows
that pages still have, and a *cold* one those that only older snapshots need.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from cachetools import LRUCache
from numpy.typing import NDArray

from crawlmgr.db import database
from crawlmgr.engine.dedupe import resemblance
from stages.files import tables
from stages.files.ranged import Ranged
from stages.models import File

ADDRESS = "address"
CACHE_BYTES = 48 * 1024 * 1024
MANY = 1000  # rows, which are likely to lie in every row group of a pack

Addresses = NDArray[np.int64]

_ROW_BITS = 24
# What a file of an earlier version lacks, and from which column it is worked out.
_DERIVED: dict[str, tuple[str, Any, Any]] = {
    "words": ("text", lambda text: len(text.split()), pa.int32()),
    "sketch": ("signature", resemblance.sketch, pa.binary()),
}


class Home(NamedTuple):
    """A file that is in storage."""

    id: int
    name: str
    size: int
    is_pack: bool
    named_by: int | None  # of a pack, none if it is hot


def addresses(file_ids: Any, rows: Any) -> Addresses:
    return np.asarray(np.asarray(file_ids, np.int64) << _ROW_BITS | np.asarray(rows, np.int64))


def split(found: Addresses) -> tuple[Addresses, Addresses]:
    """File ids and rows."""
    return found >> _ROW_BITS, found & (1 << _ROW_BITS) - 1


def addresses_in(file: File | Home, table: tables.Table) -> Addresses:
    """Of all the rows of a stored file, given any columns of it and, for a pack, the address."""
    return np.asarray(table[ADDRESS]) if file.is_pack else addresses(file.id, np.arange(len(table)))


def homes(site_ids: Iterable[int], kind: str = File.Kind.RECORDS) -> dict[int, list[Home]]:
    found = defaultdict(list)
    for ids in database.chunks(site_ids):
        for site_id, *home in File.objects.filter(site__in=ids, kind=kind).values_list("site", *Home._fields):
            found[site_id].append(Home(*home))
    return found


def derived(table: tables.Table, names: Iterable[str]) -> tables.Table:
    for name in names:
        if name in _DERIVED and name not in table.column_names:
            source, work_out, kind = _DERIVED[name]
            table = table.append_column(name, pa.array(map(work_out, table[source].to_pylist()), kind))
    return table


class Reader:
    """Of one site's records, or its links. It keeps what it has last read, so rows that lie together come cheaply."""

    def __init__(
        self, site_id: int, kind: str = File.Kind.RECORDS, known: Iterable[Home] | None = None, cache: int = CACHE_BYTES
    ) -> None:
        self._site_id, self._kind = site_id, kind
        self._homes = None if known is None else list(known)
        self._last: tuple[dict[int, int], Sequence[str], tables.Table] | None = None
        self._open: LRUCache[int, _Opened] = LRUCache(16)
        self._groups: LRUCache[object, tables.Table] = LRUCache(cache, getsizeof=lambda table: min(table.nbytes, cache))

    def take(self, wanted: Addresses, columns: Sequence[str]) -> tables.Table:
        """In the order asked for. Raises `FileNotFoundError` if any is not stored."""
        try:
            return self._take(wanted, columns)
        except FileNotFoundError:  # compaction or a purge may have moved them since the files were listed
            before, self._homes = self._homes, None
            self._open.clear()
            self._groups.clear()
            if self._listed() in (before, []):
                raise
            return self.take(wanted, columns)

    def one(self, file_id: int, row: int, columns: Sequence[str]) -> tables.Table:
        """As `take`, but far quicker for a row in the row group of the last."""
        address = file_id << _ROW_BITS | row
        if self._last and (at := self._last[0].get(address)) is not None and self._last[1] == columns:
            return self._last[2].slice(at, 1)
        found = self.take(addresses(file_id, [row]), columns)
        home, group = self._last_group
        opened = self._opened(home)
        in_group = opened.addresses[opened.starts[group] :][: opened.file.rows[group]].tolist()
        self._last = {one: at for at, one in enumerate(in_group)}, columns, self._group(home, group, columns)
        return found

    def all_of(self, file_id: int) -> Addresses:
        """The rows of a first file that are still stored."""
        found = [self._opened(home).addresses for home in self._may_hold({file_id})]
        return np.sort(np.concatenate([np.empty(0, np.int64), *(one[split(one)[0] == file_id] for one in found)]))

    def addresses_of(self, home_id: int) -> Addresses:
        """Of every row of one stored file."""
        home = next((home for home in self._listed() if home.id == home_id), None)
        return self._opened(home).addresses if home else np.empty(0, np.int64)

    def _take(self, wanted: Addresses, columns: Sequence[str]) -> tables.Table:
        left, pieces, places = np.arange(len(wanted)), [], []
        file_ids = split(wanted)[0]
        along = columns if len(wanted) >= MANY and not {"text", "signature"}.intersection(columns) else ()
        for home in self._may_hold(_distinct(file_ids)):
            if not len(left):
                break
            opened = self._opened(home, along if home.named_by is None else ())
            rows = opened.addresses.searchsorted(wanted[left])
            is_here = np.append(opened.addresses, -1)[rows] == wanted[left]
            asked, rows, left = left[is_here], rows[is_here], left[~is_here]
            group_of = opened.starts.searchsorted(rows, "right") - 1
            for group in sorted(_distinct(group_of)):
                chosen = group_of == group
                pieces.append(self._group(home, group, columns).take(rows[chosen] - opened.starts[group]))
                places.append(asked[chosen])
        if len(left):
            raise FileNotFoundError(f"of the {self._kind} in file {file_ids[left[0]]}")
        if not pieces:
            return pa.table({name: pa.array([], _type_of(name)) for name in _tops(columns)})
        table, order = pa.concat_tables(pieces, promote_options="permissive"), np.concatenate(places)
        return table if (np.diff(order) > 0).all() else table.take(order.argsort())

    def _listed(self) -> list[Home]:
        if self._homes is None:
            self._homes = homes([self._site_id], self._kind)[self._site_id]
        return self._homes

    def _may_hold(self, file_ids: set[int]) -> Iterator[Home]:
        """Files of their own, then hot packs, then cold ones from the newest. A pack is younger than its rows."""
        own = [home for home in self._listed() if home.id in file_ids and not home.is_pack]
        yield from own
        if packed := file_ids.difference(home.id for home in own):
            oldest = min(packed)
            packs = (home for home in self._listed() if home.is_pack and home.id > oldest)
            yield from sorted(packs, key=lambda home: (home.named_by is not None, -home.id))

    def _opened(self, home: Home, along: Sequence[str] = ()) -> "_Opened":
        """Small columns that are read `along` with a pack's addresses cost no further request."""
        if home.id not in self._open:
            file = Ranged(home.name, home.size)
            starts = np.cumsum([0, *file.rows[:-1]])
            if home.is_pack:
                table = _read(file, [ADDRESS, *along])
                found, table = np.asarray(table[ADDRESS]), table.drop_columns(ADDRESS)
                for group, start in enumerate(starts if along else ()):
                    self._groups[(home.id, group, *along)] = table.slice(start, file.rows[group])
            else:
                found = addresses(home.id, np.arange(sum(file.rows)))
            self._open[home.id] = _Opened(file, found, starts)
        return self._open[home.id]

    def _group(self, home: Home, group: int, columns: Sequence[str]) -> tables.Table:
        key, self._last_group = (home.id, group, *columns), (home, group)
        if (table := self._groups.get(key)) is None:
            table = self._groups[key] = _read(self._opened(home).file, columns, [group])
        return table


class _Opened(NamedTuple):
    file: Ranged
    addresses: Addresses  # in order
    starts: NDArray[np.int64]  # the first row of each row group


def _read(file: Ranged, columns: Sequence[str], groups: Sequence[int] | None = None) -> tables.Table:
    """A column that an older file lacks is worked out, or else null."""
    sources = [_DERIVED[name][0] if name in _DERIVED and name not in file.names else name for name in columns]
    table = derived(file.read(list(dict.fromkeys(sources)), groups), columns)
    count, has = sum(file.rows[at] for at in groups or range(len(file.rows))), table.column_names
    return pa.table({name: table[name] if name in has else pa.nulls(count, _type_of(name)) for name in _tops(columns)})


def _distinct(numbers: Addresses) -> set[int]:
    """Far quicker than `np.unique` when they come in runs."""
    return set(numbers[np.diff(numbers, prepend=-1) != 0].tolist())


def _tops(columns: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name.partition(".")[0] for name in columns))


def _type_of(name: str) -> Any:
    schema = tables.records_schema()
    return schema.field(name).type if name in schema.names else pa.null()
