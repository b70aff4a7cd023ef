"""A look at a site before it is crawled. It keeps nothing, and is as guarded and polite as a run."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest

from crawlmgr.engine import content, platforms, urls
from crawlmgr.engine.discovery import sitemaps
from crawlmgr.engine.extraction import extract_page
from crawlmgr.engine.fetching import scanning
from crawlmgr.engine.net.politeness import Busy
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy.scope import moved_root
from crawlmgr.engine.records import Record
from crawlmgr.engine.replies import Reply, Request
from sites.models import Reach, Site
from stages.execution.leases import LeaseLost, Stopped
from stages.execution.slices import Park
from stages.on_demand import requester

PAGES = 4
LISTINGS = 4


@dataclass
class RobotsCheck:
    url: str
    allowed: bool  # the start URL, or where it lands
    detail: str
    crawl_delay: float = 0.0


@dataclass
class Sample:
    """A listing with its number of URLs, or a page with its records, or why either gave none."""

    url: str
    reason: Reason
    detail: str = ""
    urls: int = 0
    records: list[Record] = field(default_factory=list)


@dataclass
class Preview:
    robots: RobotsCheck | None = None
    listings: list[Sample] = field(default_factory=list)
    pages: list[Sample] = field(default_factory=list)
    cut_short: str = ""  # why


def preview(site: Site) -> Preview:
    """Of the first start URL. The site need not be saved."""
    with closing(requester.Requester(site)) as errand:
        look = _Look(errand)
        try:
            look.around()
        except Park as park:
            look.found.cut_short = requester.why_parked(park)
        except Busy as busy:
            look.found.cut_short = busy.why
        except (Stopped, LeaseLost):
            look.found.cut_short = f"a preview may take only {requester.SECONDS} s"
    return look.found


class _Look:
    def __init__(self, errand: requester.Requester) -> None:
        self.errand, self.site, self.fetcher = errand, errand.site, errand.fetcher
        self.found = Preview()
        self.scope = self.site.scope_under([])
        self.named_listings: list[str] = []
        self.linked: list[str] = []
        self.listed: list[str] = []

    def around(self) -> None:
        start = self.site.start_urls[0]
        if (landed := self._visit(start, is_start=True)) is None:
            return
        seen = {urls.key(start), urls.key(landed)}
        if self.fetcher.client.is_under_robots_txt(landed) and platforms.for_url(landed).reads_sitemaps:
            origin = urls.origin(landed)
            announced = (urls.resolve(url, origin) for url in self.fetcher.rules.robots(origin).sitemaps)
            self.named_listings[:0] = filter(None, announced)
            for url in _first_unseen(chain(self.named_listings, [f"{origin}/sitemap.xml"]), seen, LISTINGS):
                self._read_listing(url, guessed=url not in self.named_listings)
        candidates = filter(None, chain.from_iterable(zip_longest(self.listed, self.linked)))
        for url in _first_unseen((url for url in candidates if not self.scope.refusal(url)), seen, PAGES - 1):
            self._visit(url)

    def _visit(self, url: str, *, is_start: bool = False) -> str | None:
        """Returns where it landed, if it could be read."""
        landed, request = None, Request(url) if is_start else Request(url, wants=self.site.wanted.downloads)
        try:
            reply = self.fetcher.get(request, self._admit_start if is_start else self._admit_page, self.site.purpose)
            landed = reply.url
            if is_start:
                root = moved_root(self.site.root(url), url, landed, whole_host=self.site.scope == Reach.HOST)
                self.scope = self.site.scope_under([root, *map(self.site.root, self.site.start_urls[1:])])
            if content.media_type(reply) == content.LISTING:
                self._note_listing(reply)
            else:
                self._note_page(reply, is_start=is_start)
        except PageError as error:
            self.found.pages.append(Sample(landed or url, error.reason, error.detail))
        return landed

    def _note_page(self, reply: Reply, *, is_start: bool) -> None:
        if is_start:
            scan = self.fetcher.client.parse(partial(scanning.scan, wanted=self.site.wanted), reply)
            if not isinstance(scan, PageError):
                self.linked, self.named_listings = scan.links, scan.listings
        if not self.scope.yields_record(reply.url):
            raise PageError(Reason.FOLLOW_ONLY)
        extract = partial(extract_page, source=self.site.slug, settings=self.site.extraction)
        records = self.fetcher.client.parse(extract, reply)
        if isinstance(records, PageError):
            raise records
        self.found.pages.append(Sample(reply.url, Reason.EXTRACTED, records=records))

    def _read_listing(self, url: str, *, guessed: bool) -> None:
        try:
            self._note_listing(self.fetcher.get(Request(url), self.errand.admit, None))
        except PageError as error:
            if not guessed:
                self.found.listings.append(Sample(url, error.reason, error.detail))

    def _note_listing(self, reply: Reply) -> None:
        listing = sitemaps.parse_listing(reply.body, reply.content_type)
        self.listed += filter(None, (urls.resolve(page.url, reply.url) for page in listing.pages[:1000]))
        self.named_listings += filter(None, (urls.resolve(url, reply.url) for url in listing.listings[:LISTINGS]))
        count = len(listing.pages) + len(listing.listings)
        self.found.listings.append(Sample(reply.url, Reason.LISTING_READ, urls=count))

    def _admit_page(self, url: str) -> None:
        self.errand.admit(url)
        if refusal := self.scope.refusal(url):
            raise PageError(refusal, f"it redirects to {url}")

    def _admit_start(self, url: str) -> None:
        self.errand.admit(url)
        if not self.fetcher.client.is_under_robots_txt(url):
            return
        origin = urls.origin(url)
        try:
            robots = self.fetcher.rules.robots(origin)
        except PageError as error:
            self.found.robots = RobotsCheck(f"{origin}/robots.txt", False, f"could not be read: {error}")
            raise
        allowed = robots.allows(url)
        detail = f"{'allows' if allowed else 'forbids'} {url}"
        self.found.robots = RobotsCheck(f"{origin}/robots.txt", allowed, detail, robots.crawl_delay)


def _first_unseen(candidates: Iterator[str], seen: set[str], limit: int) -> Iterator[str]:
    for url in candidates:
        if limit and urls.key(url) not in seen:
            seen.add(urls.key(url))
            limit -= 1
            yield url
