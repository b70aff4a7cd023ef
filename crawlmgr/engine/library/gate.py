"""Politeness within one process. All its calls and threads share what is known of a host."""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from crawlmgr.engine.net.politeness import MAX_PAUSE, Busy, Pace

MAX_HOSTS = 10_000
_FORGET_SECONDS = 3600
_POLL_SECONDS = 0.1


class CalledOff(Exception):
    """Nobody waits for the result any more."""


@dataclass
class _Host:
    lock: threading.Lock = field(default_factory=threading.Lock)
    pace: Pace = field(default_factory=Pace)
    last_reply: float = -math.inf
    not_before: float = -math.inf
    wanted_at: float = 0.0


_hosts: dict[str, _Host] = {}
_hosts_lock = threading.Lock()
os.register_at_fork(after_in_child=_hosts.clear)


class LocalGate:
    """One request to a host at a time. A wait of more than `patience` seconds raises `Busy` at once."""

    def __init__(self, delay: float, patience: float, called_off: threading.Event) -> None:
        self.delay = delay
        self.patience = patience
        self.called_off = called_off
        self._crawl_delays: dict[str, float] = {}

    def obey(self, host: str, crawl_delay: float) -> None:
        self._crawl_delays[host] = max(self._crawl_delays.get(host, 0), min(crawl_delay, MAX_PAUSE))

    def check(self) -> None:
        if self.called_off.is_set():
            raise CalledOff

    @contextmanager
    def turn(self, host: str) -> Iterator[Pace]:
        known = _host(host)
        while not known.lock.acquire(timeout=_POLL_SECONDS):
            self.check()
        try:
            self._wait(host, known)
            try:
                yield known.pace
            finally:
                known.last_reply = time.monotonic()
                # The Crawl-delay also binds the next call, which may not have read robots.txt yet.
                known.not_before = known.last_reply + max(known.pace.pause, self._crawl_delays.get(host, 0))
                known.pace.pause = 0.0
        finally:
            known.lock.release()

    def _wait(self, host: str, known: _Host) -> None:
        delay = known.pace.delay(max(self.delay, self._crawl_delays.get(host, 0)))
        wait = max(known.last_reply + delay, known.not_before) - time.monotonic()
        if wait > max(self.patience, self.delay):
            raise Busy(wait, f"{host} may be asked again in {wait:.0f} s")
        self.called_off.wait(max(wait, 0))
        self.check()


def _host(name: str) -> _Host:
    now = time.monotonic()
    with _hosts_lock:
        if name not in _hosts and len(_hosts) >= MAX_HOSTS:
            for other, known in list(_hosts.items()):
                if max(known.wanted_at, known.not_before) < now - _FORGET_SECONDS:
                    del _hosts[other]
        known = _hosts.setdefault(name, _Host())
        known.wanted_at = now
        return known
