"""The body of a reply in somebody else's WARC file, and whether it is whole.

The standard has a reply stored as it was sent. Many writers store the body unchunked and unpacked instead, and some of
them, such as Common Crawl in its earlier years, keep the headers that say otherwise. So the body has the last word.
"""

import re

from crawlmgr.engine.codings import decode_body, named_codings
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;[^\r\n]*)?\r?\n")
_LINE_END = re.compile(rb"\r?\n")
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")


def is_chunked(reply: Reply) -> bool:
    return "chunked" in ",".join(reply.header_values("transfer-encoding")).lower()


def body_of(reply: Reply, payload: bytes, limit: int) -> bytes:
    """`payload` is what follows the reply's headers in its record. Fails with `PageError`."""
    if reply.is_partial:
        raise PageError(Reason.TRUNCATED, reply.status_line)
    if is_chunked(reply):
        payload = _unchunked(payload)
    coding, expected = ",".join(reply.header_values("content-encoding")), _expected_length(reply)
    is_short = len(payload) < expected
    cut_short = PageError(Reason.TRUNCATED, f"{len(payload):,} of {expected:,} bytes")
    # With a coding, the length may be that of the packed body. A packed stream itself shows whether it is whole.
    if is_short and not (payload and named_codings(coding)):
        raise cut_short
    try:
        return decode_body([payload], coding, limit)
    except PageError as error:
        if error.reason is not Reason.BAD_REPLY:
            raise
        if _is_text(payload):  # so it was stored unpacked
            return payload
        raise (cut_short if is_short else error) from None


def _is_text(payload: bytes) -> bool:
    """A packed stream has control characters, unless it has been cut to a few bytes."""
    return len(payload) >= 64 and not _BINARY.search(payload, 0, 1024)


def _expected_length(reply: Reply) -> int:
    """0 if the headers do not say. Beside a Transfer-Encoding, HTTP ignores a Content-Length."""
    declared = "" if is_chunked(reply) else reply.header("content-length")
    length = int(declared) if re.fullmatch(r"[0-9]{1,18}", declared) else 0
    # A writer that unpacked the body and renamed its headers left the range in packed bytes.
    was_unpacked = any(name.lower().endswith("-content-encoding") for name, _ in reply.headers)
    return max(length, 0 if was_unpacked else reply.whole_range or 0)


def _unchunked(payload: bytes) -> bytes:
    """warcio's reader passes an unfinished body for a whole one, or else fails on trailers too."""
    body, at = bytearray(), 0
    while size_line := _CHUNK_SIZE.match(payload, at):
        start, end = size_line.end(), size_line.end() + int(size_line[1], 16)
        if start == end:
            return bytes(body)
        if end + 1 >= len(payload):
            raise PageError(Reason.TRUNCATED, "it ends within a chunk")
        if not (line_end := _LINE_END.match(payload, end)):
            break
        body += payload[start:end]
        at = line_end.end()
    if at:
        raise PageError(Reason.TRUNCATED, "its chunks break off before the last")
    return payload  # it was stored unchunked
