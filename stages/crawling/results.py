"""What becomes of an entry that a slice has taken. Deciding or concluding gives one, and committing writes it."""

from dataclasses import dataclass

from crawlmgr.engine.discovery.sitemaps import Listing
from crawlmgr.engine.documents import Scan
from crawlmgr.engine.outcomes import Reason
from stages.crawling.visits import Visit
from stages.models import Page


@dataclass(slots=True)
class Fetched:
    visit: Visit
    trail: int  # see `policy.traps`


@dataclass(slots=True)
class Reused:
    """The stored page still holds."""

    page: Page
    scan: Scan
    reason: Reason


@dataclass(slots=True)
class Listed:
    listing: Listing
    with_dates: bool


@dataclass(slots=True)
class Redirected:
    target: str
    status: int


@dataclass(slots=True)
class Retry:
    seconds: float


@dataclass(slots=True)
class SetAside:
    """It looks like a trap, and waits until all else is done."""


@dataclass(slots=True)
class NoPage:
    reason: Reason
    detail: str = ""


Result = Fetched | Reused | Listed | Redirected | Retry | SetAside | NoPage
