"""JSON Lines."""

import json
from collections.abc import Iterable
from typing import IO, cast

import orjson
from isal import igzip

from crawlmgr.engine.records import Record

LONG_BYTES = 1 << 20
TOO_LONG = "TODO"

# JSON allows these raw, but readers that split on every kind of line break would cut a record in two.
_LINE_BREAKS = {chr(code).encode(): b"\\u%04x" % code for code in (0x85, 0x2028, 0x2029)}


def write(records: Iterable[Record], file: IO[bytes], kind: type[Record] = Record) -> None:
    for record in records:
        try:
            line = orjson.dumps(vars(record))
        except orjson.JSONEncodeError:  # a field's integer has over 64 bits, or its value is nested very deeply
            line = json.dumps(vars(record), ensure_ascii=False, separators=(",", ":")).encode()
        for character, escape in _LINE_BREAKS.items():
            line = line.replace(character, escape)
        file.write(line + b"\n")


def write_gzip(records: Iterable[Record], file: IO[bytes], kind: type[Record] = Record) -> None:
    with igzip.IGzipFile(filename="", fileobj=file, mode="wb", compresslevel=3, mtime=0) as packed:
        write(records, cast(IO[bytes], packed))
