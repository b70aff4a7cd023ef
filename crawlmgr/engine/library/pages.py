"""Extraction and chunks for a program that has its pages already."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from crawlmgr.engine import content, urls
from crawlmgr.engine.documents import ExtractionSettings, Ocr
from crawlmgr.engine.extraction import extract_page
from crawlmgr.engine.limits import Limits
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.records import Record
from crawlmgr.engine.replies import Reply
from crawlmgr.engine.runtime import sandbox
from crawlmgr.engine.training.chunk_records import CHARACTERS, TOKENS, Chunker, ChunkRecord


def extract_bytes(
    body: bytes,
    url: str = "file:///document",
    content_type: str = "",
    *,
    keep_links: bool = False,
    keep_images: bool = False,
    ocr: bool = False,
    limits: Limits = Limits(),  # noqa: B008
) -> Record:
    """The record of a page or document, parsed in a child process. Raises `PageError` if it gives none.

    `url` may be a file's name. Without `content_type`, that and the bytes tell the type.
    """
    if not isinstance(body, bytes):
        raise TypeError(f"the body must be bytes, not {type(body).__name__}")
    url = url if "://" in url else Path(url).absolute().as_uri()
    reply = Reply(url, 200, [("Content-Type", content_type or content.type_by_name(urls.split(url).path))], body)
    if len(body) > (limit := limits.bytes_for(document=content.is_document(reply, body[:5]))):
        raise PageError(Reason.TOO_LARGE, f"{len(body):,} bytes; the limit is {limit:,}")
    settings = ExtractionSettings(
        "native", keep_links, keep_images, refuse_false_pages=False, ocr=Ocr() if ocr else None
    )
    [found] = sandbox.each(partial(extract_page, source=urls.host(url) or "files", settings=settings), [reply], limits)
    if isinstance(found, PageError):
        raise found
    return replace(found[0], text="\n\n".join(record.text for record in found)) if found[1:] else found[0]


def chunk(record: Record, size: int | None = None, *, tokenizer: str = "", overlap: int = 0) -> list[ChunkRecord]:
    """The same chunks, with the same ids, as an export gives."""
    return list(Chunker((TOKENS if tokenizer else CHARACTERS) if size is None else size, tokenizer, overlap)(record))
