"""The files of all backups in one place. Each is stored once, under its checksum, and each backup has an index."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, TypeVar

from crawlmgr.db import database
from crawlmgr.storage import Listed, Place
from crawlmgr.storage.atomic import PARTIAL
from crawlmgr.system.backups import manifests, parts
from crawlmgr.system.backups.disk_map import DiskMap
from crawlmgr.system.backups.manifests import Manifest, Part

Item = TypeVar("Item")
Result = TypeVar("Result")

FOLDER = "files"
INDEX = manifests.INDEX
WHOLE = "all"
ONE_SHARE_FILES = 100_000
THREADS = 8  # a request to S3 is mostly waiting

_DIGITS = "0123456789abcdef"
_OURS = re.compile(rf"{FOLDER}/[0-9a-f]{{2}}/([0-9a-f]{{64}}|\.[0-9a-f]{{32}}{PARTIAL})")


class Stored(NamedTuple):
    name: str  # in the installation's storage
    size: int
    sha256: str

    @property
    def path(self) -> str:
        return f"{FOLDER}/{self.sha256[:2]}/{self.sha256}"


def index(place: Place, manifest: Manifest, unit: str | None = None) -> Iterator[Stored]:
    """With a unit's name, parts that are known to be of other units are passed over."""
    lost = set(manifest.lost)
    chosen = (part for part in manifest.file_parts if unit is None or part.unit in ("", unit))
    return (file for file in listed_in(place, manifest.name, chosen) if file.name not in lost)


def listed_in(place: Place, backup: str, chosen: Iterable[Part]) -> Iterator[Stored]:
    for fetched in at_once(
        lambda part: parts.fetch(place, manifests.part_path(backup, part.name), part.sha256), chosen
    ):
        with fetched as file:
            for batch in parts.read(file):
                yield from map(Stored._make, batch)


def copy(storage: Place, place: Place, name: str, check: Callable[[], None], *, afresh: bool) -> tuple[Stored, bool]:
    """The file, and whether it had to be sent. A backup that was cut off may have sent it already."""
    with parts.Scratch(check) as content:
        storage.download(name, content)
        file = Stored(name, content.tell(), parts.checksum(content))
        with suppress(FileNotFoundError):
            if not afresh and place.size(file.path) == file.size:
                return file, False
        place.write(file.path, content)
    return file, True


def shares(files: int) -> list[str]:
    """Into what the work on a whole pool is divided: the first digits of checksums."""
    return [*_DIGITS] if files > ONE_SHARE_FILES else [WHOLE]


def is_in_share(file: Stored, share: str) -> bool:
    return share in (WHOLE, file.sha256[0])


def contents(place: Place, share: str) -> Iterator[Listed]:
    for folder in [FOLDER] if share == WHOLE else [f"{FOLDER}/{share}{digit}" for digit in _DIGITS]:
        yield from (file for file in place.list(folder) if _OURS.fullmatch(file.name))


def restore(place: Place, manifest: Manifest, storage: Place) -> None:
    """A sound file that is there already, as after an interruption, is left alone."""

    def bring(file: Stored) -> None:
        with suppress(parts.Damaged), parts.fetch(storage, file.name, file.sha256):
            return
        with parts.fetch(place, file.path, file.sha256) as content:
            storage.write(file.name, content)

    deque(at_once(bring, index(place, manifest)), maxlen=0)


def verify(place: Place, manifest: Manifest) -> None:
    deque(at_once(lambda file: parts.fetch(place, file.path, file.sha256).close(), index(place, manifest)), maxlen=0)


def sweep(place: Place, kept: Iterable[Manifest], check: Callable[[], None], share: str = WHOLE) -> None:
    """Delete the files that none of these backups names."""
    for path in unneeded(place, kept, check, share):
        place.delete(path)


def unneeded(place: Place, kept: Iterable[Manifest], check: Callable[[], None], share: str) -> Iterator[str]:
    with DiskMap() as wanted:
        for manifest in kept:
            for files in database.chunks(index(place, manifest), 10_000):
                check()
                wanted.update((file.path, True) for file in files if is_in_share(file, share))
        for path, _, _ in contents(place, share):
            check()
            if not wanted.get(path):
                yield path


def at_once(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like an executor's `map`, which would take all the items into memory first."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(THREADS) as executor:
        try:
            for item in items:
                pending.append(executor.submit(work, item))
                if len(pending) > 2 * THREADS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            executor.shutdown(cancel_futures=True)
