"""Opens the index's tables, which are in Lance's format. SQL names the version, so no reader sees unfinished work."""

import functools
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import pyarrow as pa
from django.conf import settings

from analytics.models import SearchTable
from analytics.search.index import layouts
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.servers.passwords import conceal
from stages import files

Read = TypeVar("Read")
ERRORS = (OSError, ValueError, RuntimeError)  # Lance has none of its own


def lance() -> Any:
    os.environ.setdefault("LANCE_LOG", "error")
    os.environ.setdefault("LANCE_FTS_PARTITION_SIZE", "256")  # MiB of memory for building an index
    os.environ.setdefault("LANCE_FTS_NUM_SHARDS", "1")
    try:
        import lance
    except ModuleNotFoundError:
        raise Refused("search needs the package pylance, which has no build for this system") from None
    return lance


def read(name: str, function: Callable[[Any], Read], otherwise: Read) -> Read:
    """`function` of the table, if that has rows. It is tried again if a writer has just removed the version."""
    table = layouts.current(name)
    while table and table.version:
        try:
            return function(_opened(*location(table), table.version))
        except ERRORS as error:
            tried, table = table, layouts.current(name)
            if table and (table.folder, table.version) == (tried.folder, tried.version):
                raise Unavailable(f"the search index cannot be read: {conceal(str(error))[:300]}") from None
    return otherwise


def location(table: SearchTable) -> tuple[str, tuple[tuple[str, str], ...]]:
    uri, options = files.store().locate(table.folder)
    return uri, tuple(options.items())


def select(dataset: Any, columns: list[str], **among: Iterable[int]) -> pa.Table:
    """The rows whose columns have one of the given numbers each."""
    return dataset.to_table(columns=columns, filter=" AND ".join(one_of(*pair) for pair in among.items()))


def one_of(column: str, numbers: Iterable[int]) -> str:
    return f"{column} IN ({listed})" if (listed := ",".join(str(int(number)) for number in numbers)) else "false"


@functools.lru_cache(maxsize=4)
def _opened(uri: str, options: tuple[tuple[str, str], ...], version: int) -> Any:
    return lance().dataset(uri, version, storage_options=dict(options), session=_session())


@functools.cache
def _session() -> Any:
    """Its cache of index pages outlives the versions."""
    return lance().Session(index_cache_size_bytes=settings.SEARCH_CACHE_BYTES, metadata_cache_size_bytes=64 << 20)
