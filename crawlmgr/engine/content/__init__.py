"""One module a content type, and one line for it in `CONTENT_TYPES`."""

import functools
import mimetypes
import re
from importlib import import_module
from typing import Protocol, cast

from crawlmgr.engine import urls
from crawlmgr.engine.content.archives import is_encrypted_package
from crawlmgr.engine.discovery import sitemaps
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.plugins import Table
from crawlmgr.engine.replies import Reply


class ContentType(Protocol):
    """Both functions fail with `PageError`."""

    def scan(self, reply: Reply) -> Scan:
        """What fetching needs to know of a page. Every page waits for this, so it must be quick."""

    def extract(self, reply: Reply, settings: ExtractionSettings) -> Document | list[Document]:
        """Several documents of one page differ in `item` or `url`."""


HTML = ("text/html", "application/xhtml+xml")
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
ODT = "application/vnd.oasis.opendocument.text"
EPUB = "application/epub+zip"
PDF = "application/pdf"
CSV = ("text/csv", "text/tab-separated-values", "application/csv")
DOCUMENTS = (PDF, DOCX, PPTX, XLSX, ODT, EPUB, *CSV)  # which have a size limit of their own

CONTENT_TYPES = Table(
    "content_types",
    {
        **dict.fromkeys(HTML, "crawlmgr.engine.content.html"),
        PDF: "crawlmgr.engine.content.pdf",
        DOCX: "crawlmgr.engine.content.office.docx",
        PPTX: "crawlmgr.engine.content.office.pptx",
        XLSX: "crawlmgr.engine.content.office.xlsx",
        ODT: "crawlmgr.engine.content.office.odt",
        **dict.fromkeys(CSV, "crawlmgr.engine.content.office.csv"),
        EPUB: "crawlmgr.engine.content.epub",
        **dict.fromkeys(["text/plain", "text/markdown", "text/x-markdown"], "crawlmgr.engine.content.text"),
        **dict.fromkeys(
            ["application/json", "application/jsonl", "application/x-ndjson"], "crawlmgr.engine.content.json"
        ),
        **dict.fromkeys(["application/xml", "text/xml"], "crawlmgr.engine.content.xml"),
        "text/uri-list": "crawlmgr.engine.content.uri_list",
        "application/x-linkedin-export": "crawlmgr.engine.platforms.linkedin.export",
    },
    "a module or object with `scan` and `extract`",
    lambda plugin: hasattr(plugin, "scan") and hasattr(plugin, "extract"),
)
LISTING = "application/x-listing"  # a sitemap or feed, whatever it was sent as

_TOLD_BY_NAME = ("text/markdown", "application/json", "application/jsonl", *CSV)  # their first bytes could be anything
_TYPE = re.compile(r"(?:^|,)\s*[\"']?([\w.+-]+/[\w.+-]+)")
_SAYS_NOTHING = re.compile(
    r"|.*/(octet-stream|unknown|x-unknown|(x-|force-)?download|x-httpd-php|x-pdf|html|(x-)?gzip|(rss|atom|rdf)\+xml"
    r"|vnd\.ms-(excel|powerpoint)|msword)"  # servers give these older types to the newer files, and the first to CSV
)
_HTML_START = re.compile(rb"(?is)\s*(<\?xml[^>]*>\s*)?(?><!--.*?-->\s*)*<(!doctype\s+html|html|head|body)[\s>]")
_ANY_TAG = re.compile(rb"(?i)<(html|head|body|title|meta|script|div|p|h1|a|table|br|article|main)[\s>/]")
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_MEDIA = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"PK\x03\x04", b"RIFF", b"OggS", b"ID3", b"\x1f\x8b", b"\x7fELF")
_MAIN_PARTS = {b"ppt/presentation.xml": PPTX, b"word/document": DOCX, b"xl/workbook.xml": XLSX}
_SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"....ftypavif": "image/avif",
    rb"....ftyp(isom|iso\d|mp4\d|avc1)": "video/mp4",
    rb"\x1a\x45\xdf\xa3.{0,40}webm": "video/webm",
}
# Python's own table has these only on some systems and in some versions.
_ENDINGS = {
    **dict.fromkeys(["md", "markdown", "mdx"], "text/markdown"),
    **dict.fromkeys(["rst", "adoc"], "text/plain"),
    **dict.fromkeys(["jsonl", "ndjson"], "application/jsonl"),
    "docx": DOCX,
    "pptx": PPTX,
    "xlsx": XLSX,
    "odt": ODT,
    "epub": EPUB,
    "csv": CSV[0],
    "tsv": CSV[1],
    "webp": "image/webp",
}


def declared_type(content_type: str) -> str:
    """Where a header was sent twice, the last one counts, as in browsers."""
    declared: str = next(reversed(_TYPE.findall(content_type.lower())), "")
    if declared.endswith(("+json", "+xml")) and declared not in CONTENT_TYPES and not is_vague(declared):
        return declared if declared.startswith("image/") else f"application/{declared.rpartition('+')[2]}"
    return declared


def type_by_name(name: str) -> str:
    """For a file that comes with no type. It is empty if the name says nothing."""
    media, packing = mimetypes.guess_type(f"/{name}")
    return "" if packing else _ENDINGS.get(name.lower().rpartition(".")[2]) or media or ""


def is_vague(declared: str) -> bool:
    """Whether only the body can tell what it is."""
    return declared not in HTML and bool(_SAYS_NOTHING.fullmatch(declared))


def may_hold_text(content_type: str) -> bool:
    declared = declared_type(content_type)
    return declared in CONTENT_TYPES or is_vague(declared)


def is_document(reply: Reply, start: bytes = b"") -> bool:
    """Whether the size limit for documents applies, by the headers, the name and the first bytes."""
    if not is_vague(declared := declared_type(reply.content_type)):
        return declared in DOCUMENTS
    named = type_by_name(urls.split(reply.url).path), type_by_name(reply.header("content-disposition").strip("\"'; "))
    return start.startswith(b"%PDF-") or any(media in DOCUMENTS for media in named)


def media_type(reply: Reply) -> str:
    """What a body is. Its first bytes outrank a wrong or missing header."""
    declared, start = declared_type(reply.content_type), reply.body[:1024]
    wide = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    start = start.decode("utf-16", "ignore").encode() if wide else start.removeprefix(b"\xef\xbb\xbf")
    if start.lstrip().startswith(b"%PDF-"):
        return PDF
    if _HTML_START.match(start):
        return "text/html"
    if sitemaps.looks_like_listing(reply.body):
        return LISTING
    allowed = 2 if declared in CSV else 0  # a database may export a stray control character
    if start.startswith(_MEDIA) or (declared != "text/html" and len(_BINARY.findall(start)) > allowed):
        return _binary_type(reply, declared)
    if declared == "text/plain" and (named := type_by_name(urls.split(reply.url).path)) in CSV:
        return named
    if declared not in CONTENT_TYPES and is_vague(declared):
        if (named := type_by_name(urls.split(reply.url).path)) in _TOLD_BY_NAME:
            return named
        if start.lstrip().startswith(b"<?xml"):
            return "application/xml"
        return "text/html" if _ANY_TAG.search(start) else "text/plain"
    return declared


def handler(media: str) -> ContentType:
    if media in CONTENT_TYPES:
        return _handler(media)
    if media.startswith(("image/", "video/")):
        return cast(ContentType, import_module(f"{__name__}.media"))
    raise PageError(Reason.UNWANTED_TYPE, media)


def scan(reply: Reply) -> Scan:
    return handler(media_type(reply)).scan(reply)


def extract(reply: Reply, settings: ExtractionSettings) -> list[Document]:
    found = handler(media_type(reply)).extract(reply, settings)
    return found if isinstance(found, list) else [found]


@functools.cache
def _handler(media: str) -> ContentType:
    return cast(ContentType, CONTENT_TYPES.load(media))


def _binary_type(reply: Reply, declared: str) -> str:
    body, is_text_type = reply.body, declared.startswith("text/") or declared.endswith(("json", "xml", "pdf", "csv"))
    if declared in CONTENT_TYPES and not (is_text_type or declared in DOCUMENTS):
        return declared
    if body.startswith(b"PK\x03\x04"):
        contents = body[-1024 * 1024 :]  # which an archive lists at its end
        found = [media for media in (EPUB, ODT) if media.encode() in body[:200]]
        if found := found or [media for part, media in _MAIN_PARTS.items() if part in contents]:
            return declared if declared in found else found[0]
    if declared in CONTENT_TYPES and not is_text_type:
        return declared
    if is_encrypted_package(body):
        return named if (named := type_by_name(urls.split(reply.url).path)) in (PPTX, XLSX) else DOCX
    shown = next((media for start, media in _SIGNATURES.items() if re.match(start, body, re.DOTALL)), "")
    return shown or (declared if declared and declared not in CONTENT_TYPES else "application/octet-stream")
