"""Whether two records are near duplicates, by their signatures alone. That is all that is left of a taken-down text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crawlmgr.engine.dedupe.signatures import LAYOUT, MINHASH_BYTES, SLOTS, data_part

THRESHOLD = 0.8

# Texts at the threshold agree in 90% of their sketches' bits, and unrelated ones in half. This is 4 deviations below.
_LEAST_BITS = 101


def whole(signature: bytes, text: str) -> bytes:
    """With the data part, which the stored signature of a long text lacks."""
    return signature if len(signature) > MINHASH_BYTES else signature + data_part(text, {})


def similarities(signature: bytes, others: Sequence[bytes]) -> NDArray[np.float64]:
    """Estimates of the share of word 5-grams that the text has in common with each of the others."""
    minhashes = np.frombuffer(b"".join(one[:MINHASH_BYTES] for one in (signature, *others)), "<u2").reshape(-1, SLOTS)
    return np.asarray((minhashes[1:] == minhashes[0]).mean(axis=1))


def near_duplicate(signature: bytes, text: str, wholes: Sequence[bytes]) -> int | None:
    """Which of some whole signatures is of a like text whose data do not conflict with this one's."""
    for index in np.flatnonzero(similarities(signature, wholes) >= THRESHOLD).tolist():
        ours, theirs = np.frombuffer(whole(signature, text) + wholes[index], np.dtype(LAYOUT))
        if ours["hard"] == theirs["hard"] and (_includes(ours, theirs) or _includes(theirs, ours)):
            return int(index)
    return None


def sketch(signature: bytes) -> bytes:
    """One bit of each slot: 16 bytes, by which a manifest shows which few records may resemble a text."""
    return np.packbits(np.frombuffer(signature[:MINHASH_BYTES:2], np.uint8) & 1).tobytes()


def may_resemble(sketches: Sequence[bytes], targets: Sequence[bytes]) -> list[int]:
    """The positions of the sketches that are close to any target's."""
    ours, theirs = (
        np.unpackbits(np.frombuffer(b"".join(each), np.uint8)).reshape(-1, SLOTS).astype(np.float32) * 2 - 1
        for each in (sketches, targets)
    )
    return [*np.flatnonzero((ours @ theirs.T >= 2 * _LEAST_BITS - SLOTS).any(axis=1)).tolist()]


def _includes(one: np.void, other: np.void) -> bool:
    """By the tallies of their soft data."""
    same = (one["counts"] == other["counts"]) & (one["checksums"] == other["checksums"])
    return bool(((one["counts"] > other["counts"]) | same).all())
