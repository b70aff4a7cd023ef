"""The address guard. It judges the very address that a socket opens, so DNS and redirects cannot evade it."""

import socket
import time
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from itertools import chain, zip_longest
from typing import Any

from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.runtime import open_files

_MAX_ADDRESSES = 16
_SHARES = 4  # so many addresses that never answer use up the timeout. One that refuses costs next to none of it
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # older Pythons call most of it global


def is_public(address: str) -> bool:
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv6Address):
        embedded = IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(embedded)) if embedded else ip in _GLOBAL_UNICAST and ip.is_global
    return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS


def addresses(host: str, port: int, *, allow_private: bool) -> list[str]:
    """For a connection that a proxy will open. It could pick any of them, so all must pass."""
    found = [str(entry[4][0]) for entry in _look_up(host, port)]
    for address in found:
        if not (allow_private or is_public(address)):
            raise _refusal(host, address)
    return found


def connect(host: str, port: int, timeout: float, *, allow_private: bool) -> socket.socket:
    found = _look_up(host, port)
    allowed = [entry for entry in found if allow_private or is_public(str(entry[4][0]))]
    if not allowed:
        raise _refusal(host, found[0][4][0])
    problem, deadline = "timed out", time.monotonic() + timeout
    share = timeout / min(len(allowed), _SHARES)
    for family, kind, protocol, _, target in _interleaved(allowed)[:_MAX_ADDRESSES]:
        if (left := deadline - time.monotonic()) <= 0:
            break
        try:
            sock = socket.socket(family, kind, protocol)
        except OSError as error:  # this machine lacks the address family, or this process has no file left
            problem = open_files.shortage() or str(error)
            continue
        try:
            sock.settimeout(min(share, left))
            sock.connect(target)
        except OSError as error:
            sock.close()
            problem = error.strerror or str(error)
        else:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.settimeout(timeout)
            return sock
    raise PageError(Reason.CONNECTION_FAILED, f"{host}:{port}: {problem}")


def _interleaved(entries: list[Any]) -> list[Any]:
    """The families in turn, as in RFC 8305, so that broken IPv6 cannot hide working IPv4, nor the other way round."""
    preferred = [entry for entry in entries if entry[0] == entries[0][0]]
    others = [entry for entry in entries if entry[0] != entries[0][0]]
    return [entry for entry in chain.from_iterable(zip_longest(preferred, others)) if entry]


def _look_up(host: str, port: int) -> list[Any]:
    try:
        return socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        if shortage := open_files.shortage():
            raise PageError(Reason.CONNECTION_FAILED, shortage) from None
        if not isinstance(error, socket.gaierror | UnicodeError):
            raise
        raise PageError(Reason.UNKNOWN_HOST, host) from None


def _refusal(host: str, address: str) -> PageError:
    return PageError(Reason.ADDRESS_REFUSED, host if host == address else f"{host} is {address}")
