"""When the next request to a host may go out."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from crawlmgr.engine.replies import Reply

MAX_PAUSE = 24 * 3600  # the longest Retry-After or Crawl-delay that is taken at its word
MAX_PENALTY = 60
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

    def slow_down(self) -> None:
        self.penalty = min(max(self.penalty * 2, 0.5), MAX_PENALTY)

    def delay(self, site_delay: float) -> float:
        strain = self.recent_seconds - self.usual_seconds
        strained = strain > max(SLOW_SECONDS, self.usual_seconds)
        return max(self.pause, site_delay + self.penalty + (strain if strained else 0.0))
