"""Replies are cached and not records, so that other rules need no new request."""

import contextlib
import os
import tempfile
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from cachetools import LRUCache

from crawlmgr.engine import urls, warc
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.replies import Reply

MAX_AGE = 3600
MEMORY_BYTES = 64 * MEBIBYTE


class Store(Protocol):
    """It may forget anything at any time."""

    def get(self, key: str) -> bytes | None: ...

    def set(self, key: str, value: bytes) -> None: ...


class Cache:
    """What one login, proxy or guard setting has let through is never given to another."""

    def __init__(self, store: Store, access: Access, render: str) -> None:
        self.store = store
        ways_in = [way and vars(way) for way in (access.login, access.proxy)]
        self._owner = urls.digest(warc.FORMAT, access.allow_private, access.ca_certificate, ways_in, render)

    def get(self, url: str) -> Reply | None:
        stored = self.store.get(urls.digest(self._owner, url))
        with contextlib.suppress(Exception):  # a damaged entry can fail in any of several decoders
            return warc.read_response(stored) if stored else None
        return None

    def put(self, url: str, reply: Reply) -> None:
        if "no-store" not in ",".join(reply.header_values("cache-control")).lower():
            self.store.set(urls.digest(self._owner, url), warc.response_record(reply))


def age(reply: Reply) -> float:
    return (datetime.now(UTC) - reply.fetched_at).total_seconds()


class Memory:
    """The entries used longest ago go first."""

    def __init__(self, limit: int = MEMORY_BYTES) -> None:
        self.limit = limit
        self._entries = LRUCache[str, bytes](limit, getsizeof=len)
        self._lock = threading.Lock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            return self._entries.get(key)

    def set(self, key: str, value: bytes) -> None:
        with self._lock, contextlib.suppress(ValueError):  # a value larger than the whole cache
            self._entries.pop(key, None)
            self._entries[key] = value


class Folder:
    """One WARC file an entry. Processes can share it, since a file appears whole or not at all.

    diskcache and cachelib unpickle what they find, which would let whoever can write to the folder run code.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise ValueError(f"cache: cannot use {path}: {error.strerror}") from None

    def get(self, key: str) -> bytes | None:
        with contextlib.suppress(OSError):
            return (self.path / f"{key}.warc.gz").read_bytes()
        return None

    def set(self, key: str, value: bytes) -> None:
        # A full disk must not cost the caller a page that has been read.
        with contextlib.suppress(OSError), tempfile.NamedTemporaryFile(dir=self.path) as draft:
            draft.write(value)
            draft.flush()
            os.replace(draft.name, self.path / f"{key}.warc.gz")  # noqa: PTH105
