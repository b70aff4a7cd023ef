"""The circuit breaker: tells a host that is down from pages that are broken, and decides how long to wait for it."""

import time
from dataclasses import asdict, dataclass
from typing import Any, NoReturn

from django.conf import settings

from crawlmgr.engine.fetching.client import Client, failure
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Request
from stages.crawling.gate import HostGate
from stages.execution.slices import Park
from stages.models import Run

OPENS_AFTER = 5  # failures in a row
MAX_BACKOFF_SECONDS = 300

# A person who started a run is waiting for it, above all to hear whether the address is right. In `RETRY_SECONDS`.
FIRST_CONTACT_PATIENCE = 10
ATTENDED_PATIENCE = 45


@dataclass
class HostHealth:
    good_url: str = ""  # the last that it served; whether it still does shows whose fault a failure is
    failures: int = 0
    since: float = 0.0
    probes: int = 0


class HostDown(Exception):
    """The host has failed for longer than the run can wait."""

    def __init__(self, host: str, error: PageError) -> None:
        super().__init__(host, error)
        self.host, self.error = host, error


class Breaker:
    def __init__(self, run: Run, saved: dict[str, Any], gate: HostGate) -> None:
        self.run, self._gate = run, gate
        self._hosts = {host: HostHealth(**health) for host, health in saved.items()}

    def save(self) -> dict[str, Any]:
        return {host: asdict(health) for host, health in self._hosts.items()}

    def health(self, host: str) -> HostHealth:
        return self._hosts.setdefault(host, HostHealth())

    def is_open(self, host: str) -> bool:
        return self.health(host).failures >= OPENS_AFTER

    def answered(self, host: str, good_url: str = "") -> None:
        self._hosts[host] = HostHealth(good_url or self.health(host).good_url)

    def failed(self, host: str, seconds_ago: float, *, surely_the_host: bool = False) -> None:
        health = self.health(host)
        health.since = health.since or time.time() - seconds_ago
        health.failures = max(health.failures + 1, OPENS_AFTER if surely_the_host else 0)

    def probe(self, host: str, client: Client) -> None:
        """After many failures in a row, ask for a page that worked. If it still does, those pages were at fault."""
        if self.is_open(host) and (url := self.health(host).good_url):
            reply = client.send(Request(url, "HEAD"))
            if (error := failure(reply)) and may_pass(error) and reply.status != 501:
                raise error
            self.answered(host)
            self._gate.pace.penalty = 0

    def trip(self, host: str, error: PageError, seconds_ago: float) -> NoReturn:
        """The host itself is failing: wait for the next probe, or give it up."""
        self.failed(host, seconds_ago, surely_the_host=True)
        if (wait := self.next_probe(host, self._gate.paused_for)) is None:
            raise HostDown(host, error)
        self._gate.pause(wait)
        raise Park(wait, f"{host} is failing ({error}); trying again in {wait:.0f} s")

    def next_probe(self, host: str, paused_for: float) -> float | None:
        """Seconds until the host is tried again, or None if it is given up."""
        health = self.health(host)
        wait: float = max(paused_for, min(settings.RETRY_SECONDS * 2 ** min(health.probes, 20), MAX_BACKOFF_SECONDS))
        health.probes += 1
        patience = settings.HOST_PATIENCE_SECONDS
        if self.run.is_attended:
            attended = ATTENDED_PATIENCE if health.good_url else FIRST_CONTACT_PATIENCE
            patience = min(patience, attended * settings.RETRY_SECONDS)
        return (
            wait if (health.probes == 1 and wait < patience) or time.time() + wait - health.since <= patience else None
        )


UNREACHABLE = frozenset({Reason.UNKNOWN_HOST, Reason.CONNECTION_FAILED, Reason.NO_ANSWER})
OVERLOADED = frozenset({Reason.SERVER_ERROR, Reason.RATE_LIMITED, Reason.ROBOTS_UNREACHABLE})


def may_pass(error: PageError) -> bool:
    """Whether asking again later could go better."""
    return error.reason in UNREACHABLE or error.reason in OVERLOADED or error.reason is Reason.BAD_REPLY
