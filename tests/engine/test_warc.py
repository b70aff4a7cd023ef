"""Other tools' WARC files: a body is given whole, or not at all."""

import gzip
import io

import brotli
import pytest

from crawlmgr.engine import warc
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.replies import Reply

BODY = b"<!-- cached --><p>High water is at noon, and the ferry leaves an hour before it.</p>"
SIZE, PACKED = len(BODY), gzip.compress(BODY)
CHUNKED = "Transfer-Encoding: chunked"
CHUNKS = b"a;note=1\r\n%s\r\n%X\r\n%s\r\n" % (BODY[:10], SIZE - 10, BODY[10:])


def record(payload, *headers, status=200, fields=(), kind="response"):
    head = "\r\n".join([f"HTTP/1.1 {status} Fine", "Content-Type: text/html", *headers, "", ""])
    block = head.encode() + payload if kind == "response" else payload
    lines = ["WARC/1.1", f"WARC-Type: {kind}", "WARC-Date: 2024-03-09T00:00:00Z", "WARC-Target-URI: http://a.example/"]
    return "\r\n".join([*lines, *fields, f"Content-Length: {len(block)}", "", ""]).encode() + block + b"\r\n\r\n"


def read(archive, limit=1000):
    return list(warc.read_file(io.BytesIO(archive), limit))


WHOLE = {
    "a 206 of everything": record(BODY, f"Content-Range: bytes 0-{SIZE - 1}/{SIZE}", status=206),
    "no length": record(BODY),
    "a length that is no number": record(BODY, "Content-Length: many"),
    "packed": record(PACKED, "Content-Encoding: gzip", f"Content-Length: {len(PACKED)}"),
    "unpacked under its old headers": record(BODY, "Content-Encoding: gzip", f"Content-Length: {SIZE + 9}"),
    "unpacked from brotli": record(BODY, "Content-Encoding: br", f"Content-Length: {len(brotli.compress(BODY))}"),
    "unpacked from longer brotli": record(BODY, "Content-Encoding: br", f"Content-Length: {SIZE + 4}"),
    "headers set aside": record(
        BODY, "X-Crawler-Content-Encoding: gzip", f"X-Crawler-Content-Length: {SIZE + 9}", f"Content-Length: {SIZE}"
    ),
    "an unpacked 206": record(BODY, "X-Crawler-Content-Encoding: gzip", "Content-Range: bytes 0-199/200", status=206),
    "chunked": record(CHUNKS + b"0\r\n\r\n", CHUNKED, "Content-Length: 5000"),
    "a trailer": record(CHUNKS + b"0\r\nExpires: 0\r\n\r\n", CHUNKED),
    "unchunked under its old header": record(BODY, CHUNKED),
}
PARTS = {
    "HTTP 206, bytes 0-9/500": record(BODY[:10], "Content-Range: bytes 0-9/500", "Content-Length: 10", status=206),
    "HTTP 206, bytes 490-499/500": record(BODY[:10], "Content-Range: bytes 490-499/500", status=206),
    "HTTP 206, bytes 0-9/*": record(BODY[:10], "Content-Range: bytes 0-9/*", status=206),
    "HTTP 206": record(BODY, status=206),
    "10 of 500 bytes": record(BODY[:10], "Content-Range: bytes 0-499/500", status=206),
    "the archive marks it as truncated (length)": record(
        BODY, f"Content-Length: {SIZE}", fields=["WARC-Truncated: length"]
    ),
    "the archive marks it as truncated (time)": record(BODY, fields=["WARC-Truncated: time"], kind="resource"),
    "the archive splits it into segments": record(BODY, fields=["WARC-Segment-Number: 1"]),
    f"{SIZE} of 500 bytes": record(BODY, "Content-Length: 500", "Content-Encoding: identity"),
    "40 of 90 bytes": record(PACKED[:40], "Content-Length: 90", "Content-Encoding: gzip"),
    "0 of 90 bytes": record(b"", "Content-Length: 90", "Content-Encoding: gzip"),
    "it ends within a chunk": record(CHUNKS[:-20], CHUNKED),
    "its chunks break off before the last": record(CHUNKS, CHUNKED),
}


@pytest.mark.parametrize("case", WHOLE)
def test_a_whole_body_is_read_however_its_writer_kept_the_headers(case):
    ((reply, error),) = read(WHOLE[case])
    assert (reply.body, error) == (BODY, None)


@pytest.mark.parametrize("detail", PARTS)
def test_a_part_of_a_body_fails_alone_and_says_why(detail):
    (part, error), (following, _) = read(PARTS[detail] + record(BODY))
    assert (part.body, error.reason, error.detail, following.body) == (b"", Reason.TRUNCATED, detail, BODY)


def test_a_file_that_ends_within_a_record_keeps_those_before_it():
    (first, _), (_, error) = read(record(BODY) + record(BODY)[:-30])
    assert (first.body, error.detail) == (BODY, "the file ends within it")


def test_the_size_limit_holds_for_the_body_without_its_chunk_sizes():
    archive = record(CHUNKS + b"0\r\n\r\n", CHUNKED)
    assert read(archive, SIZE)[0][0].body == BODY and read(archive, SIZE - 1)[0][1].reason is Reason.TOO_LARGE


def test_our_own_record_of_a_body_that_shrank_after_its_download_is_whole():
    stored = warc.response_record(Reply("http://a.example/", 200, [("Content-Length", "5000")], BODY))
    assert read(stored)[0][0].body == BODY
