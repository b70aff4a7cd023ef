"""Takes entries from the frontier, host by host, and requests them."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from django.conf import settings

from crawlmgr.engine import platforms, urls
from crawlmgr.engine.fetching.client import Client, failure
from crawlmgr.engine.fetching.site_rules import SiteRules
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import opt_outs
from crawlmgr.engine.replies import Request
from sites.models import Rendering
from stages.crawling import site_files, sources
from stages.crawling.breaker import may_pass
from stages.crawling.frontier import OPEN
from stages.crawling.gate import SHORT_WAIT, HostGate
from stages.crawling.ledger import Ledger
from stages.crawling.outcomes import Outcomes
from stages.crawling.visits import Visit
from stages.execution.leases import Stopped
from stages.execution.slices import Park, RunFailed, Slice
from stages.models import Entry, Page

if TYPE_CHECKING:
    from crawlmgr.engine.fetching.rendering import Renderer

Kind, Status = Entry.Kind, Entry.Status

WINDOW = 100  # entries taken at a time


def drain(slice: Slice, last_kind: Entry.Kind) -> bool:
    """Work on the entries of the kinds up to `last_kind` for one slice. Whether none is left."""
    with ExitStack() as stack:
        ledger = stack.enter_context(Ledger(slice))
        gate = HostGate(slice)
        stack.callback(gate.release)
        client = Client(gate, ledger.access, settings.LIMITS)
        stack.callback(client.close)
        pool = stack.enter_context(ThreadPoolExecutor(slice.site.connections))
        try:
            finished = Crawler(slice, last_kind, ledger, gate, client, pool).run()
        except (Park, RunFailed, Stopped):
            ledger.commit(final=True)
            raise
        ledger.commit(final=True)
    if finished and not ledger.checkpoint.landed:
        raise RunFailed(*ledger.why_no_start())
    return finished


class Crawler:
    def __init__(
        self,
        slice: Slice,
        last_kind: Entry.Kind,
        ledger: Ledger,
        gate: HostGate,
        client: Client,
        pool: ThreadPoolExecutor,
    ) -> None:
        self.slice, self.last_kind, self.ledger = slice, last_kind, ledger
        self.gate, self.client, self.pool = gate, client, pool
        self.rules = SiteRules(client, gate.obey, partial(site_files.remembered, slice))
        self.outcomes = Outcomes(ledger, gate)
        self.wanted = slice.site.wanted
        self.renderer = None if slice.site.render == Rendering.OFF else self._renderer()
        self._parked: dict[str, Park] = {}  # hosts that cannot be asked now; the run goes on with its others
        self._under_way: deque[Future[Visit]] = deque()
        self._has_begun = False

    @property
    def _has_time(self) -> bool:
        """Always for one entry, so that a run gets on even if setting a slice up uses all its time."""
        return self.slice.seconds_left > 0 or not self._has_begun

    def run(self) -> bool:
        while self._has_time:
            self.slice.check()
            self._parked = {host: park for host, park in self._parked.items() if park.seconds}
            in_time = max(1, int(self.slice.seconds_left / max(self.gate.site_delay, 0.01)) + 1)
            room = min(WINDOW, self.ledger.pages_left, in_time)
            if room <= 0:
                self.ledger.give_up(self.ledger.frontier.entries.filter(status__in=OPEN), Reason.PAGE_LIMIT)
            if room > 0 and self.ledger.take(self.last_kind, room, self._parked):
                self._work_through_window()
            elif not self._find_more():
                return True
        return False

    def _work_through_window(self) -> None:
        window = self.ledger.window
        host, pages = window[0].host, self.ledger.revisits.pages(window)
        try:
            while (window and self._has_time) or self._under_way:
                if window and self._has_time and self._may_add_request(window[0]):
                    entry, self._has_begun = window[0], True
                    self._begin(entry, pages.get(entry.pk) or self.ledger.page_after_redirect(entry))
                else:
                    self.outcomes.conclude(self._under_way.popleft().result())
                self.ledger.commit_if_due()
        except Park as park:
            self._parked[host] = park
            while self._under_way:
                if not isinstance(self._under_way[0].exception(), Park):
                    self.outcomes.conclude(self._under_way[0].result())
                self._under_way.popleft()
        self.ledger.hand_back()

    def _may_add_request(self, entry: Entry) -> bool:
        """Only plain requests go out side by side: what may change the host that is held goes alone."""
        if not self._under_way:
            return True
        plain = self.rules.need_no_request(entry.url) and not self.ledger.breaker.is_open(entry.host)
        return plain and not self._goes_alone(entry) and len(self._under_way) < self.gate.connections

    def _goes_alone(self, entry: Entry) -> bool:
        return self.renderer is not None or platforms.for_url(entry.url) is not platforms.GENERAL

    def _renderer(self) -> "Renderer":
        from crawlmgr.engine.fetching.rendering import Renderer

        always = self.slice.site.render == Rendering.ALWAYS
        return Renderer(
            self.client, self._may_load, always=always, owner=f"run {self.slice.run.pk} {self.slice.run.created_at}"
        )

    def _may_load(self, url: str) -> bool:
        return not self.ledger.frontier.tombstones.cover(url) and self.rules.allow(url)

    def _begin(self, entry: Entry, page: Page | None) -> None:
        ledger = self.ledger
        if ledger.holds_as_trap(entry, page) or ledger.skips_listing(entry):
            return None
        if ledger.frontier.tombstones.cover(entry.url):
            return ledger.settle(entry, Reason.TAKEN_DOWN)
        started, platform = time.monotonic(), platforms.for_url(entry.url)
        host, under_robots = urls.host(platform.address(entry.url)), self.client.is_under_robots_txt(entry.url)
        self.gate.obey(host, platform.delay)
        try:
            self._probe(entry.host)
            allowed = not under_robots or self.rules.allow(entry.url)
        except PageError as error:
            return self.outcomes.host_failed(entry, error, time.monotonic() - started)
        if not allowed:
            return ledger.settle(entry, Reason.ROBOTS_FORBIDS, platform.when_forbidden, gone=True)
        reserved = self.rules.opt_outs(entry.url) if under_robots else []
        try:
            opt_outs.refuse(reserved if entry.kind != Kind.LISTING else [], self.slice.site.purpose)
        except PageError as error:
            ledger.note_landing(entry)  # the site is up, and its sitemaps may list pages that are not reserved
            return ledger.settle(entry, error.reason, error.detail, gone=True)
        signals = opt_outs.as_header(reserved)
        stored = ledger.revisits.stored_scan(page) if page and page.opt_outs == signals else None
        if page and stored and not ledger.revisits.is_due(entry, page):
            return self.outcomes.reuse(entry, page, stored, Reason.NOT_DUE)
        self.gate.hold(host)
        visit = Visit(ledger.send_off(entry), page, stored, signals, self.wanted, self.renderer)
        if self.gate.connections == 1 or self._goes_alone(entry):
            return self.outcomes.conclude(visit.make(self.client))
        return self._under_way.append(self.pool.submit(visit.make, self.client))

    def _probe(self, host: str) -> None:
        """After many failures in a row, ask for a page that worked. If it still does, those pages were at fault."""
        breaker = self.ledger.breaker
        if breaker.is_open(host) and (url := breaker.health(host).good_url):
            reply = self.client.send(Request(url, "HEAD"))
            if (error := failure(reply)) and may_pass(error) and reply.status != 501:
                raise error
            breaker.answered(host)
            self.gate.pace.penalty = 0

    def _find_more(self) -> bool:
        """Nothing can be taken now. Whether there may be more, after adding entries or a short wait."""
        ledger, checkpoint = self.ledger, self.ledger.checkpoint
        for origin in checkpoint.landed:
            if origin not in checkpoint.seeded:
                try:
                    found = sources.sitemaps(origin, self.rules.robots(origin))
                except PageError:  # the next page that is asked for meets the same, and deals with it
                    found = []
                checkpoint.seeded.append(origin)
                ledger.add(found)
                return True
        waits = list(self._parked.values())
        if (retry := ledger.frontier.seconds_to_next_retry(self.last_kind, self._parked)) is not None:
            waits.append(Park(retry, "waiting to ask again for pages that failed"))
        if waits:
            soonest = min(waits, key=lambda park: park.until)
            if soonest.seconds > SHORT_WAIT or soonest.host:
                raise soonest
            self.gate.release()
            self.slice.sleep(soonest.seconds)
            return True
        return ledger.add_known_pages() or (self.last_kind == Kind.PAGE and ledger.review_held())
