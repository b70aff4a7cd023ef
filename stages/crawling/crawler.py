"""The crawl loop. It takes entries from the frontier, host by host, and each goes through four steps:

decide    whether it needs a request     `decisions`
request   it, in any thread              `visits`
conclude  what the reply means           `conclusions`
commit    that result                    `commits`
"""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial

from django.conf import settings

from crawlmgr.engine import platforms, urls
from crawlmgr.engine.fetching.client import Client
from crawlmgr.engine.fetching.fetcher import Fetcher
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy.traps import Traps
from sites.models import Rendering
from stages.corpus.tombstones import Tombstones
from stages.crawling import probes, sessions, sources
from stages.crawling.breaker import Breaker, HostDown
from stages.crawling.commits import Committer
from stages.crawling.conclusions import Concluder
from stages.crawling.decisions import Decider
from stages.crawling.frontier import Frontier
from stages.crawling.gate import SHORT_WAIT, HostGate
from stages.crawling.results import Redirected, Result
from stages.crawling.revisits import Revisits
from stages.crawling.visits import Visit
from stages.execution.leases import Stopped
from stages.execution.slices import Park, RunFailed, Slice
from stages.models import Entry, Page

WINDOW = 100  # entries taken at a time


def drain(slice: Slice, last_kind: Entry.Kind) -> bool:
    """Work on the entries of the kinds up to `last_kind` for one slice. Whether none is left."""
    with Crawler(slice, last_kind) as crawler:
        return crawler.run()


class Crawler(ExitStack):
    def __init__(self, slice: Slice, last_kind: Entry.Kind) -> None:
        super().__init__()
        self.slice, self.last_kind = slice, last_kind
        site, tombstones = slice.site, Tombstones()
        slice.holder.watch_options(site)
        with slice.transaction():
            self.frontier = frontier = Frontier.resume(slice.run, slice.stage_runs, tombstones)
        access, traps = sessions.resume(site, frontier.checkpoint), Traps(bytes(frontier.checkpoint.traps))
        self.gate = HostGate(slice)
        self.breaker = Breaker(slice.run, frontier.checkpoint.hosts, self.gate)
        self.revisits = Revisits(slice)
        self.fetcher = Fetcher(
            Client(self.gate, access, settings.LIMITS),
            self.gate.obey,
            site.render,
            is_taken_down=tombstones.cover,
            remembered=partial(sessions.remembered, slice),
            owner=f"run {slice.run.pk} {slice.run.created_at}",
            licence=site.licence,
        )
        self.decider = Decider(site, frontier, self.fetcher, self.breaker, traps, self.revisits)
        frontier.is_doubtful = self.decider.is_doubtful
        self.concluder = Concluder(site, self.gate, self.breaker, traps)
        self.committer = self.enter_context(Committer(slice, frontier, access, self.breaker, traps))
        self.callback(self.gate.release)
        self.callback(self.fetcher.client.close)
        self._pool = self.enter_context(ThreadPoolExecutor(site.connections))
        self._window: deque[Entry] = deque()  # taken, and not yet decided on
        self._open: dict[int, Entry] = {}  # taken, and without a result
        self._under_way: deque[Future[Visit]] = deque()
        self._parked: dict[str, Park] = {}  # hosts that cannot be asked now; the run goes on with its others
        self._has_begun = False

    def run(self) -> bool:
        try:
            finished = self._crawl()
        except (Park, RunFailed, Stopped):
            self.committer.commit(final=True)
            raise
        self.committer.commit(final=True)
        if finished and not self.frontier.has_landed():
            raise RunFailed(*self.frontier.why_no_start())
        return finished

    def _crawl(self) -> bool:
        while self._has_time:
            self.slice.check()
            self._parked = {host: park for host, park in self._parked.items() if park.seconds}
            in_time = max(1, int(self.slice.seconds_left / max(self.gate.site_delay, 0.01)) + 1)
            room = min(WINDOW, self.committer.pages_left, in_time)
            if room <= 0:
                self.committer.give_up(Reason.PAGE_LIMIT)
            if room > 0 and (entries := self._take(room)):
                self._crawl_host(entries)
            elif not self._find_more():
                return True
        return False

    def _take(self, room: int) -> list[Entry]:
        with self.committer.flushed():
            return self.frontier.take(self.last_kind, room, self._parked)

    def _crawl_host(self, entries: list[Entry]) -> None:
        self._window, self._open = deque(entries), {entry.pk: entry for entry in entries}
        host, pages = entries[0].host, self.revisits.pages(entries)
        interruption = None
        try:
            while (self._window and self._has_time) or self._under_way:
                if self._window and self._has_time and self._may_add_request(self._window[0], pages):
                    entry, self._has_begun = self._window.popleft(), True
                    self._begin(entry, pages.get(entry.pk) or self.revisits.page_after_redirect(entry))
                else:
                    self._conclude(self._under_way.popleft().result())
                self.committer.commit_if_due()
        except (Park, HostDown) as error:
            interruption = error
            while self._under_way:
                with suppress(Park, HostDown):
                    self._conclude(self._under_way.popleft().result())
        self.committer.hand_back(self._open.values())
        if isinstance(interruption, Park):
            self._parked[host] = interruption
            self._has_begun &= interruption.seconds <= SHORT_WAIT  # or a slice that is out of time would never park
        elif interruption:
            self._give_up_host(interruption.host, interruption.error)

    def _begin(self, entry: Entry, page: Page | None) -> None:
        decision = self.decider.decide(entry, page)
        if not isinstance(decision, Visit):
            return self._record(entry, decision)
        self.gate.hold(platforms.host_for(entry.url))
        if self.gate.connections == 1 or self._goes_alone(entry):
            return self._conclude(decision.make(self.fetcher))
        return self._under_way.append(self._pool.submit(decision.make, self.fetcher))

    def _conclude(self, visit: Visit) -> None:
        if visit.awaits_licences:
            wait(self._under_way)  # a licence may be on another host, whose lease takes the place of this one
            visit.read_licensed(self.fetcher)
        self._record(visit.entry, self.concluder.conclude(visit))

    def _record(self, entry: Entry, result: Result) -> None:
        del self._open[entry.pk]
        if not isinstance(result, Redirected):
            self.committer.record(entry, result)
        elif hop := self.committer.redirect(entry, result, self._window):
            self._window = deque([hop, *(other for other in self._window if other != hop)])
            self._open[hop.pk] = hop

    @property
    def _has_time(self) -> bool:
        """Always for one entry, so that a run gets on even if setting a slice up uses all its time."""
        return self.slice.seconds_left > 0 or not self._has_begun

    def _may_add_request(self, entry: Entry, pages: dict[int, Page]) -> bool:
        """Only plain requests go out side by side. One that may need another host's lease goes alone."""
        if not self._under_way:
            return True
        rules, page = self.fetcher.rules, pages.get(entry.pk)
        is_known = (
            rules.need_no_request(entry.url) and not entry.hops and rules.has_licences((page and page.licences) or ())
        )
        plain = is_known and not self.breaker.is_open(entry.host)
        return plain and not self._goes_alone(entry) and len(self._under_way) < self.gate.connections

    def _goes_alone(self, entry: Entry) -> bool:
        return self.slice.site.render != Rendering.OFF or platforms.for_url(entry.url) is not platforms.GENERAL

    def _give_up_host(self, host: str, error: PageError) -> None:
        """The run fails with it only if it is a start URL's host that has been serving pages."""
        if not self.frontier.has_landed(host):
            return self.committer.give_up(error.reason, error.detail, host)
        self.committer.give_up(Reason.HOST_DOWN, detail := f"{host}: {error}", host)
        if self.breaker.health(host).good_url:
            raise RunFailed(Reason.HOST_DOWN, detail)
        return None

    def _find_more(self) -> bool:
        """Nothing can be taken now. Whether there may be more, after adding entries or a short wait."""
        if origin := self.frontier.origin_to_seed():
            found = []
            with suppress(PageError):  # the next page that is asked for meets the same, and deals with it
                found = sources.sitemaps(origin, self.fetcher.rules.robots(origin))
                found += probes.first(origin, self.frontier.scope.roots)
            self.frontier.note_seeded(origin)
            self.committer.add(self.frontier.worth_trying(found))
            return True
        waits = list(self._parked.values())
        if (retry := self.frontier.seconds_to_next_retry(self.last_kind, self._parked)) is not None:
            waits.append(Park(retry, "waiting to ask again for pages that failed"))
        if waits:
            soonest = min(waits, key=lambda park: park.until)
            if soonest.seconds > SHORT_WAIT or soonest.host:
                raise soonest
            self.gate.release()
            self.slice.sleep(soonest.seconds)
            return True
        if self._probe_further() or self.committer.add_known_pages():
            return True
        return self.last_kind == Entry.Kind.PAGE and self.committer.review_traps()

    def _probe_further(self) -> bool:
        """Whether there was an origin to do it for."""
        if not (origin := self.frontier.origin_to_probe()):
            return False
        found = []
        with suppress(PageError):
            if not self.fetcher.rules.robots(origin).sitemaps:
                self.committer.commit()  # for the fate of the usual place
                found = (
                    probes.others(origin)
                    if urls.key(origin + probes.USUAL) in probes.in_vain(self.slice.run.pk)
                    else []
                )
        self.frontier.checkpoint.probed.append(origin)
        self.committer.add(self.frontier.worth_trying(found))
        return True
