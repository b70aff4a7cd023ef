"""Decides which records are duplicates: by content hash, then by exact similarity to a few candidates each."""

import json
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from numpy.typing import NDArray

from crawlmgr.engine.dedupe.candidates import NOBODY, find_candidates, have_company
from crawlmgr.engine.dedupe.data import Datum, data_in, soft_data_differ
from crawlmgr.engine.dedupe.shingles import Shingles, count_among, jaccard, shingles, words
from crawlmgr.engine.dedupe.signatures import LAYOUT, MINHASH_BYTES, VERSION, data_part

ReadTexts = Callable[[set[int]], Iterable[tuple[int, str]]]

_SIGNATURE = np.dtype(LAYOUT)
_PROGRESS_SECONDS = 0.5
_SUSPECTS_AT_ONCE = 10_000
_OWN_SHINGLES = 4  # of a sentence of eight words
_HEADING = re.compile(r"^#+ .*", re.MULTILINE)
_VERSION = re.compile(r"\bv?\d+(?:\.[\dx]+)+|\bv\d+\b")


@dataclass(frozen=True)
class Duplicate:
    index: int
    survivor: int
    similarity: float
    exact: bool


@dataclass
class SoFar:
    """How far a search has come. With this and the same records, another process can go on from there."""

    data_parts: dict[int, bytes] = field(default_factory=dict)
    judged: int = 0  # suspects
    verdicts: dict[int, Duplicate] = field(default_factory=dict)
    # For a survivor, its duplicate with the most soft data. Later suspects must agree with that one, or a page that is
    # only the empty frame would swallow every page that fills it in.
    fullest: dict[int, int] = field(default_factory=dict)

    def pause(self) -> None:
        """Called whenever all of it holds together, so that a subclass can save it, and may raise."""


def find_duplicates(
    hashes: Sequence[str],
    signatures: Sequence[bytes],
    read_texts: ReadTexts,
    threshold: float = 0.8,
    progress: Callable[[], None] = lambda: None,
    so_far: SoFar | None = None,
    titles: Sequence[str] | None = None,
) -> list[Duplicate]:
    """The duplicates in order. Each names an earlier record that survives, and its similarity to that very record.

    `read_texts` is called once, and once more for each 10,000 suspects. It may yield the texts that it is asked for in
    any order. At a threshold of 1, only equal hashes count. Two records that each have a title and a paragraph of their
    own are no duplicates, whatever else they share.
    """
    originals = _first_with_same_hash(hashes)
    near: dict[int, Duplicate] = {}
    if threshold < 1:
        distinct = np.flatnonzero(originals == np.arange(len(originals)))
        near = _near_duplicates(
            distinct, signatures, read_texts, threshold, _throttled(progress), so_far or SoFar(), titles
        )
    duplicates = []
    for index, original in enumerate(map(int, originals)):
        if verdict := near.get(original):
            duplicates.append(Duplicate(index, verdict.survivor, verdict.similarity, exact=False))
        elif original != index:
            duplicates.append(Duplicate(index, original, 1.0, exact=True))
    return duplicates


def _first_with_same_hash(hashes: Sequence[str]) -> NDArray[np.intp]:
    first: dict[str, int] = {}
    return np.fromiter((first.setdefault(value, index) for index, value in enumerate(hashes)), np.intp, len(hashes))


def _near_duplicates(
    indexes: NDArray[np.intp],
    signatures: Sequence[bytes],
    read_texts: ReadTexts,
    threshold: float,
    progress: Callable[[], None],
    so_far: SoFar,
    titles: Sequence[str] | None,
) -> dict[int, Duplicate]:
    packed = _packed(signatures, indexes, read_texts, threshold, progress, so_far)
    shortlists = find_candidates(packed, threshold, progress)
    del packed
    suspects = np.flatnonzero((shortlists != NOBODY).any(axis=1))
    while len(group := suspects[so_far.judged :][:_SUSPECTS_AT_ONCE]):
        listed = shortlists[group]
        wanted = set(indexes[np.union1d(group, listed[listed != NOBODY])].tolist())
        wanted |= {so_far.verdicts[index].survivor for index in wanted if index in so_far.verdicts}
        wanted |= {so_far.fullest[index] for index in wanted if index in so_far.fullest}
        with tempfile.TemporaryFile() as file:
            spool = _Spool(file, len(signatures))
            for index, text in read_texts(wanted):
                spool.add(index, text)
                progress()
            judge = _Judge(spool, threshold, so_far, titles)
            for suspect, shortlist in zip(group, listed, strict=True):
                judge.judge(int(indexes[suspect]), indexes[shortlist[shortlist != NOBODY]].tolist())
                progress()
        so_far.judged += len(group)
        so_far.pause()
    return so_far.verdicts


def _packed(
    signatures: Sequence[bytes],
    indexes: NDArray[np.intp],
    read_texts: ReadTexts,
    threshold: float,
    progress: Callable[[], None],
    so_far: SoFar,
) -> NDArray[np.void]:
    """Those that are a MinHash alone get their data part here, where it can matter."""
    packed, size, is_short = bytearray(), _SIGNATURE.itemsize, np.zeros(len(indexes), bool)
    for place, index in enumerate(map(int, indexes)):
        if len(signature := signatures[index]) not in (size, MINHASH_BYTES):
            raise ValueError(f"record {index} has no signature of version {VERSION}")
        packed += signature.ljust(size, b"\0")
        is_short[place] = len(signature) < size
    array = np.frombuffer(packed, dtype=_SIGNATURE)
    wanted = set(indexes[is_short & have_company(array, threshold)].tolist()) if is_short.any() else set()
    for index, text in read_texts(unread) if (unread := wanted - so_far.data_parts.keys()) else ():
        so_far.data_parts[index] = data_part(text, {})
        progress()
        so_far.pause()
    for index, part in so_far.data_parts.items():
        start = int(indexes.searchsorted(index)) * size
        packed[start + MINHASH_BYTES : start + size] = part
    return array


class _Spool:
    """The shingles, soft data and texts of the candidates, kept on disk because they are as large as the texts."""

    def __init__(self, file: IO[bytes], records: int) -> None:
        self._file = file
        self._bounds = np.zeros((records, 4), dtype=np.int64)

    def add(self, index: int, text: str) -> None:
        start = self._file.tell()
        middle = start + self._file.write(shingles(text).tobytes())
        end = middle + self._file.write(json.dumps(data_in(text).soft).encode())
        self._bounds[index] = start, middle, end, end + self._file.write(text.encode(errors="replace"))

    def shingles(self, index: int) -> Shingles:
        return np.frombuffer(self._read(*self._bounds[index, :2].tolist()), dtype=np.uint64)

    def soft_data(self, index: int) -> list[Datum]:
        return [(place, value) for place, value in json.loads(self._read(*self._bounds[index, 1:3].tolist()))]

    def text(self, index: int) -> str:
        return self._read(*self._bounds[index, 2:].tolist()).decode()

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)


class _Judge:
    """Gives the verdicts, for suspects in order."""

    def __init__(self, spool: _Spool, threshold: float, so_far: SoFar, titles: Sequence[str] | None) -> None:
        self._titles = titles
        self.verdicts, self._fullest = so_far.verdicts, so_far.fullest
        self._spool = spool
        self._threshold = threshold

    def judge(self, index: int, candidates: Iterable[int]) -> None:
        ours = self._spool.shingles(index)
        # A candidate that is a duplicate itself cannot be named, but its survivor is a likely match too.
        for survivor in sorted(
            {self.verdicts[each].survivor if each in self.verdicts else each for each in candidates}
        ):
            similarity = jaccard(ours, self._spool.shingles(survivor))
            if (
                similarity >= self._threshold
                and not self._are_distinct(index, survivor)
                and self._joins(index, survivor)
            ):
                self.verdicts[index] = Duplicate(index, survivor, similarity, exact=False)
                return

    def _are_distinct(self, one: int, other: int) -> bool:
        spool = self._spool
        texts = spool.text(one), spool.text(other)
        has_one_title = not self._titles or _headline(self._titles[one]) == _headline(self._titles[other])
        if has_one_title and _first_heading(texts[0]) == _first_heading(texts[1]):
            return False
        return _has_own_paragraph(texts[0], spool.shingles(other)) and _has_own_paragraph(texts[1], spool.shingles(one))

    def _joins(self, index: int, survivor: int) -> bool:
        ours, theirs = self._spool.soft_data(index), self._spool.soft_data(self._fullest.get(survivor, survivor))
        if soft_data_differ(ours, theirs):
            return False
        if len(ours) > len(theirs):
            self._fullest[survivor] = index
        return True


def _first_heading(text: str) -> list[bytes]:
    return _headline(heading[0]) if (heading := _HEADING.search(text, 0, 1000)) else []


def _headline(title: str) -> list[bytes]:
    """Without version numbers, which many manuals put into every title."""
    return words(_VERSION.sub("", title))


def _has_own_paragraph(text: str, others: Shingles) -> bool:
    paragraphs = (shingles(line) for line in text.splitlines() if len(line) > 12 and not line.startswith("#"))
    return any(len(own) >= _OWN_SHINGLES and 2 * count_among(own, others) < len(own) for own in paragraphs)


def _throttled(progress: Callable[[], None]) -> Callable[[], None]:
    due = 0.0

    def report() -> None:
        nonlocal due
        if time.monotonic() >= due:
            progress()
            due = time.monotonic() + _PROGRESS_SECONDS

    return report
