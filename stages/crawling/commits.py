"""Writing a slice's results.

Links, retries and redirects are flushed as the slice goes, since doing them twice is harmless. Pages and their fates
wait for a commit, with their files. Entries stay in flight until then, so after a crash just those are fetched again.
"""

import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from crawlmgr.db import database
from crawlmgr.engine.discovery.sitemaps import MAX_LISTED_URLS
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.outcomes import USE_NO_PAGE, Reason, pages_used
from crawlmgr.engine.policy.traps import Lead, Traps
from stages import live
from stages.crawling import redirects, sessions, sources
from stages.crawling.batches import PendingBatch
from stages.crawling.breaker import Breaker
from stages.crawling.frontier import Frontier, lead
from stages.crawling.results import Fetched, Listed, NoPage, Redirected, Result, Retry, Reused, SetAside
from stages.crawling.sources import Found
from stages.execution.slices import Slice
from stages.files import StorageDown
from stages.models import QUICK_DELAY, Entry

Kind, Status = Entry.Kind, Entry.Status

MAX_FOUND = 2000  # URLs kept in memory, and written in one transaction


class Committer:
    """The cookies in `access`, the breaker and the traps are saved along with the results."""

    def __init__(self, slice: Slice, frontier: Frontier, access: Access, breaker: Breaker, traps: Traps) -> None:
        self._slice, self._frontier = slice, frontier
        self._access, self._breaker, self._traps = access, breaker, traps
        self.pages_left = slice.site.max_pages - pages_used(slice.stage_runs["fetch"].reasons)
        self._batch = self._new_batch()
        self._found: list[Found] = []
        self._retries: list[tuple[Entry, float]] = []
        self._moves: dict[int, list[Entry]] = {Status.WAITING: [], Status.SET_ASIDE: []}
        self._handled, self._started = 0, time.monotonic()
        self._reported = self._started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._batch.close()
        if self._reported > self._started:
            live.withdraw(self._slice.run.pk)
        if isinstance(error, StorageDown):
            with self._slice.transaction():
                self._frontier.requeue_in_flight()

    def record(self, entry: Entry, result: Result) -> None:
        frontier = self._frontier
        match result:
            case Fetched(visit, trail):
                self.add(frontier.found_on_page(entry, visit.scan, trail))
                self._batch.add_download(visit, trail)
                self._count(entry, Reason.FETCHED)
            case Reused(page, scan, reason):
                self.add(frontier.found_on_page(entry, scan, page.trail))
                self._batch.add_known(entry, page, reason, scan.body_bytes)
                self._count(entry, reason)
            case Listed(listing, with_dates):
                self.add(frontier.found_in_listing(entry, listing, with_dates=with_dates))
                count = len(listing.pages) + len(listing.listings)
                cut = ", which is the limit; any more were left out" if count >= MAX_LISTED_URLS else ""
                self.record(entry, NoPage(Reason.LISTING_READ, f"{count:,} URLs{cut}"))
            case NoPage(reason, detail):
                if reason is Reason.RESERVED:  # the site is up, and its sitemaps may list pages that are not reserved
                    frontier.note_landing(entry)
                self._batch.add_fate(entry, reason, detail)
                self._count(entry, reason)
            case Retry(seconds):
                self._retries.append((entry, seconds))
            case SetAside():
                self._moves[Status.SET_ASIDE].append(entry)

    def redirect(self, entry: Entry, result: Redirected, window: Container[Entry]) -> Entry | None:
        """Written at once. Returns the hop if this slice is to take it next."""
        with self.flushed():
            hop = redirects.follow(self._frontier, entry, result.target, result.status)
            if hop and hop is not entry and hop.status == Status.WAITING and hop.host == entry.host:
                self._frontier.mark([hop], Status.IN_FLIGHT)
            elif hop is not entry and hop not in window:
                hop = None
            self._save_checkpoint()
        return hop

    def hand_back(self, entries: Iterable[Entry]) -> None:
        self._moves[Status.WAITING] += entries

    def give_up(self, reason: Reason, detail: str = "", host: str | None = None) -> None:
        """On all entries that are left, or on those of one host."""
        self.commit()
        with self._slice.transaction():
            self._frontier.settle_open(reason, detail, host)

    def add(self, found: Iterable[Found]) -> None:
        for item in found:
            self._found.append(item)
            if len(self._found) >= MAX_FOUND:
                self._slice.check()
                with self._slice.transaction():
                    self._flush()

    def add_known_pages(self) -> bool:
        """Whether this was the moment for it."""
        if not self._frontier.awaits_known_pages:
            return False
        for found in self._slice.checking(sources.known(self._slice.site)):
            with self._slice.transaction():
                sources.forget_refused(self._slice.site, self._frontier.admit(found))
        self._frontier.note_known_pages()
        return True

    def review_traps(self) -> bool:
        """Whether any entry that was set aside has been cleared of suspicion. If none has, they are a trap."""
        aside, cleared = self._frontier.entries.filter(status=Status.SET_ASIDE), False
        for rows in database.in_pieces(aside, "url", "found_on", "trail", size=500):
            if ids := [pk for pk, *way in rows if not self._traps.closed_lane(Lead(*way))]:
                cleared = True
                with self._slice.transaction():
                    Entry.objects.filter(id__in=ids).update(status=Status.WAITING)
        while not cleared and (trapped := list(aside[:500])):
            for entry in trapped:
                self._batch.add_fate(entry, Reason.TRAP, self._traps.closed_lane(lead(entry)) or "")
            self.commit()
        return cleared

    def commit_if_due(self) -> None:
        if self._batch.is_due:
            self.commit()

    def commit(self, *, final: bool = False) -> None:
        self._batch.write_files()
        with self.flushed(self._traps.save()):
            self._batch.write_rows(self._frontier)
            if final:
                self._frontier.requeue_in_flight()
        self._batch.close()
        self._batch = self._new_batch()
        self._report(now=self._reported > self._started)

    @contextmanager
    def flushed(self, traps: bytes | None = None) -> Iterator[None]:
        """A transaction in which the frontier is up to date."""
        with self._slice.transaction():
            self._flush(traps)
            yield

    def _flush(self, traps: bytes | None = None) -> None:
        for status, entries in self._moves.items():
            self._frontier.mark(entries, status)
            entries.clear()
        for entry, seconds in self._retries:
            self._frontier.put_off(entry, seconds)
        self._frontier.admit(self._found)
        self._retries, self._found = [], []
        self._save_checkpoint(traps)

    def _save_checkpoint(self, traps: bytes | None = None) -> None:
        self._frontier.save_checkpoint(sessions.saved(self._access), self._breaker.save(), traps)

    def _new_batch(self) -> PendingBatch:
        used = self._slice.site.max_pages - self.pages_left
        return PendingBatch(self._slice, used, min(self._frontier.queued_pages - used, self.pages_left))

    def _count(self, entry: Entry, reason: Reason) -> None:
        self.pages_left -= entry.kind != Kind.LISTING and reason not in USE_NO_PAGE
        self._handled += 1
        self._report()

    def _report(self, *, now: bool = False) -> None:
        clock = time.monotonic()
        # At one page a second, a report for each would be a good part of the work.
        is_seldom = self._reported > self._started and self._slice.site.delay >= QUICK_DELAY
        if now or clock - self._reported >= (5 if is_seldom else 1):
            self._reported = clock
            rate = self._handled / (clock - self._started)
            live.report(self._slice.run.pk, live.Fetching(self._batch.pages_settled, rate))
