"""The one layer over a folder or S3, for pages, datasets and backups. `places` opens a `Place`."""

import errno
import io
import tempfile
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from typing import IO, NamedTuple

from crawlmgr.errors import Refused

# Surrounds each operation, given its name: "read", "write", "list" or "delete".
Watch = Callable[[str], AbstractContextManager[object]]

_VERBS = {"write": "write to", "delete": "delete from"}


class Full(Refused):
    """The volume or the quota has no room left."""


class Listed(NamedTuple):
    name: str
    size: int
    written_at: datetime


class Place(ABC):
    """A folder or a part of an S3 bucket, which any number of threads may share.

    A missing file is a `FileNotFoundError`. Any other failure is a `Refused` that names the place by its label.
    """

    label: str  # without any secret in its URL
    watch: Watch = nullcontext
    _errors: tuple[type[Exception], ...]

    @abstractmethod
    def write(self, name: str, content: IO[bytes]) -> None:
        """Store all of `content` or nothing, replacing any file of that name. `content` stays open."""

    @abstractmethod
    def read(self, name: str, start: int = 0, length: int | None = None) -> bytes: ...

    @abstractmethod
    def download(self, name: str, file: IO[bytes]) -> None:
        """Copy a file that may not fit in memory."""

    @abstractmethod
    def size(self, name: str) -> int: ...

    @abstractmethod
    def list(self, folder: str = "") -> Iterator[Listed]:
        """Every file below a folder, in no order."""

    @abstractmethod
    def list_outside(self, *folders: str) -> Iterator[Listed]:
        """Every file but those below these folders of the top level, which are not even looked at."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Remove a file, or a folder that holds no files. It need not exist."""

    def move(self, name: str, to: str) -> None:
        """Replacing any file of that name."""
        with self.writing(to) as file:
            self.download(name, file)
        self.delete(name)

    @abstractmethod
    def locate(self, name: str) -> tuple[str, dict[str, str]]:
        """A path or URL, with the options by which Rust's object_store opens it."""

    def erase_old_versions(self, folder: str, check: Callable[[], None]) -> str:
        """Remove what a versioned bucket keeps of deleted files. Says why some may remain, if they may."""
        return ""

    def warm_up(self) -> None:  # noqa: B027
        """Do now what would slow the first operation."""

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """A temporary file, which is stored if the block ends without an error."""
        with tempfile.TemporaryFile() as file:
            yield file
            self.write(name, file)

    def probe(self) -> None:
        name = f"probes/{uuid.uuid4().hex}"
        self.write(name, io.BytesIO(b"crawlmgr"))
        self.delete(name)

    def holds(self, other: "Place") -> bool:
        return f"{other.label}/".startswith(f"{self.label.rstrip('/')}/")

    @contextmanager
    def _doing(self, operation: str, name: str = "") -> Iterator[None]:
        with self.watch(operation):
            try:
                yield
            except self._errors as error:
                if operation == "read" and isinstance(error, FileNotFoundError):
                    raise FileNotFoundError(name) from None
                cause = getattr(error, "strerror", None) or error
                kind = Full if self._means_full(error) else Refused
                raise kind(f"cannot {_VERBS.get(operation, operation)} {self.label}: {cause}") from error

    def _means_full(self, error: Exception) -> bool:
        return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
