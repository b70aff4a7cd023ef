"""A part of a backup: rows, as batches in JSON, one batch a line, compressed with Zstandard."""

import base64
import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import IO, Any
from uuid import UUID

from django.conf import settings

from crawlmgr.engine.codings import zstd
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.errors import Refused
from crawlmgr.storage import Place

Batch = Sequence[Sequence[Any]]


class Damaged(Refused):
    """A backup does not hold what its manifest says."""


class Scratch(tempfile.SpooledTemporaryFile[bytes]):
    """In the home folder, as the system's temporary one is often memory. It has no name, so a kill leaves nothing.

    Every byte that is copied passes through one, so calling `check` here keeps the lease through a long transfer.
    """

    def __init__(self, check: Callable[[], None] = lambda: None) -> None:
        super().__init__(2 * MEBIBYTE, dir=str(settings.HOME))
        self._on_use = check

    def read(self, size: int = -1, /) -> bytes:
        self._on_use()
        return super().read(size)

    def write(self, data: Any) -> int:
        self._on_use()
        try:
            return super().write(data)
        except OSError as error:
            raise Refused(f"cannot write a temporary file in {settings.HOME}: {error.strerror}") from error


def write(batches: Iterable[Batch], file: IO[bytes]) -> int:
    """Returns the number of rows."""
    rows, encoder = 0, json.JSONEncoder(default=_neutral, separators=(",", ":"), check_circular=False)
    with zstd.open(file, "wb") as packed:
        packed.write(b"")  # or a part without rows would be an empty file, which is no Zstandard
        for batch in batches:
            packed.write(f"{encoder.encode(batch)}\n".encode())
            rows += len(batch)
    return rows


def read(file: IO[bytes]) -> Iterator[list[list[Any]]]:
    file.seek(0)
    with zstd.open(file) as lines:
        yield from map(json.loads, lines)


def checksum(file: IO[bytes]) -> str:
    file.seek(0)
    digest = hashlib.sha256()
    while block := file.read(MEBIBYTE):
        digest.update(block)
    return digest.hexdigest()


def fetch(place: Place, name: str, sha256: str) -> IO[bytes]:
    """A local copy that is known to be sound. The caller closes it."""
    file = Scratch()
    try:
        place.download(name, file)
        if checksum(file) == sha256:
            return file
        fault = "does not match its checksum"
    except FileNotFoundError:
        fault = "is missing"
    file.close()
    raise Damaged(f"the backup is damaged: {name} in {place.label} {fault}")


def _neutral(value: object) -> object:
    """What JSON has no type for is written as SQLite stores it, which PostgreSQL reads as well."""
    if isinstance(value, datetime):
        return str(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value)
    if isinstance(value, UUID):
        return value.hex
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, timedelta):
        return value // timedelta(microseconds=1)
    return str(value)
