"""From a URL to its records, by way of the cache."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from crawlmgr.engine import platforms, urls
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.extraction import extract_items
from crawlmgr.engine.fetching.cache import age
from crawlmgr.engine.fetching.fetcher import Fetcher
from crawlmgr.engine.net.politeness import Busy
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.engine.records import Record
from crawlmgr.engine.replies import Reply, Request

_extracting = threading.BoundedSemaphore(2)  # each takes a child process, and a page takes milliseconds


@dataclass
class Reading:
    """One URL's records, or why it gave none."""

    url: str  # as it was given; a record has the URL at the end of any redirects
    reason: Reason
    detail: str = ""
    records: list[Record] = field(default_factory=list)
    cached: bool = False
    reply: Reply | None = field(default=None, repr=False, compare=False)  # if the reader keeps them, and it has records

    @property
    def text(self) -> str:
        return "\n\n".join(record.text for record in self.records)

    @property
    def error(self) -> str:
        """Empty if there are records."""
        return "" if self.records else self.reason.told(self.detail)


@dataclass
class UrlReader:
    fetcher: Fetcher
    settings: ExtractionSettings
    max_age: float
    source: str = ""  # by default, each URL's host
    admit: Callable[[str], None] = lambda url: None
    keeps_replies: bool = False

    def read(self, typed: str) -> Reading:
        try:
            url = urls.typed_page(typed)
        except ValueError as error:
            return Reading(typed, Reason.BAD_URL, str(error))
        url = urls.without_route(url) if self.fetcher.render == "off" else url
        source = self.source or urls.host(url)
        reading = self._read(url, source)
        for companion in platforms.for_url(url).companions(url) if reading.records else []:
            reading.records += self._read(companion, source).records
        reading.url = typed
        return reading

    def _read(self, url: str, source: str) -> Reading:
        try:
            reply, cached = self._reply(url)
        except PageError as error:
            return Reading(url, error.reason, error.detail)
        except Busy as busy:
            return Reading(url, Reason.BUSY, busy.why)
        extract = partial(extract_items, source=source, settings=self.settings)
        with _extracting:
            found = self.fetcher.client.parse(extract, reply)
        records = [] if isinstance(found, PageError) else found.records
        return Reading(
            url, found.reason, found.detail, records, cached, reply if records and self.keeps_replies else None
        )

    def _reply(self, url: str) -> tuple[Reply, bool]:
        cache = self.fetcher.cache
        known = cache.get(url) if cache else None
        if known and age(known) < self.max_age:
            for hop in (url, known.url):
                self.fetcher.admit(hop)
                self.admit(hop)
            return known, True
        request = Request(url, wants=Wanted(self.settings.content_types).downloads)
        reply = self.fetcher.get(request, self.admit, self.settings.purpose, known)
        if cache:
            cache.put(url, reply)
        return reply, False
