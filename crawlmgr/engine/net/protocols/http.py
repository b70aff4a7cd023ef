"""HTTP and HTTPS: one request, with no redirect followed."""

import contextlib
import functools
import http.client
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import certifi
import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.cookies import extract_cookies_to_jar, get_cookie_header
from requests.structures import CaseInsensitiveDict

from crawlmgr.engine import content, urls
from crawlmgr.engine.codings import ACCEPT_ENCODING, decode_body
from crawlmgr.engine.limits import LARGE_BYTES, Limits
from crawlmgr.engine.net import guard, proxies
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.protocols import connections, spooling
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply, Request

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
ERROR_BODY_BYTES = 256 * 1024  # enough to tell a bot challenge
NETWORK_ERRORS = (OSError, urllib3.exceptions.HTTPError, http.client.HTTPException, ValueError)

_NO_ISSUER = (20, 21)  # OpenSSL's codes for a chain that ends too soon. Browsers fetch the rest, so few owners notice


class Http:
    def __init__(self, access: Access, limits: Limits) -> None:
        self.access = access
        self.limits = limits
        self.adapter = _Adapter(access)

    def send(self, request: Request, check: Callable[[], None]) -> Reply:
        started = time.monotonic()
        seconds = request.seconds or self.limits.reply_seconds
        prepared, target = self._prepare(request), request.url.removeprefix(urls.origin(request.url))
        if self.access.proxy and request.url.startswith("http:"):  # few proxies open a tunnel to port 80
            guard.addresses(urls.host(request.url), 80, allow_private=self.access.allow_private)
            target = request.url
            prepared.headers.update(self.access.proxy.headers)
        connect_seconds = min(seconds, self.limits.connect_seconds)
        connections.exchange.set(connections.Exchange(target, started + seconds, connect_seconds, self.access, check))
        try:
            raw: urllib3.HTTPResponse = self.adapter.send(prepared, stream=True, timeout=seconds).raw
        except NETWORK_ERRORS as error:
            raise _explain(error, f"no answer in {seconds:g} s", Reason.NO_ANSWER) from None
        try:
            reply = Reply(request.url, raw.status, list(raw.headers.items()), seconds=time.monotonic() - started)
            if self.access.proxy:
                proxies.check_status(raw.status)
            if "set-cookie" in raw.headers:
                extract_cookies_to_jar(self.access.cookies, prepared, raw)
            reply.body = self._read(raw, reply, request)
        except NETWORK_ERRORS as error:
            raise _explain(error, f"not complete in {seconds:g} s", Reason.TIMED_OUT) from None
        finally:
            raw.close()  # a body that was read to its end has already given its connection back
            raw.release_conn()
        return reply

    def close(self) -> None:
        self.adapter.close()

    def _prepare(self, request: Request) -> requests.PreparedRequest:
        prepared = requests.PreparedRequest()
        prepared.method, prepared.url, prepared.body = request.method, request.url, request.body
        prepared.headers = CaseInsensitiveDict(
            {"User-Agent": self.access.user_agent, "Accept": ACCEPT, "Accept-Encoding": ACCEPT_ENCODING}
        )
        login = self.access.login
        if not (
            request.anonymous or (login and not login.covers(request.url))
        ):  # a session goes only where its login may
            cookies = get_cookie_header(self.access.cookies, prepared) if self.access.cookies else None
            prepared.headers.update(
                login.http_headers(cookies or "") if login else {"Cookie": cookies} if cookies else {}
            )
        prepared.headers.update(request.headers)
        if request.body is not None:
            prepared.prepare_content_length(request.body)
        return prepared

    def _read(self, raw: urllib3.HTTPResponse, reply: Reply, request: Request) -> bytes:
        coding = ",".join(reply.header_values("content-encoding"))
        limit = request.body_bytes or self.limits.body_bytes
        chunks = iter(lambda: raw.read(65536, decode_content=False), b"")
        if not 200 <= reply.status < 300:
            with contextlib.suppress(PageError, *NETWORK_ERRORS):  # the status has said what matters
                return decode_body(chunks, coding, ERROR_BODY_BYTES)
            return b""
        if not request.wants(reply.content_type):
            raise PageError(Reason.UNWANTED_TYPE, reply.content_type)
        if request.cut and not coding:
            return raw.read(limit, decode_content=False)
        length = raw.length_remaining or 0
        start = (
            raw.read(5, decode_content=False) if content.is_vague(content.declared_type(reply.content_type)) else b""
        )
        if is_document := not request.body_bytes and content.is_document(reply, start):
            limit = self.limits.bytes_for(document=True)
        if length > limit:
            raise PageError(Reason.TOO_LARGE, f"{length:,} bytes; the limit is {limit:,}")
        if not is_document:
            return decode_body(chain([start], chunks), coding, limit)
        packed = spooling.download(self._earning_time(chain([start], chunks)), limit, request)
        if coding and len(packed) > LARGE_BYTES // 20:
            request.make_room()
        return decode_body([packed], coding, limit)

    def _earning_time(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            connections.exchange.get().deadline += self.limits.seconds_for(len(chunk))
            yield chunk


class _Adapter(HTTPAdapter):
    def __init__(self, access: Access) -> None:
        super().__init__(pool_connections=4, pool_maxsize=access.connections)
        self.poolmanager.pool_classes_by_scheme = connections.POOLS
        self.ca_certificate = access.ca_certificate
        self._last: tuple[str, Any] = ("", None)

    def get_connection_with_tls_context(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        """Finding the pool again for each request costs a sixth of the request."""
        origin, last = urls.origin(request.url), self._last
        if origin != last[0]:
            self._last = last = origin, super().get_connection_with_tls_context(request, *args, **kwargs)
        return last[1]

    def request_url(self, request: Any, proxies: Any) -> str:
        return "/"  # the connection sends the target as written

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] == "https":
            pool["ssl_context"] = _tls_context(self.ca_certificate)
        return host, pool

    def cert_verify(self, *args: Any) -> None:
        """The shared context verifies. requests would load every root certificate again for each connection."""

    def build_response(self, req: Any, resp: Any) -> requests.Response:
        response = requests.Response()
        response.raw = resp
        return response


@functools.lru_cache(maxsize=32)
def _tls_context(ca_certificate: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # stricter than browsers, from Python 3.13 on
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a site may name an intermediate, as from 3.13 on
    context.load_verify_locations(certifi.where(), cadata=ca_certificate or None)
    return context


def _explain(error: BaseException, timeout_detail: str, timeout_reason: Reason) -> PageError:
    """Find the first cause under the wrappers of requests and urllib3."""
    while True:
        if isinstance(error, ssl.SSLCertVerificationError):
            hint = "; the server may leave out its intermediate certificate" if error.verify_code in _NO_ISSUER else ""
            return PageError(Reason.BAD_CERTIFICATE, f"{error.verify_message or error}{hint}")
        if isinstance(error, TimeoutError | urllib3.exceptions.ReadTimeoutError):
            return PageError(timeout_reason, timeout_detail)
        if isinstance(error, http.client.IncompleteRead):
            return PageError(Reason.BAD_REPLY, "the body was cut short")
        nested = [*error.args, getattr(error, "reason", None)]
        cause = next((item for item in nested if isinstance(item, BaseException)), None)
        if cause is None:
            lost = isinstance(error, OSError) and timeout_reason is Reason.NO_ANSWER
            return PageError(Reason.CONNECTION_FAILED if lost else Reason.BAD_REPLY, f"{error}"[:200])
        error = cause
