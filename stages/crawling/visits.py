"""One request for one entry, and the reading of its reply. Touches no database, so any thread can do it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from django.conf import settings

from crawlmgr.engine import content, platforms
from crawlmgr.engine.discovery import sitemaps
from crawlmgr.engine.documents import Scan
from crawlmgr.engine.fetching import scanning
from crawlmgr.engine.fetching.client import Client, failure
from crawlmgr.engine.net.politeness import Busy
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.engine.replies import REDIRECTS, Reply, Request, if_changed
from crawlmgr.engine.runtime import sandbox
from stages.execution import leases
from stages.execution.slices import Park
from stages.models import Entry, Page

if TYPE_CHECKING:
    from crawlmgr.engine.fetching.rendering import Renderer

Result = TypeVar("Result")

SMALL_BYTES = 64 * 1024  # a larger page is scanned in the sandbox, on another core
MANY_SLICES = 16  # and with more than these at work so is every page, since they all share one interpreter

# Hundreds of threads that all parse at once would need gigabytes, and would be no faster.
# Large pages have a queue of their own, so that they hold up no small ones.
_parsing_small, _parsing_large = threading.BoundedSemaphore(2), threading.BoundedSemaphore(settings.PROCESSES)


def _turn_to_parse(reply: Reply) -> threading.BoundedSemaphore:
    return _parsing_small if len(reply.body) <= SMALL_BYTES else _parsing_large


@dataclass
class Visit:
    entry: Entry
    page: Page | None  # as it was known before
    stored: Scan | None  # its links as stored, if the request may be conditional
    opt_outs: str  # what the site's own files reserve of it
    wanted: Wanted
    renderer: "Renderer | None"
    seconds: float = 0.0
    reply: Reply | None = None
    error: PageError | None = None
    listing: sitemaps.Listing | None = None
    scan: Scan = field(default_factory=Scan)
    digest: str = ""
    warc_record: bytes = b""

    @property
    def not_modified(self) -> bool:
        return self.stored is not None and self.reply is not None and self.reply.status == 304

    def make(self, client: Client) -> "Visit":
        started = time.monotonic()
        try:
            self.reply = reply = client.send(self._request())
            if not self.not_modified:
                self.error = failure(reply)
                if self.error is None and self.renderer and self._needs_rendering(reply, self.renderer, client):
                    self.reply = reply = self.renderer.render(reply)
                if self.error is None and reply.status not in REDIRECTS:
                    with _turn_to_parse(reply):
                        self._read(reply, client)
            reply.body = b""
        except PageError as error:
            self.error = error
        except Busy as busy:
            raise Park(busy.seconds, busy.why) from None
        self.seconds = time.monotonic() - started
        return self

    def _request(self) -> Request:
        if self.entry.kind == Entry.Kind.LISTING:
            return Request(self.entry.url, body_bytes=sitemaps.MAX_LISTING_BYTES)
        headers = if_changed(self.page.etag, self.page.last_modified) if self.stored and self.page else {}
        return Request(self.entry.url, headers=headers, wants=self._wants)

    def _wants(self, content_type: str) -> bool:
        if self.entry.source == Reason.EMBEDDED:
            return self.wanted.stores(content_type) or content.is_vague(content.declared_type(content_type))
        may_be_listing = self.entry.kind == Entry.Kind.START and content.declared_type(content_type).endswith("/xml")
        return may_be_listing or self.wanted.downloads(content_type)

    def _needs_rendering(self, reply: Reply, renderer: "Renderer", client: Client) -> bool:
        if self.entry.kind == Entry.Kind.LISTING or not renderer.can_render(reply):
            return False
        with _turn_to_parse(reply):
            return renderer.always or self._parse(scanning.is_shell, reply, client) is True

    def _parse(self, function: Callable[[Reply], Result], reply: Reply, client: Client) -> Result | PageError:
        if self.entry.suspect or len(reply.body) > SMALL_BYTES or leases.holders_at_work() > MANY_SLICES:
            return client.parse(function, reply)
        return sandbox.attempt(function, reply)

    def _read(self, reply: Reply, client: Client) -> None:
        media = content.LISTING if self.entry.kind == Entry.Kind.LISTING else content.media_type(reply)
        is_api = platforms.for_url(reply.url).is_api
        if media == content.LISTING and (self.entry.kind == Entry.Kind.LISTING or not is_api):
            self.listing = sitemaps.parse_listing(reply.body, reply.content_type)
            return
        if not is_api and (content.is_vague(media) or not self._wants(media)):
            raise PageError(Reason.UNWANTED_TYPE, media)
        read = self._parse(partial(scanning.pack_and_scan, opt_outs=self.opt_outs, wanted=self.wanted), reply, client)
        # A page that cannot be scanned is stored all the same, and `extract` gives the reason.
        download = scanning.pack(reply, self.opt_outs) if isinstance(read, PageError) else read
        self.scan, self.digest, self.warc_record = download.scan, download.digest, download.warc_record
