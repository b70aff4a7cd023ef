"""The bookkeeping of a crawling slice: what it has taken and found, and when that is written.

Links, retries and redirects are written as the slice goes, since doing them twice is harmless. Pages and their fates
wait for a commit, with their files. Entries stay in flight until then, so after a crash just those are fetched again.
"""

import time
from collections import deque
from collections.abc import Collection, Iterable
from typing import Self

from django.db.models import QuerySet

from crawlmgr.db import database
from crawlmgr.engine import platforms, urls
from crawlmgr.engine.limits import MAX_REDIRECTS
from crawlmgr.engine.outcomes import USE_NO_PAGE, Reason, pages_used
from crawlmgr.engine.policy.traps import Lead, Traps
from stages import live
from stages.crawling import redirects, sessions, sources
from stages.crawling.breaker import Breaker
from stages.crawling.frontier import Found, Frontier, settle_all
from stages.crawling.harvest import Harvest
from stages.crawling.revisits import Revisits
from stages.crawling.visits import Visit
from stages.execution.slices import Slice
from stages.files import StorageDown
from stages.models import QUICK_DELAY, Checkpoint, Entry, Fate, Page

Kind, Status = Entry.Kind, Entry.Status

MAX_FOUND = 2000  # URLs kept in memory, and written in one transaction

_SMALL_FIELDS = ["roots", "landed", "seeded", "known_pages_added", "listings", "feeds", "cookies", "hosts"]


def lead(entry: Entry) -> Lead:
    return Lead(entry.url, entry.found_on, entry.trail)


class Ledger:
    def __init__(self, slice: Slice) -> None:
        self.slice = slice
        with slice.transaction():
            self.checkpoint, _ = Checkpoint.objects.get_or_create(run=slice.run)
            self.frontier = Frontier(slice.run, slice.stage_runs, self.checkpoint)
            # A slice that ends well leaves none in flight, so one of these may be what killed the last.
            self.frontier.entries.filter(status=Status.IN_FLIGHT).update(status=Status.WAITING, suspect=True)
            if not self.frontier.entries.exists():
                self.frontier.admit(sources.start_urls(slice.site))
            self.pages_left = slice.site.max_pages - pages_used(slice.stage_runs["fetch"].reasons)
        self.access = sessions.resume(slice.site, self.checkpoint)
        self.breaker = Breaker(slice.run, self.checkpoint.hosts)
        self.traps = Traps(bytes(self.checkpoint.traps))
        self.revisits = Revisits(slice)
        self.window: deque[Entry] = deque()  # taken, and not yet begun
        self._begun: dict[int, Entry] = {}
        self._harvest = self._new_harvest()
        self._found: list[Found] = []
        self._retries: list[tuple[Entry, float]] = []
        self._moves: list[tuple[Entry, Entry.Status]] = []
        self._handled, self._started = 0, time.monotonic()
        self._reported = self._started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._harvest.close()
        if self._reported > self._started:
            live.withdraw(self.slice.run.pk)
        if isinstance(error, StorageDown):
            with self.slice.transaction():
                self._requeue_in_flight()

    # Taking entries

    def take(self, last_kind: int, limit: int, avoid_hosts: Collection[str]) -> bool:
        with self.slice.transaction():
            self._write_notes()
            self.window.extend(self.frontier.take(last_kind, limit, avoid_hosts))
        return bool(self.window)

    def send_off(self, entry: Entry) -> Entry:
        self.window.remove(entry)
        self._begun[entry.pk] = entry
        return entry

    def hand_back(self) -> None:
        self._moves += [(entry, Status.WAITING) for entry in (*self.window, *self._begun.values())]
        self.window.clear()
        self._begun.clear()

    def page_after_redirect(self, entry: Entry) -> Page | None:
        return self.revisits.pages([entry]).get(entry.pk) if entry.hops else None

    def holds_as_trap(self, entry: Entry, page: Page | None) -> bool:
        """What a sitemap lists or once gave a record is never taken for a trap."""
        vouched_for = entry.source != Reason.LINKED or (page and (page.records or page.led_to_record))
        if vouched_for or entry.hops or not self.traps.closed_lane(lead(entry)):
            return False
        self._moves.append((self._let_go(entry), Status.SET_ASIDE))
        return True

    def skips_listing(self, entry: Entry) -> bool:
        skips = entry.kind == Kind.LISTING and self.frontier.queued_pages > self.slice.site.max_pages
        if skips:
            self.settle(entry, Reason.PAGE_LIMIT)
        return skips

    # Their outcomes

    def settle(self, entry: Entry, reason: Reason, detail: str = "", *, gone: bool = False) -> None:
        self._harvest.add_outcome(entry, reason, detail, gone=gone)
        self._count(entry, reason)

    def keep(self, visit: Visit, trail: int) -> None:
        self._harvest.add_download(visit, trail)
        self._count(visit.entry, Reason.FETCHED)

    def keep_known(self, entry: Entry, page: Page, reason: Reason) -> None:
        self._harvest.add_known(entry, page, reason)
        self._count(entry, reason)

    def retry(self, entry: Entry, seconds: float) -> None:
        self._retries.append((self._let_go(entry), seconds))

    def redirect(self, entry: Entry, target: str, status: int) -> None:
        if entry.hops >= MAX_REDIRECTS:
            self.settle(entry, Reason.TOO_MANY_REDIRECTS, f"more than {MAX_REDIRECTS}")
            return
        with self.slice.transaction():
            self._write_notes()
            following = redirects.follow(self.frontier, self._let_go(entry), target, status)
            if following and (following is entry or following in self.window):
                self.window.appendleft(self._let_go(following))
            elif following and following.status == Status.WAITING and following.host == entry.host:
                self.frontier.mark([following], Status.IN_FLIGHT)
                self.window.appendleft(following)
            self._write_checkpoint()

    def note_landing(self, entry: Entry) -> None:
        if entry.kind == Kind.START and (origin := urls.origin(entry.url)) not in self.checkpoint.landed:
            self.checkpoint.landed.append(origin)
            platform = platforms.for_url(entry.url)
            if platform.is_api or not platform.reads_sitemaps:
                self.checkpoint.seeded.append(origin)

    def give_up(self, entries: QuerySet[Entry], reason: Reason, detail: str = "") -> None:
        self.hand_back()
        self.commit()
        with self.slice.transaction():
            settle_all(self.slice.stage_runs, entries, reason, detail)

    def why_no_start(self) -> tuple[Reason, str]:
        starts = Fate.objects.filter(run=self.slice.run, stage="fetch", entry__kind=Kind.START).select_related("entry")
        fate = starts.exclude(reason=Reason.REDIRECTED).order_by("id").first() or starts.latest("id")
        return Reason(fate.reason), fate.entry.url + (f" ({fate.detail})" if fate.detail else "")

    # New entries

    def add(self, found: Iterable[Found]) -> None:
        for item in found:
            self._found.append(item)
            if len(self._found) >= MAX_FOUND:
                self.slice.check()
                with self.slice.transaction():
                    self._write_notes()

    def add_known_pages(self) -> bool:
        """Once, when it is known where the start URLs have landed."""
        if self.checkpoint.known_pages_added or not self.checkpoint.landed:
            return False
        for found in sources.known(self.slice.site):
            self.slice.check()
            with self.slice.transaction():
                sources.forget_refused(self.slice.site, self.frontier.admit(found))
        self.checkpoint.known_pages_added = True
        return True

    def review_held(self) -> bool:
        """Whether any held entry has been cleared of suspicion. If none has, they are a trap."""
        held = self.frontier.entries.filter(status=Status.SET_ASIDE)
        cleared = False
        for rows in database.in_pieces(held, "url", "found_on", "trail", size=500):
            if ids := [pk for pk, *way in rows if not self.traps.closed_lane(Lead(*way))]:
                cleared = True
                with self.slice.transaction():
                    Entry.objects.filter(id__in=ids).update(status=Status.WAITING)
        while not cleared and (trapped := list(held[:500])):
            for entry in trapped:
                self._harvest.add_outcome(entry, Reason.TRAP, self.traps.closed_lane(lead(entry)) or "")
            self.commit()
        return cleared

    # Writing

    def commit_if_due(self) -> None:
        if self._harvest.is_due:
            self.commit()

    def commit(self, *, final: bool = False) -> None:
        self._harvest.write_files()
        self.checkpoint.traps = self.traps.save()
        with self.slice.transaction():
            self._write_notes("traps")
            self._harvest.write_rows(self.frontier)
            if final:
                self._requeue_in_flight()
        self._harvest.close()
        self._harvest = self._new_harvest()
        self._report(now=self._reported > self._started)

    def _new_harvest(self) -> Harvest:
        used = self.slice.site.max_pages - self.pages_left
        return Harvest(self.slice, used, min(self.frontier.queued_pages - used, self.pages_left))

    def _write_notes(self, *more_fields: str) -> None:
        for status in (Status.WAITING, Status.SET_ASIDE):
            self.frontier.mark((entry for entry, move in self._moves if move == status), status)
        for entry, seconds in self._retries:
            self.frontier.put_off(entry, seconds)
        self.frontier.admit(self._found)
        self._moves, self._retries, self._found = [], [], []
        self._write_checkpoint(*more_fields)

    def _write_checkpoint(self, *more_fields: str) -> None:
        self.checkpoint.cookies, self.checkpoint.hosts = sessions.saved(self.access), self.breaker.save()
        self.checkpoint.save(update_fields=[*_SMALL_FIELDS, *more_fields])

    def _requeue_in_flight(self) -> None:
        self.frontier.entries.filter(status=Status.IN_FLIGHT).update(status=Status.WAITING)

    def _let_go(self, entry: Entry) -> Entry:
        if self._begun.pop(entry.pk, None) is None and entry in self.window:
            self.window.remove(entry)
        return entry

    def _count(self, entry: Entry, reason: Reason) -> None:
        self._let_go(entry)
        self.pages_left -= entry.kind != Kind.LISTING and reason not in USE_NO_PAGE
        self._handled += 1
        self._report()

    def _report(self, *, now: bool = False) -> None:
        clock = time.monotonic()
        # At one page a second, a report for each would be a good part of the work.
        is_seldom = self._reported > self._started and self.slice.site.delay >= QUICK_DELAY
        if now or clock - self._reported >= (5 if is_seldom else 1):
            self._reported = clock
            rate = self._handled / (clock - self._started)
            uncommitted = sum(entry.kind != Kind.LISTING for entry, _, _ in self._harvest.settled)
            live.report(self.slice.run.pk, live.Fetching(uncommitted, rate))
