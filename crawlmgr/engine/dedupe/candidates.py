"""Finds, from signatures alone, the few earlier records that each record may be a near-copy of."""

import math
from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from crawlmgr.engine.dedupe.shingles import mixed
from crawlmgr.engine.dedupe.signatures import FULL_TALLY, SLOTS

NOBODY = -1
CANDIDATES_PER_RECORD = 8

# A record meets the first few of its bucket and the few just before it. In a bucket of ordinary size that is everyone;
# in the huge ones that a shared frame makes, it keeps the time linear.
_REACH = 4
_CROWD = 2 * _REACH + 1
_BATCH = 16_384
_RECALL_AT_THRESHOLD = 0.99

Indexes = NDArray[np.intp]
Keys = NDArray[np.uint64]


def find_candidates(signatures: NDArray[np.void], threshold: float, progress: Callable[[], None]) -> NDArray[np.int32]:
    """A row for each signature, with the positions of its likeliest earlier matches, filled up with NOBODY."""
    shortlists = _Shortlists(signatures, threshold)
    everyone = np.arange(len(signatures))
    for keys in band_keys(signatures, threshold, signatures["hard"]):
        crowded = shortlists.meet(everyone, keys)
        # In a crowd, the records with the same soft data get a bucket of their own, so that they still meet.
        shortlists.meet(crowded, mixed(keys[crowded], signatures["soft"][crowded]))
        progress()
    return shortlists.candidates


def have_company(signatures: NDArray[np.void], threshold: float) -> NDArray[np.bool_]:
    """Which signatures share a band with another. The rest are nobody's candidates, whatever their data."""
    found = np.zeros(len(signatures), bool)
    for keys in band_keys(signatures, threshold, np.zeros(len(signatures), np.uint64)):
        _, buckets, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        found |= sizes[buckets] > 1
    return found


def band_keys(signatures: NDArray[np.void], threshold: float, seeds: Keys) -> Iterator[Keys]:
    rows = rows_per_band(threshold)
    for start in range(0, SLOTS - rows + 1, rows):
        yield reduce(mixed, signatures["minhash"][:, start : start + rows].T, seeds)


def rows_per_band(threshold: float) -> int:
    """The longest bands, and so the fewest false candidates, with which a pair at the threshold still shares one."""
    fitting = (rows for rows in range(1, 17) if 1 - (1 - threshold**rows) ** (SLOTS // rows) >= _RECALL_AT_THRESHOLD)
    return max(fitting, default=1)


class _Shortlists:
    def __init__(self, signatures: NDArray[np.void], threshold: float) -> None:
        self._signatures = signatures
        self.candidates = np.full((len(signatures), CANDIDATES_PER_RECORD), NOBODY, dtype=np.int32)
        self._scores = np.zeros(self.candidates.shape, dtype=np.uint8)
        # Three standard deviations below what a pair at the threshold is expected to score.
        self._least_score = SLOTS * threshold - 3 * math.sqrt(SLOTS * threshold * (1 - threshold)) - 1

    def meet(self, records: Indexes, keys: Keys) -> Indexes:
        """Compares the records that share a key, and returns those in buckets too large to compare in full."""
        if not len(records):
            return records
        order = np.argsort(keys, kind="stable")
        records, keys = records[order], keys[order]
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        sizes = np.diff(starts, append=len(keys))
        for later, earlier in _pairs(np.repeat(starts, sizes)):
            for at in range(0, len(later), _BATCH):
                self._offer(records[later[at : at + _BATCH]], records[earlier[at : at + _BATCH]])
        return np.sort(records[np.repeat(sizes > _CROWD, sizes)])

    def _offer(self, later: Indexes, earlier: Indexes) -> None:
        """Each earlier record takes the worst place on the later one's list, if it is better. No later one repeats."""
        wanted = (self.candidates[later] != earlier[:, None]).all(axis=1)
        wanted &= self._may_include(later, earlier) | self._may_include(earlier, later)
        later, earlier = later[wanted], earlier[wanted]
        minhash = self._signatures["minhash"]
        scores = (minhash[later] == minhash[earlier]).sum(axis=1)
        worst = self._scores[later].argmin(axis=1)
        better = (scores >= self._least_score) & (scores > self._scores[later, worst])
        self.candidates[later[better], worst[better]] = earlier[better]
        self._scores[later[better], worst[better]] = scores[better]

    def _may_include(self, whole: Indexes, part: Indexes) -> NDArray[np.bool_]:
        """Whether, by the tallies, all the soft data of each `part` may be among those of its `whole`."""
        counts, checksums = self._signatures["counts"], self._signatures["checksums"]
        most, fewest = counts[whole], counts[part]
        same = (most == fewest) & (checksums[whole] == checksums[part])
        return np.asarray(((most > fewest) | same | (most == FULL_TALLY)).all(axis=1))


def _pairs(bucket_starts: Indexes) -> Iterator[tuple[Indexes, Indexes]]:
    """Rounds of later and earlier positions in the same bucket, given where each position's bucket starts."""
    ranks = np.arange(len(bucket_starts)) - bucket_starts
    for step in range(_REACH):
        later = np.flatnonzero(ranks > step)
        yield later, bucket_starts[later] + step
        later = np.flatnonzero(ranks > step + _REACH)
        yield later, later - step - 1
