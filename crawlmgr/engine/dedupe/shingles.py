"""What similarity is measured on: the set of a text's lower-cased word 5-grams."""

import re

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash  # type: ignore[import-untyped]

WORDS_PER_SHINGLE = 5

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters are written without spaces, so each is a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
# To `\w`, accents and the vowel signs of South Asian scripts are not part of a word.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_OTHER_SEPARATOR = re.compile(rf"[^\0-\x7f\w{_MARKS}]")
_NOT_ASCII = re.compile(r"[^\0-\x7f][^\0-\x7f]*")  # written so, the search skips quickly to its first character
_FOLD_ASCII = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)).lower())
_SEED = 1
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Shingles = NDArray[np.uint64]


def words(text: str) -> list[bytes]:
    """Blanking the separators and splitting is several times faster than searching for words."""
    if not text.isascii():
        is_rare = len(text.encode("ascii", "ignore")) > 0.95 * len(text)
        text = _NOT_ASCII.sub(lambda run: _separated(run[0]), text) if is_rare else _separated(text)
    return text.encode().translate(_FOLD_ASCII).split()


def _separated(text: str) -> str:
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", _OTHER_SEPARATOR.sub(" ", text.lower()))


def shingles(text: str) -> Shingles:
    """A hash of each 5-gram, sorted and without repeats. A text of fewer words is one shingle."""
    hashes = np.array(RMinHash.hash_token_sets([words(text)])[0], dtype=np.uint64)
    width = min(WORDS_PER_SHINGLE, len(hashes))
    if not width:
        return hashes
    # Combining the hashes of words is several times faster than joining the words and hashing that.
    grams = np.zeros(len(hashes) - width + 1, dtype=np.uint64)
    for offset in range(width):
        grams = mixed(grams, hashes[offset : offset + len(grams)])
    grams.sort()
    return grams.compress(np.append(True, grams[1:] != grams[:-1]))


def minhash(grams: Shingles, slots: int) -> bytes:
    """Sixteen bits of each slot are enough to tell a match from chance."""
    [digest] = RMinHash.digest_matrix_from_flat_token_hashes(grams, [0, len(grams)], slots, _SEED).to_rows()
    return np.array(digest, dtype=np.uint32).astype("<u2").tobytes()


def mixed(hashes: NDArray[np.uint64], values: NDArray[np.unsignedinteger]) -> NDArray[np.uint64]:
    """Each hash extended by one more value."""
    product = (hashes ^ values) * _ODD_MULTIPLIER
    return product ^ (product >> np.uint64(32))


def jaccard(one: Shingles, other: Shingles) -> float:
    if not (len(one) and len(other)):
        return 0.0
    merged = np.concatenate((one, other))
    merged.sort(kind="stable")  # which merges two sorted runs in linear time
    shared = int(np.count_nonzero(merged[1:] == merged[:-1]))
    return shared / (len(merged) - shared)


def count_among(some: Shingles, others: Shingles) -> int:
    """Quick when there are far more of the others."""
    return int(np.count_nonzero(others.take(others.searchsorted(some), mode="clip") == some)) if len(others) else 0
