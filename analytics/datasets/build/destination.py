"""Where a dataset's files go. In a user's place they wait in a hidden folder until all are there."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, NamedTuple, cast

from django.conf import settings

from analytics.datasets.build.pieces import KEPT, Build
from analytics.models import Dataset
from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.storage import Full, Place, places
from sites import secrets
from stages import files
from stages.execution.jobs.contract import Elsewhere, JobFailed

MANIFEST, CARD = "manifest.json", "README.md"
PATIENCE = timedelta(hours=1)  # for a place that no worker can reach

_SHARD = re.compile(r"(data|dropped)/(\w+-\d{5,}\.(parquet|jsonl|jsonl\.gz)|\.\w+\.partial)")
_HIDDEN = ".crawlmgr-"
_MARKER = "building"  # by which a worker knows that it sees the same folder as the one who started the build


class Location(NamedTuple):
    """A dataset's files, in a place or below a folder of crawlmgr's storage."""

    sealed_url: str
    prefix: str = ""

    @property
    def place(self) -> Place:
        try:
            return places.for_dataset(secrets.reveal(self.sealed_url)) if self.sealed_url else files.store()
        except secrets.Unreadable as error:
            raise Refused(f"the URL of the dataset's place cannot be read: {error}") from None

    def download(self, path: str, file: IO[bytes]) -> None:
        self.place.download(self.prefix + path, file)

    def write(self, path: str, file: IO[bytes]) -> None:
        self.place.write(self.prefix + path, file)


def of(dataset: Dataset) -> Location:
    if not dataset.folder:  # an earlier version's, which noted its place only by a label
        return Location(dataset.destination)
    return Location(dataset.place) if dataset.place else Location("", f"{KEPT}/{dataset.folder}/files/")


def staging(build: Build) -> Location:
    hidden = f"{_HIDDEN}{build.dataset.marker}/{build.folder}/"
    return Location(build.dataset.place, hidden) if build.dataset.place else of(build.dataset)


def check(place: Place, *, overwrite: bool) -> None:
    """It is empty, or holds an export that may be replaced. Nothing else ever is."""
    if files.store().holds(place):
        raise Refused(f"{place.label} lies in crawlmgr's own storage; name another place")
    names = []
    for name, _, _ in place.list():
        if _is_ours(name):
            names.append(name)
        elif not name.startswith("."):
            raise Refused(f"{place.label} holds other files, such as {name}; name an empty place")
    if names and not any(map(_SHARD.fullmatch, names)):
        raise Refused(f"{place.label} holds other files, such as {names[0]}; name an empty place")
    if names and not overwrite:
        raise Refused(f"{place.label} holds an export already; --overwrite replaces it")


def mark(location: Location, marker: str) -> None:
    location.write(f"{_HIDDEN}{marker}/{_MARKER}", io.BytesIO(b"A dataset is being built here.\n"))


def prepare(build: Build) -> None:
    """The first step, unless a command has done it."""
    with reaching(build):
        next(of(build.dataset).place.list(), None)
    try:
        check(of(build.dataset).place, overwrite=build.arguments["overwrite"])
        mark(of(build.dataset), build.dataset.marker)
    except Refused as error:
        raise JobFailed(str(error)) from None


@contextmanager
def writing(build: Build) -> Iterator[Location]:
    with reaching(build):
        if build.dataset.place:
            try:
                (place := of(build.dataset).place).size(f"{_HIDDEN}{build.dataset.marker}/{_MARKER}")
            except FileNotFoundError:
                raise out_of_reach(build, f"{place.label} is not the place where the build began") from None
        yield staging(build)


@contextmanager
def reaching(build: Build) -> Iterator[None]:
    """An outage of a user's place is nobody's failure, and nor is a worker's lack of its keys."""
    try:
        yield
    except Full as error:
        raise JobFailed(str(error)) from None
    except Refused as error:
        raise waiting(build, str(error)) from None


def waiting(build: Build, why: str) -> Exception:
    return JobFailed(why) if database.now() > build.job.progressed_at + PATIENCE else Elsewhere(why)


def out_of_reach(build: Build, why: str) -> Exception:
    """In a fleet, a folder may be on another machine."""
    return waiting(build, why) if settings.CELERY_BROKER_URL else JobFailed(why)


def replace(build: Build, paths: list[str]) -> None:
    """The manifest goes first and comes last, so that a place which has one is whole. Safe to repeat."""
    place, prefix = of(build.dataset).place, staging(build).prefix
    if not build.slice.cursor.get("moved"):
        if not build.slice.cursor.get("begun"):
            place.delete(MANIFEST)
            build.slice.cursor["begun"] = True
            build.slice.save()
        for name in build.slice.checking([file.name for file in place.list()]):
            if _is_ours(name) and name not in (*paths, CARD, MANIFEST):
                place.delete(name)
        for path in build.slice.checking([*paths, CARD, MANIFEST]):
            try:
                place.move(prefix + path, path)
            except FileNotFoundError:
                place.size(path)  # an earlier slice has moved it
        build.slice.save(moved=True)


def clear(dataset: Dataset, *, all_builds: bool = False) -> None:
    """Removes what its build has hidden in the place. The one that is replacing it removes what all have."""
    place = of(dataset).place
    own = _HIDDEN if all_builds else f"{_HIDDEN}{dataset.marker}/"
    hidden = [file.name for file in place.list() if file.name.startswith(own)]
    for name in [*hidden, *{name.partition("/")[0] for name in hidden}, f"{_HIDDEN}{dataset.marker}"]:
        place.delete(name)


def checksum(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()


def _is_ours(name: str) -> bool:
    return bool(_SHARD.fullmatch(name)) or name in (MANIFEST, CARD)
