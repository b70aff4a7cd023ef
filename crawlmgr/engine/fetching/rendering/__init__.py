"""JavaScript rendering. The browser has no network: it asks for each resource, and the one client fetches it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from cachetools import TTLCache

from crawlmgr.engine import content, platforms, urls
from crawlmgr.engine.dom import encoding
from crawlmgr.engine.fetching.client import Client
from crawlmgr.engine.fetching.rendering import browsers
from crawlmgr.engine.limits import MAX_REDIRECTS, MEBIBYTE
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import REDIRECTS, Reply, Request

MAX_REQUESTS = 100  # for one page
LOADING_SECONDS = 100  # for all of them, politeness included
CACHE_BYTES = 32 * MEBIBYTE
CACHE_SECONDS = 600

# These describe the shell, which stays the same while the data that it loads changes.
_OF_THE_SHELL = frozenset({"etag", "last-modified", "content-type"})


class Renderer:
    """`may_load` applies robots.txt. Renderers with one `owner` share the scripts that they have fetched."""

    def __init__(self, client: Client, may_load: Callable[[str], bool], *, always: bool, owner: str) -> None:
        self.client = client
        self.may_load = may_load
        self.always = always
        self.owner = owner

    def can_render(self, reply: Reply) -> bool:
        is_web_page = reply.status == 200 and reply.url.startswith(urls.SCHEMES)
        return is_web_page and not platforms.for_url(reply.url).is_api and content.media_type(reply) in content.HTML

    def render(self, reply: Reply) -> Reply:
        """The page as the browser shows it, or a redirect if its scripts lead elsewhere."""
        deadline, made = time.monotonic() + LOADING_SECONDS, 0

        def load(request: Request, is_script: bool) -> Reply | None:
            nonlocal made
            if is_script and (known := _scripts.get((self.owner, request.url))):
                return known
            if (made := made + 1) > MAX_REQUESTS or time.monotonic() > deadline:
                return None
            loaded = self._load(request)
            if is_script and loaded and loaded.status == 200:
                _scripts.put((self.owner, request.url), loaded)
            return loaded

        client, html = self.client, encoding.decode(reply.body, reply.content_type)
        with browsers.borrowed(client.gate.check) as browser:
            shown = browser.show(reply.url, html, client.access.user_agent, load, client.limits, client.gate.check)
        if shown.moved_to:
            if not (target := urls.resolve(shown.moved_to, reply.url)):
                raise PageError(Reason.BAD_REDIRECT, "by a script")
            return replace(reply, status=302, headers=[("Location", target)], body=b"")
        headers = [pair for pair in reply.headers if pair[0].lower() not in _OF_THE_SHELL]
        headers += [("Content-Type", "text/html; charset=utf-8"), ("X-Crawler-Rendered", "chromium")]
        return replace(reply, headers=headers, body=shown.html.encode(errors="replace"))

    def _load(self, request: Request) -> Reply | None:
        """Redirects are followed here, since the browser would follow them without asking."""
        for _ in range(MAX_REDIRECTS + 1):
            try:
                if not self.may_load(request.url):
                    return None
                reply = self.client.exchange(request)
            except PageError:  # the page does without, as it would in any browser
                return None
            if reply.status not in REDIRECTS or not reply.location:
                return reply
            repeats = reply.status in (307, 308) and urls.origin(reply.location) == urls.origin(request.url)
            request = replace(request, url=reply.location) if repeats else Request(reply.location)
        return None


class _Scripts:
    """Most pages of a site load the same scripts, and each request costs the site's delay."""

    def __init__(self) -> None:
        self._replies = TTLCache[tuple[str, str], Reply](
            CACHE_BYTES, CACHE_SECONDS, getsizeof=lambda reply: len(reply.body) + 4096
        )
        self._lock = threading.Lock()

    def get(self, key: tuple[str, str]) -> Reply | None:
        with self._lock:
            return self._replies.get(key)

    def put(self, key: tuple[str, str], reply: Reply) -> None:
        with self._lock, suppress(ValueError):  # a script larger than the whole cache
            self._replies[key] = reply


_scripts = _Scripts()
