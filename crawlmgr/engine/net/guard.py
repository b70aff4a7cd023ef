"""The address guard. It judges the very address that a socket opens, so DNS and redirects cannot evade it."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from crawlmgr.engine.outcomes import PageError, Reason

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
    allowed = [entry for entry in found if allow_private or is_public(str(entry[4][0]))][:3]
    if not allowed:
        raise _refusal(host, found[0][4][0])
    problem = ""
    for family, kind, protocol, _, target in allowed:
        try:
            sock = socket.socket(family, kind, protocol)
        except OSError as error:  # this machine lacks the address family
            problem = str(error)
            continue
        try:
            sock.settimeout(timeout / len(allowed))
            sock.connect(target)
        except OSError as error:
            sock.close()
            problem = error.strerror or str(error)
        else:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.settimeout(timeout)
            return sock
    raise PageError(Reason.CONNECTION_FAILED, f"{host}:{port}: {problem}")


def _look_up(host: str, port: int) -> list[Any]:
    try:
        return socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise PageError(Reason.UNKNOWN_HOST, host) from None


def _refusal(host: str, address: str) -> PageError:
    return PageError(Reason.ADDRESS_REFUSED, host if host == address else f"{host} is {address}")
