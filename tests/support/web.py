"""Small web sites on loopback, with a log of what they were asked."""

import contextlib
import hashlib
import itertools
import random
import re
import sys
import threading
import time
import zlib
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

NOUNS = """anchor barrel canal dune estuary ferry gull harbour inlet jetty keel lantern mast net oar pier quay reef sail
tide vessel wharf yard beacon cabin deck engine flag galley hull""".split()  # noqa: SIM905
VERBS = "guards passes shelters outlasts faces carries marks joins hides follows".split()  # noqa: SIM905

_SITE_FILE = re.compile(r"/(robots\.txt|llms\.txt|tdmrep\.json|(wp-)?sitemap([-_]index)?\.(xml|txt)(\.gz)?)")
_numbers = itertools.count(2)


@dataclass
class Asked:
    path: str
    method: str
    headers: Message
    count: int  # 1 the first time that this path is asked for
    started: float
    ended: float = 0.0
    status: int = 0
    body: bytes = b""


@dataclass
class Answer:
    """A header set to None is left out. A body that is an iterator is sent piece by piece."""

    body: object = ""
    status: int = 200
    type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    before: bytes = b""  # sent ahead of the status line


def prose(seed, paragraphs=3):
    pick = random.Random(seed).choice
    sentences = (
        f"The {pick(NOUNS)} {pick(VERBS)} the {pick(NOUNS)} by the {pick(NOUNS)}, which {pick(VERBS)} a {pick(NOUNS)}."
        for _ in itertools.count()
    )
    return "".join(f"<p>{' '.join(itertools.islice(sentences, 4))}</p>" for _ in range(paragraphs))


def html(subject, *links, head="", extra=""):
    menu = " ".join(f'<a href="{link}">next</a>' for link in links)
    return (
        f"<!doctype html><html><head>{head}<title>Logbook</title></head><body><nav>{menu}</nav><article>"
        f"<h1>Logbook</h1><p>This entry tells of {subject}, as it was seen.</p>"
        f"{extra}{prose(subject)}</article></body></html>"
    )


def page(subject, *links, head="", extra="", headers=None):
    return Answer(html(subject, *links, head=head, extra=extra), headers=headers or {})


def text(body):
    return Answer(body, type="text/plain")


def xml(body):
    return Answer(body, type="application/xml")


def redirect(location, status=302, cookie=None):
    return Answer(status=status, headers={"Location": location, "Set-Cookie": cookie})


def sitemap(*locations, index=False):
    outer, inner = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    entries = "".join(f"<{inner}><loc>{location}</loc></{inner}>" for location in locations)
    return f'<?xml version="1.0"?><{outer} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{outer}>'


def pdf(words, xmp=b""):
    drawing = f"BT /F1 12 Tf 50 700 Td ({words}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    if xmp:
        packed = zlib.compress(xmp).hex()
        objects[0] = "<</Type/Catalog/Pages 2 0 R/Metadata 6 0 R>>"
        filters = "/Filter[/ASCIIHexDecode/FlateDecode]"
        objects.append(f"<</Type/Metadata/Subtype/XML{filters}/Length {len(packed) + 1}>>stream\n{packed}>\nendstream")
    body = "".join(f"{number} 0 obj{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\nstartxref\n0\n%%EOF".encode()


def tree(pages, subject="page"):
    """Routes for a site in which each page links to up to ten more."""
    paths = ["/", *(f"/p{number}" for number in range(1, pages))]
    return {path: page(f"{subject} {n}", *paths[10 * n + 1 : 10 * n + 11]) for n, path in enumerate(paths)}


class WebSite:
    """`routes` maps a path, or "*", to an `Answer` or a function of an `Asked`, and can be changed at any time.

    Each site is a host of its own, except where the system has only one loopback address. `clean_up` is called
    after each answer has been made, in the thread that made it.
    """

    def __init__(self, routes=None, *, host=None, tls=None, etags=False, latency=0.0, clean_up=lambda: None):
        self.clean_up = clean_up
        self.routes, self.etags, self.latency, self.tls = dict(routes or {}), etags, latency, tls
        number = next(_numbers)
        self.host = host or (f"127.9.{number // 250}.{number % 250 + 1}" if sys.platform == "linux" else "127.0.0.1")
        self.port, self.log, self._server = 0, [], None
        self.start()
        self.origin = f"{'https' if tls else 'http'}://{self.host}:{self.port}"
        self.url = f"{self.origin}/"

    @property
    def paths(self):
        return [asked.path for asked in self.log]

    @property
    def page_paths(self):
        return [path for path in self.paths if not _SITE_FILE.search(path)]

    def start(self):
        self._server = _Server((self.host, self.port), _Handler)
        self._server.site, self.port = self, self._server.server_address[1]
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        TCPServer.server_bind(self)  # past HTTPServer's, which looks the name up

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        if site._server is not self.server:  # switched off, with this connection still open
            self.close_connection = True
            return
        path = self.requestline.split()[1]
        asked = Asked(path, self.command, self.headers, 1 + site.paths.count(path), time.monotonic())
        asked.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        site.log.append(asked)
        route = site.routes.get(path) or site.routes.get("*") or Answer("Not found", 404)
        try:
            answer = route(asked) if callable(route) else route
        finally:
            site.clean_up()
        time.sleep(site.latency)
        asked.ended = time.monotonic()
        self._send(answer, asked, site.etags)

    do_HEAD = do_POST = do_GET

    def _send(self, answer, asked, etags):
        body, status = answer.body.encode() if isinstance(answer.body, str) else answer.body, answer.status
        whole = isinstance(body, bytes)
        headers = {"Content-Type": answer.type, "Content-Length": len(body) if whole else None}
        if etags and whole and status == 200:
            headers["ETag"] = f'"{hashlib.md5(body).hexdigest()}"'
            if self.headers["If-None-Match"] == headers["ETag"]:
                status, body = 304, b""
        self.close_connection = not whole or "Content-Length" in answer.headers
        asked.status = status
        self.wfile.write(answer.before)
        self.send_response(status)
        for name, value in (headers | answer.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            for piece in [] if asked.method == "HEAD" else [body] if whole else body:
                self.wfile.write(piece)

    def log_message(self, *args):
        pass
