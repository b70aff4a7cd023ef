"""From a URL to a `Place`: a folder, or `s3://[key:secret@]bucket[/prefix][?endpoint_url=&region=]`."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.core.files.storage import FileSystemStorage, Storage, storages

from crawlmgr.config import s3_urls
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
    if s3 := s3_urls.parse(url):
        return {"BACKEND": "crawlmgr.storage.s3.Bucket", "OPTIONS": _bucket_options(s3)}
    # Anything else that looks like a URL is a mistyped one, whose secret must not become a folder's name.
    is_file_url = url.lower().startswith("file:")
    if not is_file_url and ("://" in url or urlsplit(url).scheme):
        raise ImproperlyConfigured(f"{name} must be a folder or s3://bucket/prefix")
    folder = Path(unquote(urlsplit(url).path) if is_file_url else url).expanduser().absolute()
    return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"location": folder}}


def without_keys(url: str) -> str:
    """A URL that is safe to store, and means the same in any working folder."""
    return s3.public.geturl() if (s3 := s3_urls.parse(url)) else at(url).label


def with_keys(url: str, lender: str) -> str:
    """A bucket's URL that has no keys gets those of `lender`, if both are on one server."""
    own, other = s3_urls.parse(url), s3_urls.parse(lender)
    if own and other and not own.key and other.key and own.public.query == other.public.query:
        return replace(other, public=own.public).escaped()
    return url


def _bucket_options(url: s3_urls.S3Url) -> dict[str, Any]:
    from botocore.config import Config

    query = dict(parse_qsl(url.public.query))
    config = Config(connect_timeout=3, read_timeout=20, retries={"total_max_attempts": 2}, max_pool_connections=32)
    if query.get("endpoint_url"):  # Google Cloud Storage and others refuse the checksums that boto3 sends to AWS
        config = config.merge(
            Config(request_checksum_calculation="when_required", response_checksum_validation="when_required")
        )
    options = {
        "bucket_name": url.public.netloc,
        "location": unquote(url.public.path).strip("/"),
        "access_key": url.key,
        "secret_key": url.secret,
        "endpoint_url": query.get("endpoint_url"),
        "region_name": query.get("region"),
        "client_config": config,
    }
    return {key: value for key, value in options.items() if value}


def _of(storage: Storage, *, private: bool) -> Place:
    if isinstance(storage, FileSystemStorage):
        return Folder(storage, private=private)
    from crawlmgr.storage.s3 import S3

    return S3(storage)
