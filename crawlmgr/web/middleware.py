"""What every request and response passes."""

from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port

from crawlmgr.db import database
from crawlmgr.errors import Unavailable
from crawlmgr.web import errors

Handler = Callable[[HttpRequest], HttpResponse]

_PROTOCOL = "HTTP_X_FORWARDED_PROTO"

# Unfold's Alpine.js evaluates its attributes, and its colours are an inline style. No inline script may run.
POLICY = (
    "default-src 'none'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class PlainLoopback:
    """Where HTTPS is required, a client on this machine that came past no proxy may still use HTTP."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not (settings.SECURE_SSL_REDIRECT and _is_local(request)):
            return self.get_response(request)
        request.META[_PROTOCOL] = "https"  # for `SecurityMiddleware` alone, which would redirect
        request.META["crawlmgr.local"] = True
        response = self.get_response(request)
        for cookie in response.cookies.values():
            cookie["secure"] = ""
        return response

    def process_view(self, request: HttpRequest, *args: Any) -> None:
        if request.META.get("crawlmgr.local"):
            del request.META[_PROTOCOL]


class Safeguards:
    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        holds_nul = "\0" in request.path or "%00" in request.META.get("QUERY_STRING", "")  # PostgreSQL refuses it
        response = errors.bad_request(request) if holds_nul else self.get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, database.OUTAGES):
            return errors.unavailable(request, f"The database {database.trouble()}.", error)
        if isinstance(error, Unavailable):
            return errors.unavailable(request, "A service that this needs is unreachable.", error)
        return None


def client_address(request: HttpRequest) -> str | None:
    """Behind the proxy, the last forwarded address is the one that it saw itself; those before are hearsay."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()
    if settings.SECURE_SSL_REDIRECT:
        with suppress(ValueError):
            return str(ip_address(forwarded))
    return request.META.get("REMOTE_ADDR") or None


def _is_local(request: HttpRequest) -> bool:
    host, _ = split_domain_port(request.META.get("HTTP_HOST", ""))
    direct = _PROTOCOL not in request.META and request.META.get("REMOTE_ADDR") in ("127.0.0.1", "::1")
    return direct and host in settings.LOOPBACK_HOSTS
