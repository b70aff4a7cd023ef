"""urllib3 connections that pass the address guard, send the URL as written and end at a deadline."""

import contextlib
import http.client
import io
import re
import socket
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.protocols import heads


@dataclass
class Exchange:
    """What a connection must know of the request in hand. requests has no way to pass it down."""

    target: str  # a path, or the whole URL if a proxy is to fetch it
    deadline: float
    connect_seconds: float
    access: Access
    check: Callable[[], None]


exchange: ContextVar[Exchange] = ContextVar("exchange")


class _DeadlineReader(socket.SocketIO):
    """A socket's timeout is for each read, so a server that drips its headers or body would never meet it."""

    _sock: socket.socket
    has_ended = False  # the reply has, so only what is buffered is left to read

    def readinto(self, buffer: Any) -> int | None:
        if self.has_ended:
            return 0
        current = exchange.get()
        while (left := current.deadline - time.monotonic()) > 0:
            current.check()
            self._sock.settimeout(min(left, 1))
            with contextlib.suppress(TimeoutError):
                return self._sock.recv_into(buffer)
        raise TimeoutError


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        # The reader from makefile() keeps the socket open while the body is read, so it is kept and only retyped.
        raw: Any = self.fp.detach()
        raw.__class__ = _DeadlineReader
        self.fp = io.BufferedReader(raw, 65536)
        self._socket, self._reader = sock, raw

    def begin(self) -> None:
        head = heads.read(self.fp)
        self.code = self.status = head.status
        self.reason, self.version = head.reason, 11 if head.version >= "1.1" else 10
        self.headers = self.msg = http.client.HTTPMessage()
        for name, value in head.fields:
            self.headers[name] = value
        connection, lengths = self._tokens("connection"), set(self._tokens("content-length"))
        has_body = head.status not in (101, 204, 304) and self._method != "HEAD"  # type: ignore[attr-defined]
        self.chunked, self.chunk_left = has_body and "chunked" in self._tokens("transfer-encoding"), None
        self.length = None if has_body else 0
        if has_body and not self.chunked and len(lengths) == 1 and re.fullmatch("[0-9]{1,18}", length := min(lengths)):
            self.length = int(length)
        stays_open = "close" not in connection and (self.version == 11 or "keep-alive" in connection)
        self.will_close = not stays_open or head.status == 101 or (self.length is None and not self.chunked)

    def _tokens(self, name: str) -> list[str]:
        return [token.strip() for value in self.headers.get_all(name, ()) for token in value.lower().split(",")]

    def _close_conn(self) -> None:
        """The reply is over. If the server has sent more, the next request could take the rest for its own reply."""
        self._reader.has_ended = True
        if self.fp.peek(1):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # which the pool notices, with TLS too
        super()._close_conn()  # type: ignore[misc]


class _Guarded(HTTPConnection):
    response_class = _Response

    def _new_conn(self) -> socket.socket:
        current = exchange.get()
        if current.access.proxy and not current.target.startswith("/"):
            return current.access.proxy.connect(current.connect_seconds)
        return current.access.connect(self.host, self.port, current.connect_seconds)

    def putrequest(self, method: str, url: str, skip_host: bool = False, skip_accept_encoding: bool = False) -> None:
        # requests and urllib3 both re-quote the URL, and some servers then answer 404.
        super().putrequest(method, exchange.get().target, skip_host, skip_accept_encoding)


class _GuardedTls(_Guarded, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Guarded


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _GuardedTls


POOLS: dict[str, type[HTTPConnectionPool]] = {"http": _Pool, "https": _TlsPool}
