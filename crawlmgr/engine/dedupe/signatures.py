"""The two small values, made at extraction, by which duplicates are later found without reading every text."""

import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

# Change it with anything that changes a signature: those of different versions cannot be compared.
VERSION = "1"

LONG_TEXT = 4000  # characters
SLOTS = 128
MINHASH_BYTES = 2 * SLOTS
TALLIES = 16
FULL_TALLY = 255
# The fields of a signature, as a numpy record.
LAYOUT = [
    ("minhash", "<u2", (SLOTS,)),
    ("hard", "<u8", ()),
    ("soft", "<u4", ()),
    ("counts", "u1", (TALLIES,)),
    ("checksums", "u1", (TALLIES,)),
]


def content_hash(text: str, fields: Mapping[str, Any]) -> str:
    """For a record without fields, the SHA-256 of its text."""
    return hashlib.sha256(_encoded(f"{text}\0{_canonical(fields)}" if fields else text)).hexdigest()


def signature(text: str, fields: Mapping[str, Any]) -> bytes:
    """That of a long text is its MinHash alone. Its data cost the most to read, and few long texts resemble another."""
    # Imported here so that a process that only hashes does not load numpy.
    from crawlmgr.engine.dedupe.shingles import minhash, shingles

    likeness = minhash(shingles(text), SLOTS)
    return likeness if len(text) > LONG_TEXT and not fields else likeness + data_part(text, fields)


def data_part(text: str, fields: Mapping[str, Any]) -> bytes:
    """What follows the MinHash."""
    from crawlmgr.engine.dedupe.data import data_in

    data = data_in(text)
    values = sorted([value for _, value in data.soft])
    return _digest([_canonical(fields), *data.hard], 8) + _digest(values, 4) + _tallies(values)


def _tallies(values: Iterable[str]) -> bytes:
    """The values spread over a few bins, with a count and a checksum of each.

    If one record's values are among another's, each of its bins has a lower count, or the same count and checksum. That
    rules out most pages of a shared frame before any text is read.
    """
    counts, checksums = [0] * TALLIES, [0] * TALLIES
    for value, times in Counter(values).items():
        rest, place = divmod(zlib.crc32(_encoded(value)), TALLIES)
        counts[place] += times
        checksums[place] += rest * times
    return bytes([min(count, FULL_TALLY) for count in counts] + [checksum % 256 for checksum in checksums])


def _digest(lines: Iterable[str], size: int) -> bytes:
    return hashlib.blake2b(_encoded("\n".join(lines)), digest_size=size).digest()


def _canonical(fields: Mapping[str, Any]) -> str:
    return json.dumps(dict(fields), sort_keys=True, separators=(",", ":"), default=str)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
