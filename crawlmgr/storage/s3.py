"""A place in an S3 bucket. Import this late, as boto3 is slow to load."""

import base64
import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import IO, Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.exceptions import BotoCoreError, ClientError
from storages.backends.s3 import S3Storage

from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.storage import Listed, Place

# A single put ends at 5 GB, so a large file goes in parts. No threads, as the callers write several files at once.
TRANSFER = TransferConfig(multipart_threshold=64 * MEBIBYTE, use_threads=False)
_COPYING = TransferConfig(multipart_threshold=256 * MEBIBYTE, multipart_chunksize=256 * MEBIBYTE, use_threads=False)


class Bucket(S3Storage):  # type: ignore[misc]
    """django-storages makes a session for each thread, at 10 MB apiece. One client is safe to share."""

    _client: Any = None
    _client_lock = threading.Lock()

    @property
    def client(self) -> Any:
        with self._client_lock:
            if self._client is None:
                self._client = self.connection.meta.client
                if self.endpoint_url:
                    for upload in ("PutObject", "UploadPart"):
                        self._client.meta.events.register(f"before-call.s3.{upload}", _add_md5)
        return self._client


class S3(Place):
    """Uses the client, since django-storages' files download a whole object to seek, and it lists folder by folder."""

    _errors = (OSError, Boto3Error, BotoCoreError, ClientError, ValueError)

    def __init__(self, storage: Any) -> None:
        self._storage, self._prefix = storage, f"{storage.location}/".lstrip("/")
        endpoint = f"{storage.endpoint_url.rstrip('/')}/" if storage.endpoint_url else "s3://"
        self.label = f"{endpoint}{storage.bucket_name}/{self._prefix}".rstrip("/")

    def locate(self, name: str) -> tuple[str, dict[str, str]]:
        storage = self._storage
        options = {
            "aws_access_key_id": storage.access_key,
            "aws_secret_access_key": storage.secret_key,
            "aws_endpoint": storage.endpoint_url,
            "aws_region": storage.region_name or (storage.endpoint_url and "us-east-1"),
            "allow_http": "true",
            "client_max_retries": "2",
            "connect_timeout": "3s",
        }
        return f"s3://{storage.bucket_name}/{self._prefix}{name}", {key: one for key, one in options.items() if one}

    def write(self, name: str, content: IO[bytes]) -> None:
        with self._doing("write"):
            size = content.seek(0, os.SEEK_END)
            content.seek(0)
            if size < TRANSFER.multipart_threshold:  # `upload_fileobj` would close a file that it sends in one piece
                self._storage.client.put_object(Body=content, **self._address(name))
            else:
                self._storage.client.upload_fileobj(content, Config=TRANSFER, **self._address(name))

    def move(self, name: str, to: str) -> None:
        """The server makes the copy."""
        self.size(name)
        with self._doing("write"):
            self._storage.client.copy(self._address(name), Config=_COPYING, **self._address(to))
        self.delete(name)

    def read(self, name: str, start: int = 0, length: int | None = None) -> bytes:
        wanted = {"Range": f"bytes={start}-{start + length - 1 if length else ''}"} if start or length else {}
        with self._doing("read", name):
            return bytes(self._ask(self._storage.client.get_object, name, **wanted)["Body"].read()[:length])

    def download(self, name: str, file: IO[bytes]) -> None:
        with self._doing("read", name):
            shutil.copyfileobj(self._ask(self._storage.client.get_object, name)["Body"], file)

    def size(self, name: str) -> int:
        with self._doing("read", name):
            return int(self._ask(self._storage.client.head_object, name, missing="404")["ContentLength"])

    def list(self, folder: str = "") -> Iterator[Listed]:
        with self._doing("list"):
            for page in self._pages("list_objects_v2", folder):
                yield from self._files_of(page)

    def list_outside(self, *folders: str) -> Iterator[Listed]:
        with self._doing("list"):
            top = [*self._pages("list_objects_v2", "", Delimiter="/")]
        for page in top:
            yield from self._files_of(page)
            for item in page.get("CommonPrefixes", ()):
                if (folder := item["Prefix"].removeprefix(self._prefix).rstrip("/")) not in folders:
                    yield from self.list(folder)

    def delete(self, name: str) -> None:
        with self._doing("delete"):
            self._delete(**self._address(name))

    def erase_old_versions(self, folder: str, check: Callable[[], None]) -> str:
        """Delete markers stay: they hold nothing, and removing one before its version would bring the file back."""
        pages = iter(self._pages("list_object_versions", folder))
        try:
            while page := self._unless_refused(partial(next, pages, None)):
                for version in page.get("Versions", ()):
                    if not version["IsLatest"]:
                        address = {"Bucket": self._storage.bucket_name, "Key": version["Key"]}
                        self._unless_refused(partial(self._delete, **address, VersionId=version["VersionId"]))
                        check()
        except ClientError as error:
            if _status(error) != HTTPStatus.NOT_IMPLEMENTED:  # as it is by a store that has no versions
                return f"any old versions in {self.label}/{folder} remain: {error}"
        return ""

    def _delete(self, **address: str) -> None:
        """For a missing key AWS answers 204, and Google Cloud Storage 404. A missing bucket is a failure."""
        try:
            self._storage.client.delete_object(**address)
        except ClientError as error:
            if _status(error) != HTTPStatus.NOT_FOUND or error.response["Error"].get("Code") == "NoSuchBucket":
                raise

    def _unless_refused(self, request: Callable[[], Any]) -> Any:
        """A refusal, by a policy or an object lock, is raised as it is. An outage is reported as any other is."""
        with self._doing("delete"):
            try:
                return request()
            except ClientError as error:
                if _status(error) >= HTTPStatus.INTERNAL_SERVER_ERROR and _status(error) != HTTPStatus.NOT_IMPLEMENTED:
                    raise
                refusal = error
        raise refusal

    def warm_up(self) -> None:
        """The client takes half a second to make. If that fails, so will the first write, which reports it."""
        with suppress(Exception):
            _ = self._storage.client

    def _pages(self, listing: str, folder: str, **options: str) -> Any:
        below = {"Bucket": self._storage.bucket_name, "Prefix": self._prefix + (folder and f"{folder}/")}
        return self._storage.client.get_paginator(listing).paginate(**below, **options)

    def _files_of(self, page: Any) -> Iterator[Listed]:
        for item in page.get("Contents", ()):
            if not item["Key"].endswith("/"):  # consoles make these to stand for folders
                yield Listed(item["Key"].removeprefix(self._prefix), item["Size"], item["LastModified"])

    def _means_full(self, error: Exception) -> bool:
        """AWS has no quotas. These are the words of MinIO and Ceph."""
        return any(code in str(error) for code in ("StorageFull", "QuotaExceeded"))

    def _ask(self, request: Callable[..., Any], name: str, missing: str = "NoSuchKey", **options: str) -> Any:
        try:
            return request(**self._address(name), **options)
        except ClientError as error:
            if error.response["Error"]["Code"] == missing:
                raise FileNotFoundError(name) from None
            raise

    def _address(self, name: str) -> dict[str, str]:
        if ".." in name.split("/"):
            raise ValueError(f"{name} leads outside")
        return {"Bucket": self._storage.bucket_name, "Key": self._prefix + name}


def _add_md5(params: dict[str, Any], **kwargs: Any) -> None:
    """A bucket with object lock refuses an upload that has no checksum, and this is the one that all stores know."""
    body, digest = params["body"], hashlib.md5(usedforsecurity=False)
    start = body.tell()
    while block := body.read(MEBIBYTE):
        digest.update(block)
    body.seek(start)
    params["headers"]["Content-MD5"] = base64.b64encode(digest.digest()).decode()


def _status(error: ClientError) -> int:
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])
