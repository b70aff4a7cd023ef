"""Giving out a dataset's files, one by one or as a ZIP file."""

import json
import zipfile
from collections.abc import Iterator
from typing import Any

from analytics.datasets.build import destination, starting
from analytics.datasets.build.destination import CARD, MANIFEST
from analytics.datasets.operations import WITHDRAWN, is_withdrawn
from analytics.models import Dataset
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.errors import Refused

READ_BYTES = 8 * MEBIBYTE


def named(dataset: Dataset, path: str = "") -> tuple[str, Iterator[bytes], int | None]:
    """One file or all, with a name to save it under, and its size if that is known."""
    if not path:
        return *zipped(dataset), None
    if path not in (sizes := files_of(dataset)):
        raise Refused(f"{dataset} has no file {path!r}; its manifest.json lists them")
    return path.rpartition("/")[2], content(dataset, path, sizes[path]), sizes[path]


def files_of(dataset: Dataset) -> dict[str, int]:
    """Their paths and sizes."""
    if is_withdrawn(dataset):
        raise Refused(WITHDRAWN)
    if dataset.status != Dataset.Status.READY or not dataset.manifest:
        why = (
            "is not ready" if dataset.folder else "was written by an earlier version, and can only be read where it is"
        )
        raise Refused(f"{dataset} {why}")
    location, manifest = destination.of(dataset), json.loads(dataset.manifest)
    try:
        if starting.manifest_at(location) != manifest:
            raise Refused(f"{dataset} holds another dataset now")
        sizes = {name: location.place.size(location.prefix + name) for name in (CARD, MANIFEST)}
    except (FileNotFoundError, ValueError):
        raise Refused(f"the files of {dataset} are not there, or are on another machine") from None
    return sizes | {file["path"]: file["bytes"] for file in (*manifest["shards"], *manifest["dropped_files"])}


def content(dataset: Dataset, path: str, size: int) -> Iterator[bytes]:
    location = destination.of(dataset)
    place = location.place
    return (place.read(location.prefix + path, at, min(READ_BYTES, size - at)) for at in range(0, size, READ_BYTES))


def zipped(dataset: Dataset) -> tuple[str, Iterator[bytes]]:
    """A file's name, and its content, which is made as it is read. The shards are packed already."""
    name, sizes = dataset.recipe.name if dataset.recipe else f"dataset-{dataset.pk}", files_of(dataset)

    def pieces() -> Iterator[bytes]:
        sink: Any = _Sink()
        with zipfile.ZipFile(sink, "w") as archive:
            for path, size in sizes.items():
                member = zipfile.ZipInfo(f"{name}/{path}", dataset.created_at.timetuple()[:6])
                member.file_size, member.external_attr = size, 0o100644 << 16
                with archive.open(member, "w") as file:
                    for piece in content(dataset, path, size):
                        file.write(piece)
                        yield sink.take()
        yield sink.take()

    return f"{name}.zip", pieces()


class _Sink:
    """A file that cannot seek, and gives up what was written."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._pieces.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def take(self) -> bytes:
        taken, self._pieces = self._pieces, []
        return b"".join(taken)
