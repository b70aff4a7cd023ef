"""Comma-separated values, and those separated by semicolons, tabs or bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from crawlmgr.engine.content.hyperlinks import resolved, written_out
from crawlmgr.engine.content.office import sheets
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.dom import encoding
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.replies import Reply

_SEPARATORS = "\t;,|"  # of two that fit alike, the one that is rarer in text
_NAMED_SEPARATOR = re.compile(r"sep=(.)\r?\n")  # Excel's first line
_SCANNED_BYTES = MEBIBYTE

csv.field_size_limit(max(csv.field_size_limit(), 128 * MEBIBYTE))


def scan(reply: Reply) -> Scan:
    rows = list(islice(rows_of(reply.body[:_SCANNED_BYTES], reply.content_type), sheets.MAX_ROWS))
    links = written_out(" ".join(cell for row in rows for cell in row))
    return Scan(resolved(links, reply), lines=[" ".join(row) for row in rows[:200] if any(row)])


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    text, note = sheets.markdown(rows_of(reply.body, reply.content_type))
    return Document(text, note=note)


def rows_of(body: bytes, content_type: str) -> Iterator[list[str]]:
    text = encoding.decode(body, content_type, html=False)
    if named := _NAMED_SEPARATOR.match(text):
        return _split(text[named.end() :], named[1])
    return _split(text, max(_SEPARATORS, key=lambda separator: _fit(text[:65536], separator)))


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))


def _fit(sample: str, separator: str) -> int:
    """How many of the first rows it cuts into the same number of cells."""
    widths = Counter(len(row) for row in islice(_split(sample, separator), 100) if len(row) > 1)
    return max(widths.values(), default=0)
