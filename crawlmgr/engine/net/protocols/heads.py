"""A reply's status line and headers, read as browsers read them.

Python's own reader takes an interim reply for the final one, and drops every header after a malformed line.
"""

import http.client
import re
from dataclasses import dataclass
from typing import IO

MAX_BYTES = 256 * 1024  # with those of the interim replies

_STATUS = re.compile(r".{0,4}?HTTP/(\d(?:\.\d)?)[ \t]+([1-9]\d\d)(?!\d)\s*(.*)", re.IGNORECASE)
_FIELD = re.compile(r"([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.ASCII | re.DOTALL)
_SWITCHING_PROTOCOLS = 101


@dataclass
class Head:
    version: str
    status: int
    reason: str
    fields: list[tuple[str, str]]


class _Lines:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._left = stream, MAX_BYTES

    def next(self) -> str:
        line = self._stream.readline(self._left)
        self._left -= len(line)
        if not self._left:
            raise http.client.HTTPException(f"more than {MAX_BYTES:,} bytes of headers")
        if not line and self._left == MAX_BYTES:
            raise http.client.RemoteDisconnected("the server closed the connection without a reply")
        if not line:
            raise http.client.HTTPException("the headers were cut short")
        return line.decode("latin-1").rstrip("\r\n")


def read(stream: IO[bytes]) -> Head:
    """Of the final reply. The headers of an interim one, such as 103 Early Hints, say nothing of it."""
    lines = _Lines(stream)
    while True:
        while not (line := lines.next()):
            pass
        if not (match := _STATUS.match(line)):
            raise http.client.BadStatusLine(f"not an HTTP reply: {line[:60]!r}")
        head = Head(match[1], int(match[2]), match[3], _fields(lines))
        if head.status >= 200 or head.status == _SWITCHING_PROTOCOLS:
            return head


def _fields(lines: _Lines) -> list[tuple[str, str]]:
    fields: list[tuple[str, list[str]]] = []
    value: list[str] = []
    while line := lines.next():
        if line[0] in " \t":  # it goes on from the line before
            value.append(line)
        elif match := _FIELD.match(line):
            fields.append((match[1], value := [match[2]]))
        else:
            value = []
    return [(name, " ".join(part.strip(" \t") for part in parts).strip(" ")) for name, parts in fields]
