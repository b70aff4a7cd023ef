"""A folder or a part of an S3 bucket, for backups and datasets. A file is written whole or not at all."""

import os
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from django.core.exceptions import ImproperlyConfigured, SuspiciousFileOperation
from django.core.files.storage import FileSystemStorage, Storage, storages

from crawlmgr.config import environment
from crawlmgr.errors import Refused

PARTIAL = ".partial"


class Place(ABC):
    """Every failure but a missing file is a `Refused` that names the place, without any secret in its URL."""

    label: str

    @abstractmethod
    def list(self, folder: str = "") -> Iterator[tuple[str, int]]:
        """The name and size of every file below a folder."""

    @abstractmethod
    def get(self, name: str, file: IO[bytes]) -> None:
        """Raises `FileNotFoundError`."""

    @abstractmethod
    def put(self, name: str, file: IO[bytes]) -> None:
        """Replaces any file of that name."""

    @abstractmethod
    def delete(self, name: str) -> None: ...

    def holds(self, other: "Place") -> bool:
        return f"{other.label}/".startswith(f"{self.label.rstrip('/')}/")

    @contextmanager
    def _doing(self, verb: str, *errors: type[Exception]) -> Iterator[None]:
        expected: tuple[type[Exception], ...] = (OSError, *errors)
        try:
            yield
        except expected as error:
            if verb == "read" and isinstance(error, FileNotFoundError):
                raise
            raise Refused(f"cannot {verb} {self.label}: {getattr(error, 'strerror', None) or error}") from error


class Folder(Place):
    def __init__(self, storage: FileSystemStorage, *, private: bool) -> None:
        self._storage = storage
        self._root = Path(storage.location)
        self._mode = 0o600 if private else 0o644
        self.label = str(self._root.resolve())

    def list(self, folder: str = "") -> Iterator[tuple[str, int]]:
        with self._doing("list"), suppress(FileNotFoundError), os.scandir(self._root / folder) as entries:
            for entry in entries:
                name = f"{folder}/{entry.name}".lstrip("/")
                if entry.is_dir():
                    yield from self.list(name) if name != "lost+found" else ()
                else:
                    with suppress(FileNotFoundError):
                        yield name, entry.stat().st_size

    def get(self, name: str, file: IO[bytes]) -> None:
        with self._doing("read", SuspiciousFileOperation), self._path(name).open("rb") as stored:
            shutil.copyfileobj(stored, file)

    def put(self, name: str, file: IO[bytes]) -> None:
        with self._doing("write to", SuspiciousFileOperation):
            path = self._path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
            try:
                with open(partial, "wb", opener=lambda at, flags: os.open(at, flags, self._mode)) as stored:
                    file.seek(0)
                    shutil.copyfileobj(file, stored)
                    stored.flush()
                    os.fsync(stored.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            self._sync(path.parent)

    def delete(self, name: str) -> None:
        with self._doing("delete from"):
            self._path(name).unlink(missing_ok=True)
            with suppress(OSError):
                self._path(name).parent.rmdir()

    def _path(self, name: str) -> Path:
        return Path(self._storage.path(name))  # which refuses a name that leads outside

    @staticmethod
    def _sync(folder: Path) -> None:
        """So that a power cut cannot keep the manifest and lose a file that it names."""
        descriptor = os.open(folder, os.O_RDONLY)
        with suppress(OSError):  # some network file systems cannot
            os.fsync(descriptor)
        os.close(descriptor)


class S3(Place):
    def __init__(self, storage: Any) -> None:
        from boto3.exceptions import Boto3Error
        from boto3.s3.transfer import TransferConfig
        from botocore.exceptions import BotoCoreError, ClientError

        self._storage, self._bucket = storage, storage.bucket_name
        self._prefix = f"{storage.location}/".lstrip("/")
        self._errors = (Boto3Error, BotoCoreError, ClientError, ValueError)
        self._transfer = TransferConfig(use_threads=False)  # the callers copy several files at once
        endpoint = f"{storage.endpoint_url.rstrip('/')}/" if storage.endpoint_url else "s3://"
        self.label = f"{endpoint}{self._bucket}/{self._prefix}".rstrip("/")

    def list(self, folder: str = "") -> Iterator[tuple[str, int]]:
        prefix = self._prefix + (folder and f"{folder}/")
        with self._doing("list", *self._errors):
            pages = self._storage.client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix)
            for page in pages:
                for item in page.get("Contents", ()):
                    if not item["Key"].endswith("/"):  # consoles make these to stand for folders
                        yield item["Key"].removeprefix(self._prefix), item["Size"]

    def get(self, name: str, file: IO[bytes]) -> None:
        with self._doing("read", *self._errors):
            client = self._storage.client
            try:
                shutil.copyfileobj(client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"], file)
            except client.exceptions.NoSuchKey:
                raise FileNotFoundError(name) from None

    def put(self, name: str, file: IO[bytes]) -> None:
        """Closes the file."""
        with self._doing("write to", *self._errors):
            file.seek(0)
            self._storage.client.upload_fileobj(file, self._bucket, self._prefix + name, Config=self._transfer)

    def delete(self, name: str) -> None:
        with self._doing("delete from", *self._errors):
            self._storage.delete(name)


def at(url: str) -> Place:
    """Where backups are kept. They hold password hashes, so in a folder only their owner can read them."""
    return _at(url, "the place of backups", private=True)


def for_dataset(url: str) -> Place:
    return _at(url, "the destination", private=False)


def own_storage() -> Place:
    return _of(storages["default"], private=False)


def _at(url: str, called: str, *, private: bool) -> Place:
    try:
        return _of(storages.create_storage(environment.storage(url, called)), private=private)
    except (ImproperlyConfigured, ValueError) as error:
        raise Refused(str(error)) from None


def _of(storage: Storage, *, private: bool) -> Place:
    return Folder(storage, private=private) if isinstance(storage, FileSystemStorage) else S3(storage)
