"""From a URL to a `Place`: a folder, or `s3://[key:secret@]bucket[/prefix][?endpoint_url=&region=]`."""

from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import FileSystemStorage, Storage, storages

from crawlmgr.errors import Refused
from crawlmgr.storage import Place
from crawlmgr.storage.folder import Folder


def at(url: str, called: str = "the place of backups", *, private: bool = True) -> Place:
    """Only its owner can read the files of a private folder. Backups need that, as they hold password hashes."""
    try:
        return _of(storages.create_storage(backend(url, called)), private=private)
    except (ImproperlyConfigured, ValueError) as error:
        raise Refused(str(error)) from None


def for_dataset(url: str) -> Place:
    return at(url, "the destination", private=False)


def own_storage() -> Place:
    return _of(storages["default"], private=False)


def backend(url: str, name: str = "STORAGE_URL") -> dict[str, Any]:
    """An entry for Django's `STORAGES`. `name` is what an error calls the URL."""
    parts = urlsplit(url)
    if parts.scheme in ("", "file"):
        folder = Path(unquote(parts.path) if parts.scheme else url).expanduser().absolute()
        return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"location": folder}}
    if parts.scheme != "s3" or not parts.hostname:
        raise ImproperlyConfigured(f"{name} must be a folder or s3://bucket/prefix")
    from botocore.config import Config

    query = dict(parse_qsl(parts.query))
    options = {
        "bucket_name": parts.hostname,
        "location": unquote(parts.path).strip("/"),
        "access_key": unquote(parts.username or ""),
        "secret_key": unquote(parts.password or ""),
        "endpoint_url": query.get("endpoint_url"),
        "region_name": query.get("region"),
        "client_config": Config(
            connect_timeout=3, read_timeout=20, retries={"total_max_attempts": 2}, max_pool_connections=32
        ),
    }
    return {"BACKEND": "crawlmgr.storage.s3.Bucket", "OPTIONS": {key: value for key, value in options.items() if value}}


def without_keys(url: str) -> str:
    """A URL that is safe to store, and means the same in any working folder."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.hostname or "").geturl() if parts.scheme == "s3" else at(url).label


def with_keys(url: str, lender: str) -> str:
    """A bucket's URL that has no keys gets those of `lender`, if both are on one server."""
    parts, other = urlsplit(url), urlsplit(lender)
    if parts.scheme == other.scheme == "s3" and not parts.username and other.username and parts.query == other.query:
        return parts._replace(netloc=f"{other.netloc.rpartition('@')[0]}@{parts.netloc}").geturl()
    return url


def _of(storage: Storage, *, private: bool) -> Place:
    if isinstance(storage, FileSystemStorage):
        return Folder(storage, private=private)
    from crawlmgr.storage.s3 import S3

    return S3(storage)
