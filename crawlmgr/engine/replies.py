"""A request and its reply, whatever the protocol."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import quote

from crawlmgr.engine import urls

REDIRECTS = frozenset({301, 302, 303, 307, 308})

_FROM_THE_START = re.compile(r"bytes[ =]+0-([0-9]{1,18})/([0-9]{1,18})", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes | None = None
    body_bytes: int | None = None  # instead of the client's limit
    seconds: float | None = None
    cut: bool = False  # keep the start of a body that is too large, instead of failing
    wants: Callable[[str], bool] = lambda content_type: True  # asked before the body is downloaded
    pause: Callable[["Reply"], float] | None = None  # seconds for which a reply asks that its host be left alone
    anonymous: bool = False  # without the site's login
    make_room: Callable[[], None] = lambda: None  # called before a large document is taken from disk into memory


@dataclass
class Reply:
    """The body is unpacked. Header values are Latin-1, so that they hold the bytes as sent."""

    url: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes = b""
    fetched_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0.0  # until the headers came

    def header_values(self, name: str) -> list[str]:
        return [value.strip() for header, value in self.headers if header.lower() == name]

    def header(self, name: str) -> str:
        return next(iter(self.header_values(name)), "")

    @property
    def content_type(self) -> str:
        return ", ".join(self.header_values("content-type"))

    @property
    def whole_range(self) -> int | None:
        """The length of a 206 reply whose range covers the whole resource."""
        span = _FROM_THE_START.fullmatch(self.header("content-range")) if self.status == 206 else None
        return int(span[2]) if span and int(span[1]) + 1 == int(span[2]) else None

    @property
    def is_partial(self) -> bool:
        return self.status == 206 and self.whole_range is None

    @property
    def status_line(self) -> str:
        """For a fate's detail."""
        span = self.header("content-range")[:60] if self.status == 206 else ""
        return f"HTTP {self.status}, {span}" if span else f"HTTP {self.status}"

    @property
    def location(self) -> str | None:
        """Where a redirect leads. Raw bytes in the header are escaped one by one, as browsers do."""
        raw = self.header("location").encode("latin-1", "replace")
        if not raw:
            return None
        try:
            return urls.resolve(raw.decode(), self.url)
        except UnicodeDecodeError:
            return urls.resolve(quote(raw, safe=bytes(range(32, 127))), self.url)

    @property
    def retry_after(self) -> float | None:
        value = self.header("retry-after")
        if value.replace(".", "", 1).isdecimal():
            return float(value)
        until = _timestamp(value)
        # The server's own Date makes the wait right even if its clock is wrong.
        return None if until is None else max(0.0, until - self.server_time)

    @property
    def server_time(self) -> float:
        return _timestamp(self.header("date")) or time.time()


def if_changed(etag: str, last_modified: str) -> dict[str, str]:
    """The headers of a conditional request."""
    return {name: value for name, value in (("If-None-Match", etag), ("If-Modified-Since", last_modified)) if value}


def _timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
