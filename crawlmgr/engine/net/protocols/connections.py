"""urllib3 connections that pass the address guard, send the URL as written and end at a deadline."""

import contextlib
import http.client
import io
import socket
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from crawlmgr.engine.net.access import Access


@dataclass(frozen=True)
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

    def readinto(self, buffer: Any) -> int | None:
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
        raw = self.fp.detach()
        raw.__class__ = _DeadlineReader
        self.fp = io.BufferedReader(raw, 65536)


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
