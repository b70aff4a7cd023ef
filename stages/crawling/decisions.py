"""Deciding whether an entry needs a request."""

import time
from contextlib import suppress
from dataclasses import dataclass

from crawlmgr.engine.fetching.fetcher import Fetcher
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import opt_outs
from crawlmgr.engine.policy.traps import Lead, Traps
from sites.models import Site
from stages.crawling.breaker import Breaker, may_pass
from stages.crawling.frontier import Frontier, lead
from stages.crawling.results import NoPage, Result, Reused, SetAside
from stages.crawling.revisits import Revisits
from stages.crawling.sources import Found
from stages.crawling.visits import Visit
from stages.models import Entry, Page


@dataclass
class Decider:
    site: Site
    frontier: Frontier
    fetcher: Fetcher
    breaker: Breaker
    traps: Traps
    revisits: Revisits

    def decide(self, entry: Entry, page: Page | None) -> Visit | Result:
        """The visit to make, or else the entry's result. Raises `Park` or `HostDown` if its host cannot be asked."""
        is_listing, started = entry.kind == Entry.Kind.LISTING, time.monotonic()
        if refusal := self._refusal_since(entry):
            return NoPage(refusal)
        if self._looks_like_trap(entry, page):
            return SetAside()
        if is_listing and self.frontier.queued_pages > self.site.max_pages:
            return NoPage(Reason.PAGE_LIMIT)
        try:
            self.fetcher.admit(entry.url)
            self.breaker.probe(entry.host, self.fetcher.client)
            of_site = self.fetcher.permit(entry.url, None if is_listing else self.site.purpose)
        except PageError as error:
            if may_pass(error) or error.reason is Reason.TIMED_OUT:
                self.breaker.trip(entry.host, error, time.monotonic() - started)
            return NoPage(error.reason, error.detail)
        stored = self.revisits.stored_scan(page) if page and self._has_same_terms(page, of_site) else None
        if page and stored and not self.revisits.is_due(entry, page):
            self.traps.count(lead(entry), new=not page.trail)
            return Reused(page, stored, Reason.NOT_DUE)
        if page and stored and self.revisits.is_doubtful(page):
            page.last_modified = ""
        return Visit(entry, page, stored, opt_outs.as_header(of_site), self.site.wanted)

    def is_doubtful(self, item: Found) -> bool:
        """Whether robots.txt or a trap would keep this URL from being fetched, as far as is known without a request."""
        rules = self.fetcher.rules
        if rules.need_no_request(item.url) and not rules.allow(item.url):
            return self.fetcher.client.is_under_robots_txt(item.url)
        is_judged = self.site.detect_traps and item.source is Reason.LINKED
        return is_judged and bool(self.traps.closed_lane(Lead(item.url, item.found_on, item.trail)))

    def _refusal_since(self, entry: Entry) -> Reason | None:
        """By options that have changed since the entry was queued."""
        site = self.site
        if entry.kind != Entry.Kind.PAGE:
            return None
        if site.exclude and self.frontier.scope.refusal(entry.url, anywhere=True) is Reason.EXCLUDED:
            return Reason.EXCLUDED
        return Reason.DEPTH_LIMIT if site.max_depth is not None and entry.depth > site.max_depth else None

    def _has_same_terms(self, page: Page, of_site: list[opt_outs.OptOut]) -> bool:
        """The site's files, and the licences that the page links to, can change while the page does not."""
        with suppress(PageError):
            return page.opt_outs == opt_outs.as_header(of_site + self.fetcher.licensed(page.url, page.licences or ()))
        return False

    def _looks_like_trap(self, entry: Entry, page: Page | None) -> bool:
        """What a sitemap lists or once gave a record never does."""
        if not self.site.detect_traps:
            return False
        vouched_for = entry.source != Reason.LINKED or (page and (page.records or page.led_to_record))
        return not (vouched_for or entry.hops) and bool(self.traps.closed_lane(lead(entry)))
