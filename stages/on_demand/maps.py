"""A quick list of a site's URLs, from its sitemaps and its first page."""

from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress

from crawlmgr.engine import content, urls
from crawlmgr.engine.discovery import sitemaps
from crawlmgr.engine.documents import Scan
from crawlmgr.engine.fetching.fetcher import Fetcher
from crawlmgr.engine.net.politeness import Busy
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.engine.replies import Request
from sites.models import Site
from stages.corpus.tombstones import Tombstones
from stages.crawling import sources
from stages.execution.leases import LeaseLost, Stopped
from stages.execution.slices import Park
from stages.on_demand import reads, requester


class Mapper:
    """`found` keeps their order. `cut_short` says why there may be more."""

    def __init__(self, site: Site, limit: int, wanted: Callable[[str], bool], *, subdomains: bool) -> None:
        self._site, self._limit, self._wanted, self._subdomains = site, limit, wanted, subdomains
        self._hosts = {urls.host(site.start_urls[0]).removeprefix("www.")}
        self._tombstones = Tombstones()
        self.found: dict[str, str] = {}
        self.cut_short = ""

    def explore(self, *, links: bool, listings: bool) -> None:
        """Raises `PageError` if the first page cannot be had."""
        with closing(requester.Requester(self._site, patience=reads.PATIENCE)) as requests:
            try:
                self._explore(requests.fetcher, links, listings)
            except (Stopped, LeaseLost):
                self.cut_short = f"a request may take only {requester.SECONDS} s"
            except (Park, Busy) as wait:
                self.cut_short = requester.why_parked(wait) if isinstance(wait, Park) else wait.why
        if self.cut_short and not self.found:
            raise PageError(Reason.BUSY, self.cut_short)

    def _explore(self, fetcher: Fetcher, links: bool, listings: bool) -> None:
        reply = fetcher.get(Request(self._site.start_urls[0]), lambda url: None, self._site.purpose)
        self._hosts.add(urls.host(reply.url).removeprefix("www."))
        if is_listing := content.media_type(reply) == content.LISTING:
            queue = deque([reply.url])
        else:
            origin = urls.origin(reply.url)
            queue = deque(one.url for one in sources.sitemaps(origin, fetcher.rules.robots(origin)) if listings)
        scan = fetcher.client.parse(content.scan, reply) if links and not is_listing else None
        for url in [reply.url, *scan.links] if isinstance(scan, Scan) else ():
            self._add(url)
        seen = set[str]()
        while queue and len(self.found) < self._limit:
            if (url := queue.popleft()) not in seen:
                seen.add(url)
                with suppress(PageError):
                    reply = fetcher.get(Request(url, body_bytes=sitemaps.MAX_LISTING_BYTES), lambda url: None, None)
                    listing = sitemaps.parse_listing(reply.body, reply.content_type)
                    queue += filter(None, (urls.resolve(one, reply.url) for one in listing.listings))
                    for page in listing.pages:
                        self._add(urls.resolve(page.url, reply.url))

    def _add(self, url: str | None) -> None:
        if not url or len(self.found) >= self._limit or Wanted().refuses_ending(url) or self._tombstones.cover(url):
            return
        host = urls.host(url).removeprefix("www.")
        if not self._hosts.isdisjoint(urls.domains(host) if self._subdomains else [host]) and self._wanted(url):
            self.found.setdefault(urls.key(url), urls.without_route(url))
