"""JSON Lines."""

import json
from collections.abc import Iterable
from typing import IO, cast

import orjson
from isal import igzip

from crawlmgr.engine.records import Record

LONG_BYTES = 1_000_000
TOO_LONG = (
    "A record is longer than 1 MB. With pyarrow 27, `datasets` cannot load that from JSON Lines "
    "(ArrowInvalid: CAPACITY). Parquet loads, and so do chunks; or install `pyarrow<27`."
)

# JSON allows these raw, but readers that split on every kind of line break would cut a record in two.
_LINE_BREAKS = {chr(code).encode(): b"\\u%04x" % code for code in (0x85, 0x2028, 0x2029)}


def write(records: Iterable[Record], file: IO[bytes], kind: type[Record] = Record) -> str:
    longest = 0
    for record in records:
        try:
            line = orjson.dumps(vars(record))
        except orjson.JSONEncodeError:  # a field's integer has over 64 bits, or its value is nested very deeply
            line = json.dumps(vars(record), ensure_ascii=False, separators=(",", ":")).encode()
        for character, escape in _LINE_BREAKS.items():
            line = line.replace(character, escape)
        file.write(line + b"\n")
        longest = max(longest, len(line))
    return TOO_LONG if longest >= LONG_BYTES else ""


def write_gzip(records: Iterable[Record], file: IO[bytes], kind: type[Record] = Record) -> str:
    with igzip.IGzipFile(filename="", fileobj=file, mode="wb", compresslevel=3, mtime=0) as packed:
        return write(records, cast(IO[bytes], packed))
