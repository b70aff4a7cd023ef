"""django-storages' S3 back end, fitted to hundreds of threads."""

import threading
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from botocore.exceptions import ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage
from storages.utils import clean_name


class Bucket(S3Storage):  # type: ignore[misc]
    """The parent makes a session for each thread, at 10 MB apiece. One client is safe to share."""

    _client: Any = None
    _client_lock = threading.Lock()

    @property
    def client(self) -> Any:
        with self._client_lock:
            if self._client is None:
                self._client = self.connection.meta.client
        return self._client

    def read(self, name: str, start: int = 0, length: int | None = None) -> bytes:
        """The parent's files download the whole object before they seek."""
        wanted = {} if length is None else {"Range": f"bytes={start}-{start + length - 1}"}
        try:
            return bytes(self.client.get_object(**self._address(name), **wanted)["Body"].read())
        except ClientError as error:
            if error.response["Error"]["Code"] == "NoSuchKey":
                raise FileNotFoundError(name) from None
            raise

    def _save(self, name: str, content: "File[bytes]") -> str:
        content.seek(0)
        # A `File` without a name is false, and botocore would send it as empty.
        self.client.put_object(**self._address(name), Body=content.file)
        return name

    def delete(self, name: str) -> None:
        self.client.delete_object(**self._address(name))

    def walk(self, folder: str) -> Iterator[tuple[str, datetime]]:
        """One listing for a whole tree, where the parent needs one for each folder."""
        prefix = self._address(folder)["Key"].rstrip("/") + "/"
        for page in self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket_name, Prefix=prefix):
            for item in page.get("Contents", []):
                yield f"{folder}/{item['Key'].removeprefix(prefix)}", item["LastModified"]

    def _address(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(clean_name(name))}
