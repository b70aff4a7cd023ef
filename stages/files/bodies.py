"""Reading stored pages back."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from stages import files

GAP_BYTES = 1024 * 1024  # reading across a smaller gap is cheaper than another request to S3

_PIECE = 64 * 1024


class Location(NamedTuple):
    file: str
    offset: int
    length: int


def read(locations: Iterable[Location]) -> Iterator[tuple[Location, bytes]]:
    """The WARC records at these places, in the order of storage. Those whose file is gone are left out."""
    for name, in_file in groupby(sorted(set(locations)), key=lambda location: location.file):
        for span in _spans(in_file):
            start = span[0].offset
            try:
                data = files.store().read(name, start, span[-1].offset + span[-1].length - start)
            except FileNotFoundError:
                break
            for location in span:
                yield location, data[location.offset - start : location.offset - start + location.length]


def members(name: str) -> Iterator[tuple[int, bytes]]:
    """Every WARC record of a file, with its offset. The first describes the file, and each of the others is a page."""
    data, start = files.store().read(name), 0
    while start < len(data):
        unpacker, position = zlib.decompressobj(wbits=31), start
        while not unpacker.eof and position < len(data):
            unpacker.decompress(data[position : position + _PIECE])
            position = min(position + _PIECE, len(data))
        end = position - len(unpacker.unused_data)
        yield start, data[start:end]
        start = end


def _spans(locations: Iterable[Location]) -> list[list[Location]]:
    spans: list[list[Location]] = []
    for location in locations:
        if spans and location.offset - (spans[-1][-1].offset + spans[-1][-1].length) <= GAP_BYTES:
            spans[-1].append(location)
        else:
            spans.append([location])
    return spans
