"""The engine's `read` inside the application: under the fleet's politeness, and with nothing added to the corpus."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from django.core.cache import caches

from crawlmgr.engine.library.readings import Reading, UrlReader
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.net.logins import Login
from crawlmgr.engine.outcomes import PageError, Reason
from sites.models import Site
from stages.corpus import tombstones
from stages.execution.leases import LeaseLost, Stopped
from stages.execution.slices import Park
from stages.on_demand import requester

MAX_URLS = 20
PATIENCE = 15  # seconds, for hosts that a crawl or another read holds
MAX_CACHED_BYTES = MEBIBYTE  # packed


def read(urls: list[str], site: Site, max_age: float, *, keep_replies: bool = False) -> list[Reading]:
    """With the options of a site. If that is a saved one, only its own hosts are asked."""
    with closing(requester.Requester(site, _ReplyCache(), PATIENCE)) as requests:
        url_reader = UrlReader(
            requests.fetcher,
            site.extraction,
            max_age,
            site.slug if site.pk else "",
            partial(_admit, site),
            keep_replies,
        )
        readings = {url: _read(url_reader, url) for url in dict.fromkeys(urls)}
    return [readings[url] for url in urls]


def _read(url_reader: UrlReader, url: str) -> Reading:
    try:
        reading = url_reader.read(url)
        kept = tombstones.without_copies(reading.records, url_reader.source)
        return (
            replace(reading, records=kept)
            if kept or not reading.records
            else Reading(url, Reason.TAKEN_DOWN, "it is a copy")
        )
    except Park as park:
        return Reading(url, Reason.BUSY, requester.why_parked(park))
    except (Stopped, LeaseLost):
        return Reading(url, Reason.BUSY, f"a request may take only {requester.SECONDS} s")


def _admit(site: Site, url: str) -> None:
    """An admin allowed the site its private addresses or its proxy for its own hosts, and for no others."""
    if site.pk and not Login(site.start_urls, site.further_hosts).covers(url):
        raise PageError(Reason.OTHER_HOST, f"{url} is not on a host of {site.slug}")


class _ReplyCache:
    """A cache that fails costs only a request."""

    def get(self, key: str) -> bytes | None:
        with suppress(OSError):
            return caches["pages"].get(key)  # type: ignore[no-any-return]
        return None

    def set(self, key: str, value: bytes) -> None:
        if len(value) <= MAX_CACHED_BYTES:
            with suppress(OSError):
                caches["pages"].set(key, value)
