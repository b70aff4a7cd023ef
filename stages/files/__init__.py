"""The files of runs in storage: saving them, their Parquet tables, and reading page bodies back."""

import io
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from django.core.files import File as Content
from django.core.files.storage import FileSystemStorage, Storage, storages

from crawlmgr.db import database
from crawlmgr.engine.runtime.once import once
from crawlmgr.errors import Unavailable
from stages import live
from stages.models import File, Run, StageRun

_SUFFIXES = {File.Kind.PAGES: "warc.gz"}


class StorageDown(Unavailable):
    """No page is to blame, and the work can be done later."""


class Store:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage

    def write(self, name: str, content: IO[bytes]) -> None:
        with _operation("write"):
            saved = self.storage.save(name, Content(content))
            if isinstance(self.storage, FileSystemStorage):
                with Path(self.storage.path(saved)).open("rb") as file:
                    os.fsync(file.fileno())  # the row that names it must not outlive it in a power cut

    def read(self, name: str, start: int = 0, length: int | None = None) -> bytes:
        """Raises `FileNotFoundError` if storage works but has no such file."""
        with _operation("read"), suppress(FileNotFoundError):
            if hasattr(self.storage, "read"):
                return bytes(self.storage.read(name, start, length))
            with self.storage.open(name) as file:
                file.seek(start)
                return bytes(file.read(-1 if length is None else length))
        self.probe()
        raise FileNotFoundError(name)

    def delete(self, name: str) -> None:
        with _operation("delete"):
            self.storage.delete(name)
            if isinstance(self.storage, FileSystemStorage) and name.count("/") > 2:
                for folder in list(Path(name).parents)[:2]:  # of the stage and the run, if nothing else is in them
                    with suppress(OSError):
                        Path(self.storage.path(str(folder))).rmdir()

    def walk(self, folder: str) -> Iterator[tuple[str, datetime]]:
        """The names of all the files under a folder, with the times when they were written."""
        if hasattr(self.storage, "walk"):
            yield from self.storage.walk(folder)
            return
        root = Path(self.storage.path(""))
        for path in (root / folder).rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file():
                    yield path.relative_to(root).as_posix(), datetime.fromtimestamp(path.stat().st_mtime, UTC)

    def warm_up(self) -> None:
        """S3's client takes half a second to make. If that fails, so will the first write, which reports it."""
        with suppress(Exception):
            getattr(self.storage, "client", None)

    def probe(self) -> None:
        name = f"probes/{uuid.uuid4().hex}"
        self.write(name, io.BytesIO(b"crawlmgr"))
        self.delete(name)


@once
def store() -> Store:
    return Store(storages["default"])


def site_folder(site_id: int, slug: str) -> str:
    """With the id, so that a new site never meets the files of a deleted one."""
    return f"sites/{slug}-{site_id}"


def save(run: Run, stage_run: StageRun, kind: File.Kind, content: IO[bytes]) -> File:
    """Write a file under a name that no other attempt can have. The caller saves the row in its transaction."""
    name = f"{stage_run.storage_path}/{kind}-{uuid.uuid4().hex[:16]}.{_SUFFIXES.get(kind, 'parquet')}"
    size = content.seek(0, os.SEEK_END)
    content.seek(0)
    store().write(name, content)
    return File(site_id=run.site_id, run=run, kind=kind, name=name, size=size)


@contextmanager
def _operation(name: str) -> Iterator[None]:
    database.let_go()
    started = time.monotonic()
    try:
        yield
    except Exception as error:  # each back end has exceptions of its own
        live.storage_used(name, time.monotonic() - started, failed=True)
        raise StorageDown(f"{type(error).__name__}: {error}"[:300]) from error
    live.storage_used(name, time.monotonic() - started, failed=False)
