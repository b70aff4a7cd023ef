"""When the next request to a host may go out."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

from crawlmgr.engine.replies import Reply

MAX_PAUSE = 24 * 3600  # the longest Retry-After or Crawl-delay that is taken at its word
MAX_PENALTY = 60
BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 60, 3600  # for an API that refuses again after the pause that it asked for
SLOW_SECONDS = 0.3  # replies that are slower than usual by less than this are noise


class Busy(Exception):
    """The work cannot be done for longer than its caller should wait."""

    def __init__(self, seconds: float, why: str) -> None:
        super().__init__(why)
        self.seconds = seconds
        self.why = why


class Gate(Protocol):
    def turn(self, host: str) -> AbstractContextManager["Pace"]:
        """Wait until the host may be asked. The delay before the next request counts from the end of the block."""

    def check(self) -> None:
        """Raise if the request in hand should be given up."""


@dataclass
class Pace:
    """What a host's replies say about the load that it can take. It only ever adds to the site's own delay."""

    penalty: float = 0.0
    usual_seconds: float = 0.0
    recent_seconds: float = 0.0
    pause: float = 0.0  # asked for by the last reply
    refusals: int = 0  # replies in a row that refused a request and asked for a pause

    def observe(self, reply: Reply) -> None:
        refused = reply.status in (429, 503)
        self.pause = min(reply.retry_after or 0.0, MAX_PAUSE) if refused else 0.0
        if refused:
            return
        self.penalty = self.penalty * 0.7 if self.penalty > 0.02 else 0.0
        if not self.usual_seconds:
            self.usual_seconds = self.recent_seconds = reply.seconds
        self.recent_seconds += (reply.seconds - self.recent_seconds) * 0.4
        # The usual time falls at once and rises slowly, so that a host that stays slow is in the end taken as it is.
        self.usual_seconds = min(
            self.recent_seconds, self.usual_seconds + (self.recent_seconds - self.usual_seconds) * 0.02
        )

    def back_off(self, asked: float, *, refused: bool) -> None:
        """Pause as an API asks, and exponentially longer while it keeps refusing."""
        self.refusals = self.refusals + 1 if refused and asked else 0
        grown = min(BACKOFF_SECONDS * 2 ** min(self.refusals - 1, 10), MAX_BACKOFF_SECONDS) if self.refusals > 1 else 0
        self.pause = min(max(self.pause, asked, grown), MAX_PAUSE)

    def slow_down(self) -> None:
        self.penalty = min(max(self.penalty * 2, 0.5), MAX_PENALTY)

    def delay(self, site_delay: float) -> float:
        strain = self.recent_seconds - self.usual_seconds
        strained = strain > max(SLOW_SECONDS, self.usual_seconds)
        return max(self.pause, site_delay + self.penalty + (strain if strained else 0.0))


class NoDelay:
    """The gate for a service that has asked for the requests, such as a webhook's receiver."""

    @contextmanager
    def turn(self, host: str) -> Iterator[Pace]:
        yield Pace()

    def check(self) -> None:
        pass
