"""The one way out: every request passes the politeness gate, the address guard and the limits."""

import contextlib
from collections.abc import Callable

from crawlmgr.engine import urls
from crawlmgr.engine.limits import Limits
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.politeness import Gate
from crawlmgr.engine.net.protocols import Transport, TransportFactory
from crawlmgr.engine.net.redaction import Redactor
from crawlmgr.engine.outcomes import PageError
from crawlmgr.engine.replies import Reply, Request
from crawlmgr.engine.schemes import PROTOCOLS


class Session:
    def __init__(self, gate: Gate, access: Access, limits: Limits) -> None:
        self.gate = gate
        self.access = access
        self.limits = limits
        self._transports: dict[str, Transport] = {}
        self.remembered: Callable[[str, Callable[[], bytes]], bytes] = lambda name, find: find()  # between sessions
        self._recalled: dict[str, bytes] = {}

    def exchange(self, request: Request) -> Reply:
        """One request, to the very URL that it names. No secret is left in the reply or the error."""
        transport = self._transport(urls.split(request.url).scheme)
        with self.gate.turn(urls.host(request.url)) as pace:
            try:
                reply = transport.send(request, self.gate.check)
            except PageError as error:
                redactor = self._redactor(request)
                raise PageError(error.reason, redactor.text(error.detail) if redactor else error.detail) from None
            pace.observe(reply)
            if request.pause:
                pace.back_off(request.pause(reply), refused=reply.status >= 400)
        return redactor.reply(reply) if (redactor := self._redactor(request)) else reply

    def recall(self, name: str, find: Callable[[], bytes]) -> bytes:
        """A small fact that many pages need, such as a repository's licence. A run finds it only once."""
        if name not in self._recalled:
            self._recalled[name] = self.remembered(f"recalled:{urls.digest(name)}", find)  # short, and no secret
        return self._recalled[name]

    def close(self) -> None:
        for transport in self._transports.values():
            with contextlib.suppress(OSError):
                transport.close()

    def _redactor(self, request: Request) -> Redactor | None:
        secrets = self.access.secrets()
        if "Authorization" in request.headers:
            secrets.append(request.headers["Authorization"].rpartition(" ")[2])
        return Redactor(secrets) if secrets else None

    def _transport(self, scheme: str) -> Transport:
        if scheme not in self._transports:
            factory: TransportFactory = PROTOCOLS.load(scheme)
            self._transports.setdefault(scheme, factory(self.access, self.limits))
        return self._transports[scheme]
