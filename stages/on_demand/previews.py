"""A look at a site before it is crawled. It keeps nothing, and is as guarded and polite as a run."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, zip_longest

from crawlmgr.engine import content, urls
from crawlmgr.engine.discovery import sitemaps
from crawlmgr.engine.extraction import extract_page
from crawlmgr.engine.fetching import scanning
from crawlmgr.engine.fetching.fetcher import Fetcher
from crawlmgr.engine.net.politeness import Busy
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.records import Record
from crawlmgr.engine.replies import Reply
from crawlmgr.web.formatting import counted
from sites import roots
from sites.models import Reach, Site
from stages.advising import keeping, rules
from stages.advising.evidence import REFUSALS, Evidence
from stages.corpus import tombstones
from stages.crawling import probes, sources, visits
from stages.crawling.sources import Found
from stages.execution.leases import LeaseLost, Stopped
from stages.execution.slices import Park
from stages.models import Advice, Entry
from stages.on_demand import requester

Kind = Entry.Kind

PAGES = 4
LISTINGS = 4
GUESSES = 3  # more, besides those; each costs the site's delay


@dataclass
class RobotsCheck:
    url: str
    allowed: bool  # the start URL, or where it lands
    detail: str
    crawl_delay: float = 0.0
    was_read: bool = True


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
    advice: Advice | None = None  # as far as the start page shows it


def preview(site: Site) -> Preview:
    """Of the first start URL. The site need not be saved."""
    with closing(requester.Requester(site)) as requests:
        sampler = _Sampler(site, requests.fetcher)
        try:
            sampler.sample()
        except Park as park:
            sampler.preview.cut_short = requester.why_parked(park)
        except Busy as busy:
            sampler.preview.cut_short = busy.why
        except (Stopped, LeaseLost):
            sampler.preview.cut_short = f"a preview may take only {requester.SECONDS} s"
    sampler.advise()
    return sampler.preview


class _Sampler:
    """Finds URLs by a run's own `sources`, and visits a few of each kind."""

    def __init__(self, site: Site, fetcher: Fetcher) -> None:
        self.site, self.fetcher, self.preview = site, fetcher, Preview()
        self.scope = site.scope_under([])
        self.listings: list[Found] = []
        self.linked: list[Found] = []
        self.listed: list[Found] = []
        self.landed = ""
        self.lists_pages = False  # the start URL does, wherever they lie

    def sample(self) -> None:
        start = sources.start_urls(self.site)[0]
        if (landed := self._visit(start)) is None:
            return
        seen = {urls.key(start.url), urls.key(landed)}
        if self.site.read_sitemaps and sources.has_sitemaps(landed):
            *announced, guessed = sources.sitemaps(origin := urls.origin(landed), self.fetcher.rules.robots(origin))
            for found in _first_unseen(chain(announced, self.listings, [guessed]), seen, LISTINGS):
                self._visit(found)
            further = [*probes.first(origin, self.scope.roots), *probes.others(origin)]
            for found in _first_unseen(iter(further), seen, GUESSES):
                if not self.listed:
                    self._visit(found)
        pages = filter(None, chain.from_iterable(zip_longest(self.listed, self.linked)))
        for found in _first_unseen((one for one in pages if not self._refusal(one.url)), seen, PAGES - 1):
            self._visit(found)

    def advise(self) -> None:
        if not self.landed:
            return
        refusals = {one.url: self._refusal(one.url) for one in self.linked}
        listed = (one.url for one in self.listed if not self._refusal(one.url))
        inside = list(dict.fromkeys([self.landed, *(url for url, why in refusals.items() if not why), *listed]))
        seen = Evidence(
            self.site,
            starts=[self.landed],
            roots=list(self.scope.roots),
            records=len(inside),
            tally=f"{counted(len(inside), 'page')} found in scope",
            requested=inside,
            refused={reason: [url for url, why in refusals.items() if why is reason] for reason in REFUSALS},
            read=len(self.preview.pages),
            shells=sum(sample.reason is Reason.EMPTY_SHELL for sample in self.preview.pages),
            listed_past_limit=max(0, len(inside) - self.site.max_pages) if self.listed else 0,
        )
        self.preview.advice = next((one for one in rules.all_for(seen) if keeping.is_news(self.site, one)), None)

    def _refusal(self, url: str) -> Reason | None:
        return self.scope.refusal(url, anywhere=self.lists_pages)

    def _visit(self, found: Found) -> str | None:
        """Returns where it landed, if it could be read."""
        landed, purpose = None, None if found.kind == Kind.LISTING else self.site.purpose
        try:
            reply = self.fetcher.get(visits.request_for(found, self.site.wanted), partial(self._admit, found), purpose)
            landed = reply.url
            is_listing = visits.holds_listing(found, reply, content.media_type(reply))
            if found.kind == Kind.START:
                root = roots.of_listing(self.site, landed) if is_listing else None
                moved = {found.url: root or roots.after_redirect(self.site, found.url, landed)}
                self.scope, self.landed = roots.scope(self.site, moved), landed
                self.lists_pages = self.site.scope == Reach.AUTO and (is_listing or landed.endswith("/llms.txt"))
            (self._read_listing if is_listing else self._read_page)(replace(found, url=landed), reply)
        except PageError as error:
            if found.kind != Kind.LISTING:
                self.preview.pages.append(Sample(landed or found.url, error.reason, error.detail))
            elif found.found_on:  # nothing is wrong if there is none in the usual place
                self.preview.listings.append(Sample(found.url, error.reason, error.detail))
        return landed

    def _read_page(self, page: Found, reply: Reply) -> None:
        parse = self.fetcher.client.parse
        if page.kind == Kind.START:
            scan = parse(partial(scanning.scan, wanted=self.site.wanted), reply)
            if not isinstance(scan, PageError):
                root = roots.after_redirect(self.site, page.found_on, page.url, scan.links)
                self.scope = roots.scope(self.site, {page.found_on: root})
                self.linked += sources.linked(page, (self.scope.as_own(url) for url in scan.links))
                self.listings += sources.feeds(page, scan.listings)
        if not self.scope.yields_record(page.url):
            raise PageError(Reason.FOLLOW_ONLY)
        records = parse(partial(extract_page, source=self.site.slug, settings=self.site.extraction), reply)
        if isinstance(records, PageError):
            raise records
        if not (records := tombstones.without_copies(records, self.site.slug)):
            raise PageError(Reason.TAKEN_DOWN, "it is a copy")
        self.preview.pages.append(Sample(page.url, Reason.EXTRACTED, records=records))

    def _read_listing(self, found: Found, reply: Reply) -> None:
        listing = sitemaps.parse_listing(reply.body, reply.content_type)
        sample = sitemaps.Listing(listing.pages[:1000], listing.listings[:LISTINGS])
        for one in sources.listed(found, sample, with_dates=False):
            (self.listings if one.kind == Kind.LISTING else self.listed).append(one)
        count = len(listing.pages) + len(listing.listings)
        self.preview.listings.append(Sample(found.url, Reason.LISTING_READ, urls=count))

    def _admit(self, found: Found, hop: str) -> None:
        if found.kind == Kind.PAGE and (refusal := self._refusal(hop)):
            raise PageError(refusal, f"it redirects to {hop}")
        if found.kind == Kind.START and self.fetcher.client.is_under_robots_txt(hop):
            self._check_robots(hop)

    def _check_robots(self, url: str) -> None:
        origin = urls.origin(url)
        try:
            robots = self.fetcher.rules.robots(origin)
        except PageError as error:
            self.preview.robots = RobotsCheck(
                f"{origin}/robots.txt", False, f"could not be read: {error}", was_read=False
            )
            raise
        detail = f"{'allows' if (allowed := robots.allows(url)) else 'forbids'} {url}"
        self.preview.robots = RobotsCheck(f"{origin}/robots.txt", allowed, detail, robots.crawl_delay)


def _first_unseen(candidates: Iterator[Found], seen: set[str], limit: int) -> Iterator[Found]:
    for found in candidates:
        if limit and (key := urls.key(found.url)) not in seen:
            seen.add(key)
            limit -= 1
            yield found
