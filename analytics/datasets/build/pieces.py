"""What the steps of a build share: its plan, its working files, and the pieces into which it cuts the corpus.

A *piece* is a few thousand records of one site, in the order of their addresses. Judging stores it as *parts*, which
are files of a bounded size. From then on a record is known by its *number*, which counts through all the pieces.
"""

import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from cachetools import LRUCache

from analytics.datasets.recipe import Recipe
from analytics.models import CachedWork, Dataset
from crawlmgr.errors import Refused
from stages import files
from stages.execution.jobs import contract
from stages.execution.jobs.contract import Elsewhere, JobSlice
from stages.files import tables
from stages.models import Job

WORK, KEPT = "builds", "datasets"  # folders in storage: for what can be made again, and for what a dataset keeps
PIECE_RECORDS = 5000

JUDGING, LINKING, GROUPING, COMPARING = "Judging the records", "Finding likenesses", "Grouping them", "Comparing them"
READING, JOINING, SETTLING = "Reading the earlier dataset", "Joining the verdicts", "Settling each record's fate"

_judged: LRUCache[str, list["Piece"]] = LRUCache(4)


class Stored(NamedTuple):
    name: str
    size: int

    def read(self, columns: Sequence[str], groups: Sequence[int] | None = None) -> tables.Table:
        from stages.files.ranged import Ranged

        return Ranged(self.name, self.size).read(columns, groups)


class Source(NamedTuple):
    """A site as it was when the attempt began."""

    id: int
    slug: str
    snapshot: int
    manifest: str  # which a purge replaces
    records: int
    takedowns: int
    priority: int
    prefer: list[str]


class Part(NamedTuple):
    file: Stored
    first: int  # the number of its first record
    records: int
    skipped: list[int]  # rows of an earlier build's file whose records have gone since

    def read(self, columns: Sequence[str]) -> tables.Table:
        import numpy as np

        table = self.file.read(columns)
        return table.take(np.delete(np.arange(len(table)), self.skipped)) if self.skipped else table


@dataclass
class Piece:
    slug: str
    first: int
    files: list[list[Any]]  # of its parts: each one's name, size, records and skipped rows
    fates: list[Any] = field(default_factory=list)  # the name and size of the file that settling wrote
    rules: dict[str, int] = field(default_factory=dict)  # how many records each has dropped or marked
    splits: dict[str, int] = field(default_factory=dict)  # how many each has got
    chunks: dict[str, int] = field(default_factory=dict)  # by rule, the chunks that kept records have lost

    @property
    def end(self) -> int:
        return self.first + sum(int(records) for _, _, records, _ in self.files)

    @property
    def parts(self) -> Iterator[Part]:
        first = self.first
        for name, size, records, skipped in self.files:
            yield Part(Stored(name, size), first, records, skipped)
            first += records


class Build:
    """One slice's view of the job."""

    def __init__(self, slice: JobSlice) -> None:
        self.slice, self.job = slice, slice.job
        self.arguments: dict[str, Any] = slice.job.arguments
        self.folder: str = self.arguments["attempt"]

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset.objects.defer("manifest", "pieces").get(pk=self.job.key)

    @cached_property
    def recipe(self) -> Recipe:
        try:
            return Recipe.from_settings(self.arguments["settings"])
        except Refused as error:  # it was made where the build was started, so a tokenizer or a model is missing here
            raise Elsewhere(str(error)) from None

    @cached_property
    def sources(self) -> dict[str, Source]:
        return sources_of(self.job)

    @property
    def pieces(self) -> list[Piece]:
        """Once judging is over. Each unit needs them, so a process keeps them."""
        if self.folder not in _judged:
            _judged[self.folder] = judged(self.job)
        return _judged[self.folder]

    def parts(self) -> Iterator[tuple[Piece, Part]]:
        return self.slice.checking((piece, part) for piece in self.pieces for part in piece.parts)

    def results(self, step: str) -> list[Stored]:
        """The files that the units of an earlier step have left."""
        return [Stored(*file) for cursor in contract.cursors(self.job, step) for file in cursor.get("files", ())]

    def store(self, groups: Iterable[tables.Table], schema: Any, top: str = WORK) -> Stored:
        name = f"{top}/{self.folder}/{uuid.uuid4().hex[:16]}.parquet"
        with tempfile.TemporaryFile() as file:
            tables.write(groups, schema, file)
            size = file.tell()
            files.store().write(name, file)
        return Stored(name, size)

    def keep(self, file: Stored, key: str, **about: int) -> None:
        """Offers a file to later builds. Call this in the slice's transaction."""
        CachedWork.objects.create(owner=self.arguments["owner"], folder=self.folder, key=key, **file._asdict(), **about)


def sources_of(job: Job) -> dict[str, Source]:
    return {source.slug: source for source in (Source(*values) for values in job.arguments["sources"])}


def piece_size(job: Job) -> int:
    """Smaller in a small corpus, so that it keeps several workers busy too."""
    return next(size for size in (PIECE_RECORDS, 1000, 200) if size == 200 or job.arguments["records"] >= 16 * size)


def piece_names(job: Job) -> list[str]:
    size = piece_size(job)
    return [f"{one.slug} {start}" for one in sources_of(job).values() for start in range(0, one.records or 1, size)]


def judged(job: Job) -> list[Piece]:
    pieces: list[Piece] = []
    for cursor in contract.cursors(job, JUDGING):
        if parts := cursor.get("parts"):
            pieces.append(Piece(cursor["slug"], pieces[-1].end if pieces else 0, parts))
    return pieces
