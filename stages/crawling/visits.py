"""Requesting one entry, and parsing its reply. Touches no database, so any thread can do it."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, Self, TypeVar

from django.conf import settings

from crawlmgr.engine import content, platforms
from crawlmgr.engine.discovery import sitemaps
from crawlmgr.engine.documents import Scan
from crawlmgr.engine.fetching import scanning
from crawlmgr.engine.fetching.client import Client, failure
from crawlmgr.engine.fetching.fetcher import Fetcher
from crawlmgr.engine.limits import LARGE_BYTES
from crawlmgr.engine.net.politeness import Busy
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import opt_outs, rsl
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.engine.replies import REDIRECTS, Reply, Request, if_changed
from crawlmgr.engine.runtime import sandbox
from stages.crawling.sources import Found
from stages.execution import leases
from stages.execution.slices import Park
from stages.models import Entry, Page

Parsed = TypeVar("Parsed")

SMALL_BYTES = 64 * 1024  # a larger page is scanned in the sandbox, on another core
MANY_SLICES = 16  # and with more than these at work so is every page, since they all share one interpreter
# Besides text. However small a document is, it may unpack to any size, and PDFium must not be used by two threads.
_SAFE_TO_SCAN = (*content.HTML, "application/json", "application/xml")

# Hundreds of threads that all parse at once would need gigabytes, and would be no faster.
# Large pages have a queue of their own, so that they hold up no small ones.
_parsing_small, _parsing_large = threading.BoundedSemaphore(2), threading.BoundedSemaphore(settings.PROCESSES)
_large_document = threading.Lock()


def _turn_to_parse(reply: Reply) -> threading.BoundedSemaphore:
    return _parsing_small if len(reply.body) <= SMALL_BYTES else _parsing_large


@contextmanager
def _room_for_document(check: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Gives a function that waits until no other thread has a large document in memory."""
    has_room = False

    def make_room() -> None:
        nonlocal has_room
        while not has_room:
            check()
            has_room = _large_document.acquire(timeout=0.25)

    try:
        yield make_room
    finally:
        if has_room:
            _large_document.release()


def request_for(entry: Entry | Found, wanted: Wanted) -> Request:
    if entry.kind == Entry.Kind.LISTING:
        return Request(entry.url, body_bytes=sitemaps.MAX_LISTING_BYTES)
    return Request(entry.url, wants=partial(_wants, entry, wanted))


def is_listing(entry: Entry | Found, url: str, media_type: str) -> bool:
    """What an API answers is its platform's business."""
    return entry.kind == Entry.Kind.LISTING or (media_type == content.LISTING and not platforms.for_url(url).is_api)


def holds_listing(entry: Entry | Found, reply: Reply, media_type: str) -> bool:
    """A plain list of URLs is a document like any other, unless a person gave it as the start."""
    may_be_plain = entry.kind == Entry.Kind.START and media_type in ("text/plain", "application/json")
    is_plain = may_be_plain and sitemaps.is_plain_listing(reply.body)
    return is_listing(entry, reply.url, content.LISTING if is_plain else media_type)


def _wants(entry: Entry | Found, wanted: Wanted, content_type: str) -> bool:
    if entry.source == Reason.EMBEDDED:
        return wanted.stores(content_type) or content.is_vague(content.declared_type(content_type))
    may_be_listing = entry.kind == Entry.Kind.START and content.declared_type(content_type).endswith(
        ("/xml", "/plain", "/json")
    )
    return may_be_listing or wanted.downloads(content_type)


@dataclass
class Visit:
    entry: Entry
    page: Page | None  # as it was known before
    stored: Scan | None  # its links as stored, if the request may be conditional
    opt_outs: str  # what the site's own files reserve of it
    wanted: Wanted
    seconds: float = 0.0
    reply: Reply | None = None
    error: PageError | None = None
    listing: sitemaps.Listing | None = None
    scan: Scan = field(default_factory=Scan)
    digest: str = ""
    warc_record: bytes = b""
    on_disk: IO[bytes] | None = None  # that record instead, if it is large
    body_bytes: int = 0  # unpacked
    licences: list[str] = field(default_factory=list)  # that the page links to
    awaits_licences: bool = False  # which only the slice's own thread may fetch; see `read_licensed`

    @property
    def not_modified(self) -> bool:
        return self.stored is not None and self.reply is not None and self.reply.status == 304

    def make(self, fetcher: Fetcher) -> Self:
        with _room_for_document(fetcher.client.gate.check) as make_room:
            return self._make(fetcher, replace(request_for(self.entry, self.wanted), make_room=make_room))

    def write_record(self, file: IO[bytes]) -> None:
        if self.on_disk:
            with self.on_disk:
                shutil.copyfileobj(self.on_disk, file)
        else:
            file.write(self.warc_record)

    def _make(self, fetcher: Fetcher, request: Request) -> Self:
        started = time.monotonic()
        if self.stored and self.page:
            request = replace(request, headers=if_changed(self.page.etag, self.page.last_modified))
        try:
            self.reply = reply = fetcher.client.send(request)
            self.error = None if self.not_modified else failure(reply)
            if not (self.not_modified or self.error):
                if self.entry.kind != Entry.Kind.LISTING:
                    self.reply = reply = fetcher.rendered(reply, partial(self._parse, fetcher.client))
                    self.licences = rsl.named_by(reply)
                self.awaits_licences = not fetcher.rules.has_licences(self.licences)
                if reply.status not in REDIRECTS and not self.awaits_licences:
                    self._read(reply, fetcher)
            if not self.awaits_licences:
                self.body_bytes, reply.body = len(reply.body), b""
        except PageError as error:
            self.error = error
            if self.reply and len(self.reply.body) > LARGE_BYTES:
                self.reply.body = b""
        except Busy as busy:
            raise Park(busy.seconds, busy.why) from None
        self.seconds = time.monotonic() - started
        return self

    def read_licensed(self, fetcher: Fetcher) -> None:
        """The rest of `make`, for a page that links to a licence which no other page has needed yet."""
        assert self.reply is not None
        try:
            self._read(self.reply, fetcher)
        except PageError as error:
            self.error = error
        self.body_bytes, self.reply.body = len(self.reply.body), b""

    def _read(self, reply: Reply, fetcher: Fetcher) -> None:
        media = content.media_type(reply)
        if holds_listing(self.entry, reply, media):
            with _turn_to_parse(reply):
                self.listing = sitemaps.parse_listing(reply.body, reply.content_type)
            return
        is_wanted = not content.is_vague(media) and _wants(self.entry, self.wanted, media)
        if not (is_wanted or platforms.for_url(reply.url).is_api):
            raise PageError(Reason.UNWANTED_TYPE, media)
        if linked := fetcher.licensed(reply.url, self.licences):
            self.opt_outs = "; ".join(filter(None, [self.opt_outs, opt_outs.as_header(linked)]))
        scan = partial(scanning.pack_and_scan, opt_outs=self.opt_outs, wanted=self.wanted)
        read = self._parse(
            fetcher.client, scan, reply, is_foreign=media not in _SAFE_TO_SCAN and not media.startswith("text/")
        )
        # A page that cannot be scanned is stored all the same, and `extract` gives the reason.
        download = scanning.pack(reply, self.opt_outs) if isinstance(read, PageError) else read
        self.scan, self.digest, self.warc_record = download.scan, download.digest, download.warc_record
        if len(self.warc_record) > LARGE_BYTES:
            self.on_disk = tempfile.TemporaryFile()  # noqa: SIM115
            self.on_disk.write(self.warc_record)
            self.on_disk.seek(0)
            self.warc_record = b""

    def _parse(
        self, client: Client, function: Callable[[Reply], Parsed], reply: Reply, is_foreign: bool = False
    ) -> Parsed | PageError:
        with _turn_to_parse(reply):
            if (
                is_foreign
                or self.entry.suspect
                or len(reply.body) > SMALL_BYTES
                or leases.holders_at_work() > MANY_SLICES
            ):
                return client.parse(function, reply)
            return sandbox.attempt(function, reply)
