"""The files of all backups in one place. Each is stored once, under its checksum, and each backup has an index."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from crawlmgr.storage import Place
from crawlmgr.storage.atomic import PARTIAL
from crawlmgr.system.backups import manifests, parts
from crawlmgr.system.backups.disk_map import DiskMap
from crawlmgr.system.backups.manifests import Manifest

Item = TypeVar("Item")
Result = TypeVar("Result")

FOLDER = "files"
INDEX = "files"
THREADS = 8  # a request to S3 is mostly waiting

_OURS = re.compile(rf"{FOLDER}/[0-9a-f]{{2}}/([0-9a-f]{{64}}|\.[0-9a-f]{{32}}{PARTIAL})")


class Stored(NamedTuple):
    name: str  # in the installation's storage
    size: int
    sha256: str

    @property
    def path(self) -> str:
        return f"{FOLDER}/{self.sha256[:2]}/{self.sha256}"


def index(place: Place, manifest: Manifest) -> Iterator[Stored]:
    with parts.fetch(place, manifests.part_path(manifest.name, INDEX), manifest.files.sha256) as file:
        for batch in parts.read(file):
            yield from map(Stored._make, batch)


@dataclass
class Filling:
    """Brings an installation's files into the pool."""

    storage: Place
    place: Place
    earlier: Manifest | None
    check: Callable[[], None]
    count: int = 0
    size: int = 0
    copied: int = 0
    missing: int = 0

    def fill(self, named: Iterable[str], *, afresh: bool) -> Iterator[Stored]:
        """All that is in storage, so that files of any model are included. `named` has those known to be needed."""
        sizes = ((file.name, file.size) for file in self._checked(self.place.list(FOLDER)))
        with DiskMap(sizes) as pooled, DiskMap() as known, DiskMap() as done:
            if self.earlier:
                with suppress(parts.Damaged):  # then everything is read again
                    known.update((file.name, file) for file in self._checked(index(self.place, self.earlier)))

            def kept(name: str) -> Stored | None:
                file = Stored._make(found) if (found := known.get(name)) else None
                return file if file and pooled.get(file.path) == file.size else None

            def keep(item: tuple[str, Stored | None]) -> tuple[Stored | None, bool]:
                return (item[1], False) if item[1] else self._copy(item[0], None if afresh else pooled)

            # Files never change. The size differs only for one that was still being written the last time.
            listed = (
                (name, file if not afresh and (file := kept(name)) and file.size == size else None)
                for name, size, _ in self._checked(self.storage.list())
                if not name.startswith("probes/") and not name.endswith(PARTIAL)
            )
            for file, copied in at_once(keep, listed):
                if file:
                    done.update([(file.name, True)])
                    self.copied += copied
                    yield self._counted(file)
            for name in self._checked(named):
                if not done.get(name):
                    if file := kept(name):  # storage has lost it, and the backup should not follow
                        yield self._counted(file)
                    else:
                        self.missing += 1

    def _copy(self, name: str, pooled: DiskMap | None) -> tuple[Stored | None, bool]:
        """The file, and whether it had to be sent. A backup that was cut off may have sent it already."""
        with parts.Scratch(self.check) as content:
            try:
                self.storage.download(name, content)
            except FileNotFoundError:
                return None, False
            file = Stored(name, content.tell(), parts.checksum(content))
            if pooled and pooled.get(file.path) == file.size:
                return file, False
            self.place.write(file.path, content)
        return file, True

    def _counted(self, file: Stored) -> Stored:
        self.count, self.size = self.count + 1, self.size + file.size
        return file

    def _checked(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            self.check()
            yield item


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


def sweep(place: Place, kept: Iterable[Manifest], check: Callable[[], None]) -> None:
    """Delete the files that none of these backups names."""
    with DiskMap() as wanted:
        for manifest in kept:
            check()
            wanted.update((file.path, True) for file in index(place, manifest))
        for path, _, _ in place.list(FOLDER):
            check()
            if _OURS.fullmatch(path) and not wanted.get(path):
                place.delete(path)


def at_once(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like an executor's `map`, which would take all the items into memory first."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(THREADS) as executor:
        try:
            for item in items:
                pending.append(executor.submit(work, item))
                if len(pending) > 8 * THREADS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            executor.shutdown(cancel_futures=True)
