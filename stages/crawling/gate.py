"""Politeness for the whole fleet: a host has one owner, by a lease with a stored next-fetch time."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.engine.net.politeness import MAX_PAUSE, Pace
from stages.execution.leases import Claim
from stages.execution.slices import Park, Slice
from stages.execution.tick import next_in_line
from stages.models import Host

SHORT_WAIT = 2.0  # not worth parking for


class HostGate:
    """Holds at most one host, so it never waits for one while holding another. Times in it are monotonic."""

    def __init__(self, slice: Slice) -> None:
        self.slice = slice
        self.host: str | None = None
        self.pace = Pace()
        self._crawl_delays: dict[str, float] = {}
        self._not_before = 0.0
        self._reply_ends: deque[float] = deque()  # one for each idle connection, oldest first
        self._last_reply = 0.0

    @property
    def connections(self) -> int:
        return 1 if self._crawl_delays.get(self.host or "") else self.slice.site.connections

    @property
    def site_delay(self) -> float:
        return max(self.slice.site.delay, self._crawl_delays.get(self.host or "", 0))

    def obey(self, host: str, crawl_delay: float) -> None:
        self._crawl_delays[host] = max(self._crawl_delays.get(host, 0), min(crawl_delay, MAX_PAUSE))

    def pause(self, seconds: float) -> None:
        """No run asks the host for this long."""
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    @property
    def paused_for(self) -> float:
        return max(0.0, self._not_before - time.monotonic())

    def hold(self, host: str) -> None:
        """Become the host's owner, or raise `Park`. No request may be under way."""
        if host == self.host:
            return
        self.release()
        run = self.slice.run
        with self.slice.transaction():
            first = next_in_line(host).values_list("id", flat=True).first()
            claim = self.slice.holder.claim(f"host:{host}") if first in (None, run.pk) else Claim.REFUSED
            if claim is Claim.REFUSED:
                raise Park(2 * settings.SLICE_SECONDS, f"waiting for its turn on {host}", host)
            stored = Host.objects.filter(name=host).first()
            now, clock = database.now(), time.monotonic()
        self.host, self.pace, self._last_reply, self._not_before = host, Pace(), clock - MAX_PAUSE, 0.0
        if run.waiting_for == host:
            run.waiting_for = ""  # next time it joins the end of the line
        if stored:
            self._last_reply = clock + (stored.last_reply_at - now).total_seconds()
            self._not_before = clock + (stored.next_fetch_at - now).total_seconds()
            self.pace = Pace(**stored.pace) if now - stored.next_fetch_at < timedelta(minutes=10) else Pace()
        if claim is Claim.TAKEN_OVER:
            self._last_reply = clock  # the dead owner could not say when its last reply came
        self._reply_ends = deque([self._last_reply] * self.slice.site.connections)

    @contextmanager
    def turn(self, host: str) -> Iterator[Pace]:
        self.hold(host)
        previous = self._reply_ends.popleft()
        try:
            self._wait(self._last_reply if self.connections == 1 else previous)
        except BaseException:
            self._reply_ends.appendleft(previous)
            raise
        try:
            yield self.pace
        finally:
            self._last_reply = time.monotonic()
            self._reply_ends.append(self._last_reply)
            self.pause(self.pace.pause)
            self.pace.pause = 0.0

    def check(self) -> None:
        self.slice.check()

    def release(self) -> None:
        """Needs only the host's own lease, so a cancelled slice hands its host on politely too."""
        host, self.host, delay = self.host, None, self.pace.delay(self.site_delay)
        if host is None:
            return
        with database.writing():
            if self.slice.holder.release(f"host:{host}"):
                clock, now = time.monotonic(), database.now()
                Host(
                    name=host,
                    last_reply_at=now + timedelta(seconds=self._last_reply - clock),
                    next_fetch_at=now + timedelta(seconds=max(self._last_reply + delay, self._not_before) - clock),
                    pace=asdict(self.pace),
                ).save()
        database.let_go()

    def _wait(self, previous_reply: float) -> None:
        """Looks again after sleeping, since a reply on another connection may have asked for a pause."""
        self.slice.sleep(0)
        while (wait := max(previous_reply + self.pace.delay(self.site_delay), self._not_before) - time.monotonic()) > 0:
            if wait > SHORT_WAIT and wait > min(self.site_delay, settings.SLICE_SECONDS):
                asked = self.paused_for > self.site_delay or self.pace.penalty
                raise Park(wait, f"{self.host} is {'given a pause' if asked else 'due its delay'} of {wait:.0f} s")
            self.slice.sleep(wait)
