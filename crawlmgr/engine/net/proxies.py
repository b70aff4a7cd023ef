"""HTTP proxies. The guard still resolves and judges the target; the proxy itself, set by an admin, may be private."""

import socket
import time
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from crawlmgr.engine.net import guard
from crawlmgr.engine.net.logins import basic
from crawlmgr.engine.outcomes import PageError, Reason

MAX_HEAD_BYTES = 16 * 1024


@dataclass(frozen=True, repr=False)
class Proxy:
    host: str
    port: int
    user: str = ""
    password: str = ""

    @property
    def headers(self) -> dict[str, str]:
        return {"Proxy-Authorization": f"Basic {basic(self.user, self.password)}"} if self.user else {}

    def secrets(self) -> list[str]:
        return [self.password, basic(self.user, self.password)] if self.user else []

    def connect(self, seconds: float) -> socket.socket:
        try:
            return guard.connect(self.host, self.port, seconds, allow_private=True)
        except PageError as error:
            raise PageError(Reason.CONNECTION_FAILED, f"the proxy: {error.reason.label}") from None

    def tunnel(self, host: str, port: int, seconds: float, *, allow_private: bool) -> socket.socket:
        """To the very address that the guard passed, so that the proxy's own look-up cannot lead elsewhere."""
        addresses = guard.addresses(host, port, allow_private=allow_private)
        address = min(addresses, key=lambda address: ":" in address)  # few proxies reach IPv6
        target = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
        lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}", *map(": ".join, self.headers.items()), "", ""]
        sock = self.connect(seconds)
        try:
            sock.sendall("\r\n".join(lines).encode())
            check_status(_status(sock, time.monotonic() + seconds), tunnel=True)
        except BaseException:
            sock.close()
            raise
        return sock


def parse_proxy(text: str) -> Proxy | None:
    if not (text := text.strip()):
        return None
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
        if parts.scheme == "http" and parts.hostname and parts.path in ("", "/") and " " not in parts.netloc:
            return Proxy(parts.hostname, parts.port or 80, unquote(parts.username or ""), unquote(parts.password or ""))
    except ValueError:
        pass
    raise ValueError("a proxy is written as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT")


def check_status(status: int, *, tunnel: bool = False) -> None:
    if status == 407 or (tunnel and 300 <= status < 500):
        raise PageError(Reason.PROXY_REFUSED, f"HTTP {status}")
    if tunnel and not 200 <= status < 300:
        raise PageError(
            Reason.CONNECTION_FAILED, f"the proxy answered HTTP {status}" if status else "not an HTTP proxy"
        )


def _status(sock: socket.socket, deadline: float) -> int:
    """Read byte by byte, since what follows the head belongs to the tunnel."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(head) > MAX_HEAD_BYTES or not (byte := sock.recv(1)):
            return 0
        head += byte
    return int(head[9:12]) if head.startswith(b"HTTP/1.") and head[9:12].isdigit() else 0
