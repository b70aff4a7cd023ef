"""Listings of a site's pages: sitemaps and their indexes, in XML or plain text, feeds, and llms.txt."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import islice

import orjson

from crawlmgr.engine.codings import GZIP_MAGIC, gunzip
from crawlmgr.engine.dom.encoding import decode, decode_as, encoding_of, guess
from crawlmgr.engine.outcomes import PageError, Reason

MAX_LISTING_BYTES = 50 * 1024 * 1024
MAX_LISTED_URLS = 50_000

_MAX_GZIP_LAYERS = 3
_HEAD = 64 * 1024
_PIECE = 64 * 1024

_ROOT = rb"<(?:[\w.-]{1,40}:)?(?:urlset|sitemapindex|rss|feed|rdf(?=\s[^>]{0,2000}(?:/rss/1\.0|/rdf/simple/)))[\s/>]"
_PHP_WARNING = (
    rb"(?:<b>)?(?:PHP )?(?:Warning|Notice|Deprecated|Strict Standards)\b.{0,1000}? on line (?:<b>)?\d+(?:</b>)?"
)
_DOCTYPE = rb"<!DOCTYPE\s+(?!html)[^>\[]*(?:\[.*?\]\s*)?>"
_PREAMBLE = rb"(?>\s+|\xef\xbb\xbf|<\?.*?>|<!--.*?-->|<br\s*/?>|%b|%b)*+" % (_DOCTYPE, _PHP_WARNING)
_LISTING_START = re.compile(rb"%b(?=%b)" % (_PREAMBLE, _ROOT), re.IGNORECASE | re.DOTALL)
_ROOT_OR_HTML = re.compile(rb"(?P<root>%b)|<(?:!doctype\s+html|html|head|body|title)\b" % _ROOT, re.IGNORECASE)
_NESTED_ENTITY = re.compile(rb"<!ENTITY\s[^>&]{1,200}&(?!amp;)\w")
_TEXT_LINE = re.compile(rb"[^\s][^\r\n]*")
_WHOLE_URL = re.compile(rb"https?://\S+\s*")
_JSON_FEED = re.compile(rb'\s*\{.{0,2000}?"version"\s*:\s*"https?:[\\/]+jsonfeed\.org', re.DOTALL)
_MARKDOWN_START = re.compile(
    rb"\s*(?:#|>|[-*] \[)(?=.{0,20000}?(?:\]\(|^\s{0,8}[-*] [^\n]{0,200}https?:))", re.DOTALL | re.MULTILINE
)
_MARKDOWN_URL = re.compile(rb"\]\(<?((?:[^\s()<>]|\([^\s()]{0,200}\)){1,2000})|(?<![(\[`])(https?://[^\s<>)`]{1,2000})")
_TEXT_URL = re.compile(r'(?:https?://|/(?![/*]))[^<>"]*', re.IGNORECASE)


@dataclass(frozen=True)
class Listed:
    url: str
    modified: datetime | None = None


@dataclass
class Listing:
    """Its URLs may be relative to the listing's own."""

    pages: list[Listed] = field(default_factory=list)
    listings: list[str] = field(default_factory=list)


def parse_listing(body: bytes, content_type: str = "") -> Listing:
    """Reads the first `MAX_LISTED_URLS` URLs. A file that is cut or broken yields what comes before the fault."""
    body = _as_utf8(_unpacked(body), content_type)
    if _JSON_FEED.match(body):
        return _parse_json_feed(body)
    if _MARKDOWN_START.match(body) and (linked := _MARKDOWN_URL.findall(body)[:MAX_LISTED_URLS]):
        return Listing([Listed((inline or bare).decode(errors="replace")) for inline, bare in linked])
    start = _root_position(body[:_HEAD])
    if start is None:
        return _parse_text(body)
    if _NESTED_ENTITY.search(body, 0, start):
        raise PageError(Reason.BAD_LISTING, "it declares entities that expand into others")
    from crawlmgr.engine.discovery.xml_entries import read_entries

    listing = Listing()
    for entry in islice(read_entries(_pieces(body, start)), MAX_LISTED_URLS):
        if entry.is_listing:
            listing.listings.append(entry.url)
        else:
            listing.pages.append(Listed(entry.url, _parse_date(entry.date)))
    return listing


def looks_like_listing(body: bytes) -> bool:
    """Whether the body starts as an XML sitemap or a feed does."""
    head = body[:_HEAD]
    for _ in range(_MAX_GZIP_LAYERS):
        if head.startswith(GZIP_MAGIC):
            with suppress(PageError):
                head = next(gunzip(head, MAX_LISTING_BYTES))[:_HEAD]
    if b"\0" in head[:4]:
        head = decode(head, html=False).encode()
    return bool(_LISTING_START.match(head))


def is_plain_listing(body: bytes) -> bool:
    """Whether the body is a JSON feed, or lines of URLs. Only a start URL is taken for one."""
    head = body[:_HEAD].removeprefix(codecs.BOM_UTF8)
    lines = [line for line in _TEXT_LINE.findall(head)[:20] if not line.startswith(b"#")]
    return bool(_JSON_FEED.match(head) or (lines and all(_WHOLE_URL.fullmatch(line) for line in lines)))


def _unpacked(body: bytes) -> bytes:
    if len(body) > MAX_LISTING_BYTES:
        raise PageError(Reason.TOO_LARGE, f"more than {MAX_LISTING_BYTES:,} bytes")
    for _ in range(_MAX_GZIP_LAYERS):
        if not body.startswith(GZIP_MAGIC):
            break
        pieces: list[bytes] = []
        try:
            for piece in gunzip(body, MAX_LISTING_BYTES):
                pieces.append(piece)
        except PageError as error:
            if error.reason is Reason.TOO_LARGE:
                raise
            if not any(pieces):
                raise PageError(Reason.BAD_LISTING, error.detail) from error
            body = b"".join(pieces)
            # Half a line of a text sitemap would pass for a URL.
            return body[: max(body.rfind(b"\n"), body.rfind(b">")) + 1]
        body = b"".join(pieces)
    return body


def _as_utf8(body: bytes, content_type: str) -> bytes:
    """The bytes decide whether a listing is UTF-8, as servers' default headers and copied declarations often lie."""
    if (guessed := guess(body)) != "utf-8" or b"\0" in body[:4]:
        declared = encoding_of(body, content_type, html=False)
        body = decode_as(body.removeprefix(codecs.BOM_UTF8), guessed if declared == "utf-8" else declared).encode()
    return body.removeprefix(codecs.BOM_UTF8)


def _pieces(body: bytes, start: int) -> Iterator[str]:
    return codecs.iterdecode((body[at : at + _PIECE] for at in range(start, len(body), _PIECE)), "utf-8", "replace")


def _root_position(head: bytes) -> int | None:
    """Starting at the root element leaves behind a server's stray output, and any entities that a DOCTYPE declares."""
    if match := _LISTING_START.match(head):
        return match.end()
    match = _ROOT_OR_HTML.search(head)
    if match and not match["root"]:
        raise PageError(Reason.NO_LISTING, "an HTML page")
    return match.start() if match else None


def _parse_json_feed(body: bytes) -> Listing:
    try:
        items = [item for item in orjson.loads(body)["items"][:MAX_LISTED_URLS] if isinstance(item.get("url"), str)]
        dates = (str(item.get("date_modified") or item.get("date_published") or "") for item in items)
        return Listing([Listed(item["url"], _parse_date(date)) for item, date in zip(items, dates, strict=True)])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise PageError(Reason.BAD_LISTING, "a damaged JSON feed") from None


def _parse_text(body: bytes) -> Listing:
    pages: list[Listed] = []
    other_lines = 0
    for match in islice(_TEXT_LINE.finditer(body), 2 * MAX_LISTED_URLS):
        line = match[0][:8192].decode(errors="replace").partition("\t")[0].strip().strip('",')
        if _TEXT_URL.fullmatch(line):
            pages.append(Listed(line))
        elif not line.startswith("#"):
            other_lines += 1
    if not pages or other_lines > len(pages):
        raise PageError(Reason.NO_LISTING)
    return Listing(pages[:MAX_LISTED_URLS])


def _parse_date(text: str) -> datetime | None:
    """A W3C date, as sitemaps and Atom have, or an RFC 822 one, as RSS has. Without a zone it is in UTC."""
    if not text:
        return None
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = f"{text}-01-01"[:10]
    for parse, spelling in ((datetime.fromisoformat, text.upper().replace("/", "-")), (parsedate_to_datetime, text)):
        with suppress(ValueError, OverflowError):
            date = parse(spelling.removesuffix(" UTC"))
            return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    return None
