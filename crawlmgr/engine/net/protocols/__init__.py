"""One module a protocol, and one line for it in `schemes.PROTOCOLS`."""

from collections.abc import Callable
from typing import Protocol

from crawlmgr.engine.limits import Limits
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.replies import Reply, Request


class Transport(Protocol):
    def send(self, request: Request, check: Callable[[], None]) -> Reply:
        """Make one request within the limits, opening sockets only by `access.connect`. Fail with `PageError`.

        Call `check` about once a second while waiting; it raises when the work has been called off.
        """

    def close(self) -> None: ...


TransportFactory = Callable[[Access, Limits], Transport]
