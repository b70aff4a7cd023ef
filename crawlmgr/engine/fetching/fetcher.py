"""From a URL to its page in one go. A run takes the same steps, but makes each redirect an entry of its frontier."""

import re
from collections.abc import Callable
from dataclasses import replace

from crawlmgr.engine import content, platforms, urls
from crawlmgr.engine.fetching import scanning
from crawlmgr.engine.fetching.cache import MAX_AGE, Cache, age
from crawlmgr.engine.fetching.client import Client, failure
from crawlmgr.engine.fetching.site_rules import SiteRules
from crawlmgr.engine.limits import MAX_REDIRECTS
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import opt_outs
from crawlmgr.engine.replies import REDIRECTS, Reply, Request, if_changed

RENDERING = ("off", "auto", "always")

_REFRESH = re.compile(rb"(?i)http-equiv\s*=\s*[\"']?refresh")


class Fetcher:
    """`obey` tells the client's gate of a host's least delay. For one thread."""

    def __init__(
        self, client: Client, obey: Callable[[str, float], None], render: str = "off", cache: Cache | None = None
    ) -> None:
        self.client = client
        self.obey = obey
        self.render = render
        self.cache = cache
        self.rules = SiteRules(client, obey, self._site_file)

    def get(
        self, request: Request, admit: Callable[[str], None], purpose: str | None, known: Reply | None = None
    ) -> Reply:
        """The reply at the end of all redirects. `admit` sees each hop first, and may raise `PageError`.

        A listing has no `purpose`, as it yields no record. With a `known` reply, the request is conditional.
        """
        url = request.url
        for _ in range(MAX_REDIRECTS + 1):
            admit(url)
            reserved = self._permit(url, purpose)
            reply = self._send(replace(request, url=url), known if known and known.url == url else None)
            if not (target := reply.location if reply.status in REDIRECTS else self._forwards_to(reply)):
                reply.headers = [pair for pair in reply.headers if pair[0] != opt_outs.SITE_HEADER]
                if reserved:
                    reply.headers.insert(0, (opt_outs.SITE_HEADER, opt_outs.as_header(reserved)))
                return reply
            url = target
        raise PageError(Reason.TOO_MANY_REDIRECTS, f"more than {MAX_REDIRECTS}")

    def _permit(self, url: str, purpose: str | None) -> list[opt_outs.OptOut]:
        """What the site's files reserve of a URL that may be asked for."""
        platform = platforms.for_url(url)
        self.obey(urls.host(platform.address(url)), platform.delay)
        if not self.client.is_under_robots_txt(url):
            return []
        if not self.rules.allow(url):
            raise PageError(Reason.ROBOTS_FORBIDS, platform.when_forbidden)
        if purpose is None:
            return []
        opt_outs.refuse(reserved := self.rules.opt_outs(url), purpose)
        return reserved

    def _site_file(self, url: str, download: Callable[[], bytes]) -> bytes:
        name = f"rules in {url}"  # someone may also read that URL as a page
        if self.cache and (known := self.cache.get(name)) and age(known) < MAX_AGE:
            return known.body
        body = download()
        if self.cache:
            self.cache.put(name, Reply(name, 200, [], body))
        return body

    def _send(self, request: Request, known: Reply | None) -> Reply:
        if known:
            request = replace(request, headers=if_changed(known.header("etag"), known.header("last-modified")))
        reply = self.client.send(request)
        if known and reply.status == 304:
            headers = [pair for pair in known.headers if pair[0].lower() != "content-length"]
            return replace(known, headers=headers, fetched_at=reply.fetched_at)
        if error := failure(reply):
            raise error
        return reply if self.render == "off" else self._rendered(reply)

    def _rendered(self, reply: Reply) -> Reply:
        from crawlmgr.engine.fetching.rendering import Renderer

        always = self.render == "always"
        renderer = Renderer(self.client, self.rules.allow, always=always, owner=f"{reply.url} {reply.fetched_at}")
        wanted = renderer.can_render(reply) and (always or self.client.parse(scanning.is_shell, reply) is True)
        return renderer.render(reply) if wanted else reply

    def _forwards_to(self, reply: Reply) -> str | None:
        scan = self.client.parse(content.scan, reply) if _REFRESH.search(reply.body) else None
        return getattr(scan, "moved_to", None)
