"""Decides which records are duplicates: by content hash, then by exact similarity to a few candidates each."""

import json
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

from crawlmgr.engine.dedupe.candidates import NOBODY, find_candidates, have_company
from crawlmgr.engine.dedupe.data import Datum, data_in, soft_data_differ
from crawlmgr.engine.dedupe.shingles import Shingles, jaccard, shingles
from crawlmgr.engine.dedupe.signatures import LAYOUT, MINHASH_BYTES, VERSION, data_part

ReadTexts = Callable[[set[int]], Iterable[tuple[int, str]]]

_SIGNATURE = np.dtype(LAYOUT)
_PROGRESS_SECONDS = 0.5


@dataclass(frozen=True)
class Duplicate:
    index: int
    survivor: int
    similarity: float
    exact: bool


def find_duplicates(
    hashes: Sequence[str],
    signatures: Sequence[bytes],
    read_texts: ReadTexts,
    threshold: float = 0.8,
    progress: Callable[[], None] = lambda: None,
) -> list[Duplicate]:
    """The duplicates in order. Each names an earlier record that survives, and its similarity to that very record.

    `read_texts` is called at most twice, and may yield the texts that it is asked for in any order. At a threshold of
    1, only equal hashes count.
    """
    originals = _first_with_same_hash(hashes)
    near: dict[int, Duplicate] = {}
    if threshold < 1:
        distinct = np.flatnonzero(originals == np.arange(len(originals)))
        near = _near_duplicates(distinct, signatures, read_texts, threshold, _throttled(progress))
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
) -> dict[int, Duplicate]:
    shortlists = find_candidates(_packed(signatures, indexes, read_texts, threshold, progress), threshold, progress)
    suspects = np.flatnonzero((shortlists != NOBODY).any(axis=1))
    if not len(suspects):
        return {}
    wanted = indexes[np.union1d(suspects, shortlists[shortlists != NOBODY])]
    with tempfile.TemporaryFile() as file:
        spool = _Spool(file, len(signatures))
        for index, text in read_texts(set(wanted.tolist())):
            spool.add(index, text)
            progress()
        judge = _Judge(spool, threshold)
        for suspect in suspects:
            shortlist = shortlists[suspect]
            judge.judge(int(indexes[suspect]), indexes[shortlist[shortlist != NOBODY]].tolist())
            progress()
    return judge.verdicts


def _packed(
    signatures: Sequence[bytes],
    indexes: NDArray[np.intp],
    read_texts: ReadTexts,
    threshold: float,
    progress: Callable[[], None],
) -> NDArray[np.void]:
    """Those that are a MinHash alone get their data part here, where it can matter."""
    packed, size, is_short = bytearray(), _SIGNATURE.itemsize, np.zeros(len(indexes), bool)
    for place, index in enumerate(map(int, indexes)):
        if len(signature := signatures[index]) not in (size, MINHASH_BYTES):
            raise ValueError(f"record {index} has no signature of version {VERSION}")
        packed += signature.ljust(size, b"\0")
        is_short[place] = len(signature) < size
    array = np.frombuffer(packed, dtype=_SIGNATURE)
    if is_short.any() and (wanted := set(indexes[is_short & have_company(array, threshold)].tolist())):
        for index, text in read_texts(wanted):
            start = int(indexes.searchsorted(index)) * size
            packed[start + MINHASH_BYTES : start + size] = data_part(text, {})
            progress()
    return array


class _Spool:
    """The shingles and soft data of the candidates, kept on disk because they are as large as the texts."""

    def __init__(self, file: IO[bytes], records: int) -> None:
        self._file = file
        self._bounds = np.zeros((records, 3), dtype=np.int64)

    def add(self, index: int, text: str) -> None:
        start = self._file.tell()
        middle = start + self._file.write(shingles(text).tobytes())
        end = middle + self._file.write(json.dumps(data_in(text).soft).encode())
        self._bounds[index] = start, middle, end

    def shingles(self, index: int) -> Shingles:
        return np.frombuffer(self._read(*self._bounds[index, :2].tolist()), dtype=np.uint64)

    def soft_data(self, index: int) -> list[Datum]:
        return [(place, value) for place, value in json.loads(self._read(*self._bounds[index, 1:].tolist()))]

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)


class _Judge:
    """Gives the verdicts, for suspects in order."""

    def __init__(self, spool: _Spool, threshold: float) -> None:
        self.verdicts: dict[int, Duplicate] = {}
        self._spool = spool
        self._threshold = threshold
        # For a survivor, its duplicate with the most soft data. Later suspects must agree with that one, or a page that
        # is only the empty frame would swallow every page that fills it in.
        self._fullest: dict[int, int] = {}

    def judge(self, index: int, candidates: Iterable[int]) -> None:
        ours = self._spool.shingles(index)
        # A candidate that is a duplicate itself cannot be named, but its survivor is a likely match too.
        for survivor in sorted(
            {self.verdicts[each].survivor if each in self.verdicts else each for each in candidates}
        ):
            similarity = jaccard(ours, self._spool.shingles(survivor))
            if similarity >= self._threshold and self._joins(index, survivor):
                self.verdicts[index] = Duplicate(index, survivor, similarity, exact=False)
                return

    def _joins(self, index: int, survivor: int) -> bool:
        ours, theirs = self._spool.soft_data(index), self._spool.soft_data(self._fullest.get(survivor, survivor))
        if soft_data_differ(ours, theirs):
            return False
        if len(ours) > len(theirs):
            self._fullest[survivor] = index
        return True


def _throttled(progress: Callable[[], None]) -> Callable[[], None]:
    due = 0.0

    def report() -> None:
        nonlocal due
        if time.monotonic() >= due:
            progress()
            due = time.monotonic() + _PROGRESS_SECONDS

    return report
