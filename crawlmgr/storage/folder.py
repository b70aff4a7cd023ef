"""A place in a local or shared folder."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from django.core.exceptions import SuspiciousFileOperation
from django.core.files.storage import FileSystemStorage

from crawlmgr.storage import Listed, Place, atomic


class Folder(Place):
    _errors = (OSError, SuspiciousFileOperation)

    def __init__(self, storage: FileSystemStorage, *, private: bool) -> None:
        self._storage, self._mode = storage, 0o600 if private else 0o644
        self.label = str(self._path("").resolve())

    def locate(self, name: str) -> tuple[str, dict[str, str]]:
        return str(self._path(name)), {}

    def write(self, name: str, content: IO[bytes]) -> None:
        with self._doing("write"):
            self._path(name).parent.mkdir(parents=True, exist_ok=True)
            with atomic.replacing(self._path(name), self._mode) as file:
                content.seek(0)
                shutil.copyfileobj(content, file)

    def move(self, name: str, to: str) -> None:
        self.size(name)
        with self._doing("write"):
            self._path(to).parent.mkdir(parents=True, exist_ok=True)
            self._path(name).replace(self._path(to))

    def read(self, name: str, start: int = 0, length: int | None = None) -> bytes:
        with self._doing("read", name), self._path(name).open("rb") as stored:
            stored.seek(start)
            return stored.read(length)

    def download(self, name: str, file: IO[bytes]) -> None:
        with self._doing("read", name), self._path(name).open("rb") as stored:
            shutil.copyfileobj(stored, file)

    def size(self, name: str) -> int:
        with self._doing("read", name):
            return self._path(name).stat().st_size

    def list(self, folder: str = "") -> Iterator[Listed]:
        with self._doing("list"):
            yield from self._below(folder)

    def list_outside(self, *folders: str) -> Iterator[Listed]:
        with self._doing("list"):
            yield from self._below("", folders)

    def delete(self, name: str) -> None:
        """Folders that are left empty go too, except those at the top, such as `probes`, which many writers share."""
        with self._doing("delete"):
            path = self._path(name)
            if not path.is_dir():
                path.unlink(missing_ok=True)
            inside = [Path(folder) for folder, _, _ in os.walk(path, topdown=False)]
            with suppress(OSError):  # at the first that is not empty
                for folder in [*inside, *(self._path(str(parent)) for parent in Path(name).parents[:-2])]:
                    folder.rmdir()

    def _below(self, folder: str, skipped: Sequence[str] = ()) -> Iterator[Listed]:
        with suppress(FileNotFoundError), os.scandir(self._path(folder)) as entries:
            for entry in entries:
                name = f"{folder}/{entry.name}".lstrip("/")
                if entry.is_dir():
                    yield from self._below(name) if name not in (*skipped, "lost+found") else ()
                else:
                    with suppress(FileNotFoundError):  # deleted since it was listed
                        yield Listed(name, entry.stat().st_size, datetime.fromtimestamp(entry.stat().st_mtime, UTC))

    def _path(self, name: str) -> Path:
        return Path(self._storage.path(name))  # which refuses a name that leads outside
