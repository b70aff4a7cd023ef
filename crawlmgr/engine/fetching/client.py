"""Asks for a URL as its platform does."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from crawlmgr.engine import platforms, urls
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.net.session import Session
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy.opt_outs import TDMREP_PATH
from crawlmgr.engine.replies import REDIRECTS, Reply, Request
from crawlmgr.engine.runtime import sandbox

Result = TypeVar("Result")

ROBOTS_REDIRECTS = 5
ROBOTS_SECONDS = 10
ROBOTS_BYTES = 8 * MEBIBYTE


class Client(Session):
    def send(self, request: Request) -> Reply:
        """A URL as its platform fetches it. A redirect is returned, as each hop must pass scope and robots.txt."""
        if "#" in request.url:
            return replace(self.send(replace(request, url=urls.without_route(request.url))), url=request.url)
        if stored := self.access.stored_reply(request.url):
            return replace(stored, url=request.url, headers=list(stored.headers))
        return platforms.fetch(request, self) if request.method in ("GET", "HEAD") else self.exchange(request)

    def exchange(self, request: Request) -> Reply:
        if self.access.login and not platforms.for_url(request.url).takes_login:
            request = replace(request, anonymous=True)
        return super().exchange(request)

    def parse(self, function: Callable[[Reply], Result], reply: Reply) -> Result | PageError:
        """In the sandbox, under this client's limits."""
        (result,) = sandbox.each(function, [reply], self.limits, self.gate.check)
        return result

    def is_under_robots_txt(self, url: str) -> bool:
        return not (platforms.for_url(url).is_api or self.access.stored_reply(url))

    def robots_txt(self, origin: str) -> bytes:
        """An origin's rules by RFC 9309: empty if it has none, and a `PageError` if they cannot be known."""
        return self._site_file(f"{origin}/robots.txt")

    def tdmrep(self, origin: str) -> bytes:
        """TDMRep takes a file that cannot be had for one that reserves nothing."""
        with contextlib.suppress(PageError):
            return self._site_file(origin + TDMREP_PATH, same_path=True)[:MEBIBYTE]
        return b""

    def licence(self, url: str) -> bytes:
        """An RSL document: empty if there is none, and a `PageError` if its terms cannot be known."""
        return self._site_file(url)[:MEBIBYTE]

    def _site_file(self, first_url: str, *, same_path: bool = False) -> bytes:
        url: str | None = first_url
        for _ in range(ROBOTS_REDIRECTS + 1):
            # Sites that send every unknown path to their home page would have it downloaded for nothing.
            if url is None or (same_path and not url.endswith(TDMREP_PATH)):
                break
            reply = self.exchange(Request(url, body_bytes=ROBOTS_BYTES, seconds=ROBOTS_SECONDS, cut=True))
            if reply.status == 429 or reply.status >= 500:
                raise PageError(Reason.ROBOTS_UNREACHABLE, f"HTTP {reply.status}")
            if 200 <= reply.status < 300:
                return reply.body
            url = reply.location if reply.status in REDIRECTS else None
        return b""


def failure(reply: Reply) -> PageError | None:
    """What is wrong with a reply that is neither a page nor a redirect."""
    from crawlmgr.engine.dom.false_pages import is_challenge

    status = reply.status
    if status != 200 and is_challenge(status, {name.lower(): value for name, value in reply.headers}, reply.body):
        reason = Reason.BOT_CHALLENGE
    elif reply.is_partial:
        reason = Reason.TRUNCATED
    elif 200 <= status < 300 or (status in REDIRECTS and reply.location):
        return None
    elif status < 400:
        reason = Reason.BAD_REDIRECT
    elif status >= 500 or status == 408:
        reason = Reason.SERVER_ERROR
    else:
        reason = _CLIENT_ERRORS.get(status, Reason.CLIENT_ERROR)
    price = reply.header("crawler-price")[:40] if reason is Reason.PAYMENT_REQUIRED else ""
    said = f"the price is {price}" if price else platforms.for_url(reply.url).complaint(reply)
    return PageError(reason, f"{reply.status_line}: {said}" if said else reply.status_line)


_CLIENT_ERRORS = {
    401: Reason.ACCESS_DENIED,
    402: Reason.PAYMENT_REQUIRED,
    403: Reason.ACCESS_DENIED,
    404: Reason.NOT_FOUND,
    410: Reason.NOT_FOUND,
    429: Reason.RATE_LIMITED,
}
