"""Pages as WARC 1.1. Each record is a gzip member of its own, so one can be read by its offset."""

import base64
import hashlib
import logging
import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from http.client import responses
from typing import IO, Any

from isal import igzip

from crawlmgr.engine import content, payloads
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply
from crawlmgr.engine.version import user_agent

FORMAT = 1

# The body is stored unpacked, so the headers that describe its packing are set aside under Common Crawl's names.
_PACKING = {"content-encoding", "transfer-encoding", "content-length"}


def info_record() -> bytes:
    fields = f"software: {user_agent()}\r\nformat: WARC File Format 1.1\r\ncrawlmgr-format: {FORMAT}\r\n"
    return _record("warcinfo", datetime.now(UTC), {"Content-Type": "application/warc-fields"}, fields.encode())


def response_record(reply: Reply) -> bytes:
    lines = [f"HTTP/1.1 {reply.status} {responses.get(reply.status, 'Unknown')}"]
    for name, value in reply.headers:
        if name.lower() != "set-cookie":  # a session is nobody else's business
            lines.append(f"{'X-Crawler-' if name.lower() in _PACKING else ''}{name}: {' '.join(value.splitlines())}")
    head = "\r\n".join([*lines, f"Content-Length: {len(reply.body)}", "", ""]).encode("latin-1", "replace")
    fields = {
        "WARC-Target-URI": reply.url,
        "WARC-Payload-Digest": _digest(reply.body),
        "Content-Type": "application/http; msgtype=response",
    }
    return _record("response", reply.fetched_at, fields, head + reply.body)


def read_response(record: bytes) -> Reply:
    """The reverse of `response_record`."""
    whole = igzip.decompress(record)
    start = whole.index(b"\r\n\r\n", whole.index(b"\r\n\r\n") + 4) + 4
    warc_head, http_head, _ = whole[:start].split(b"\r\n\r\n")
    fields = dict(_headers(warc_head))
    date = datetime.fromisoformat(fields["WARC-Date"])
    return Reply(
        fields["WARC-Target-URI"], int(http_head.split(None, 2)[1]), _headers(http_head), whole[start:-4], date
    )


def read_file(stream: IO[bytes], limit: int, document_limit: int = 0) -> Iterator[tuple[Reply, PageError | None]]:
    """The successful replies in anybody's WARC file, each with the reason why its body cannot be had, if any."""
    for reply, record in replies_in(stream):
        if record.rec_type != "revisit" and 200 <= reply.status < 300:
            yield reply, read_body(record, reply, limit, document_limit)


def replies_in(stream: IO[bytes]) -> Iterator[tuple[Reply, Any]]:
    """All of them, without their bodies, each with warcio's record. A damaged file raises `ValueError`."""
    from warcio.exceptions import ArchiveLoadFailed

    try:
        for record in _records_in(stream):
            http, url = record.http_headers, record.rec_headers.get_header("WARC-Target-URI", "")
            if (
                record.rec_type in ("response", "revisit")
                and http
                and re.fullmatch(r"[2-5]\d\d", http.get_statuscode())
            ):
                status = int(http.get_statuscode())
                reply = Reply(url, 200 if status < 300 and status != 206 else status, http.headers)
            elif record.rec_type in ("resource", "revisit") and url.startswith(("http", "file", "ftp")):
                reply = Reply(url, 200, [("Content-Type", record.content_type or "")])
            else:
                continue
            reply.fetched_at = datetime.fromisoformat(record.rec_headers.get_header("WARC-Date", "")).astimezone(UTC)
            yield reply, record
    except (ArchiveLoadFailed, EOFError) as error:
        raise _damaged(error) from None


def read_body(record: Any, reply: Reply, limit: int, document_limit: int = 0) -> PageError | None:
    """Gives the reply its body, or says why it cannot be had."""
    try:
        most = max(limit, document_limit) if content.is_document(reply) else limit
        reply.body = payloads.body_of(reply, _payload(record, reply, most), most)
    except PageError as error:
        return PageError(error.reason, error.detail)  # without the traceback, which holds the payload
    except EOFError as error:
        raise _damaged(error) from None
    return None


def _damaged(error: Exception) -> ValueError:
    return ValueError(f"a damaged WARC file: {' '.join(str(error).split())[:120]}")


def _payload(record: Any, reply: Reply, limit: int) -> bytes:
    """Fails if the record itself shows that it is not whole."""
    if (why := record.rec_headers.get_header("WARC-Truncated")) is not None:
        raise PageError(Reason.TRUNCATED, f"the archive marks it as truncated ({why[:40] or 'unspecified'})")
    if record.rec_headers.get_header("WARC-Segment-Number"):
        raise PageError(Reason.TRUNCATED, "the archive splits it into segments")
    most = 2 * limit if payloads.is_chunked(reply) else limit  # with room for the sizes between the chunks
    pieces, size = [], 0
    while piece := record.raw_stream.read(65536):
        pieces.append(piece)
        if (size := size + len(piece)) > most:
            raise PageError(Reason.TOO_LARGE, f"more than {limit:,} bytes")
    if getattr(record.raw_stream, "limit", 0):  # what is left of the record's own length
        raise PageError(Reason.TRUNCATED, "the file ends within it")
    return b"".join(pieces)


def _records_in(stream: IO[bytes]) -> Iterator[Any]:
    from warcio.archiveiterator import ArchiveIterator

    logging.getLogger("warcio").setLevel(logging.ERROR)  # it quotes each URL that it mends
    records = ArchiveIterator(stream, arc2warc=True)
    records.INC_RECORD = ""  # its warning of a wrong length, which would put raw bytes of the file on standard error
    load = records.loader.load_http_headers
    # It takes for granted that a response names its URL. One that does not is no page, and is passed over.
    records.loader.load_http_headers = lambda kind, url, *rest: load(kind, url or "", *rest)
    yield from records


def _record(kind: str, date: datetime, fields: dict[str, str], block: bytes) -> bytes:
    """Put together here because warcio's writer, which spools and reparses each record, costs as much as a request."""
    head = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<urn:uuid:{uuid.uuid4()}>",
        "WARC-Date": date.strftime("%Y-%m-%dT%H:%M:%SZ"),
        **fields,
        "WARC-Block-Digest": _digest(block),
        "Content-Length": len(block),
    }
    text = "WARC/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in head.items()) + "\r\n"
    return igzip.compress(b"".join([text.encode(), block, b"\r\n\r\n"]), compresslevel=2, mtime=0)


def _headers(head: bytes) -> list[tuple[str, str]]:
    pairs = (line.partition(": ") for line in head.decode("latin-1").split("\r\n")[1:])
    return [(name, value) for name, _, value in pairs]


def _digest(data: bytes) -> str:
    return "sha1:" + base64.b32encode(hashlib.sha1(data, usedforsecurity=False).digest()).decode()
