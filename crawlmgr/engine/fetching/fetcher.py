"""The steps of fetching a URL: admit, permit, send, render.

`get` takes them for every hop of a redirect. A run calls them one by one, as each hop is an entry of its frontier.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from crawlmgr.engine import content, platforms
from crawlmgr.engine.documents import HeldLicence
from crawlmgr.engine.fetching import scanning
from crawlmgr.engine.fetching.cache import MAX_AGE, Cache, age
from crawlmgr.engine.fetching.client import Client, failure
from crawlmgr.engine.fetching.site_rules import Remembered, SiteRules
from crawlmgr.engine.limits import MAX_REDIRECTS
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import opt_outs, rsl
from crawlmgr.engine.replies import REDIRECTS, Reply, Request, if_changed

RENDERING = ("off", "auto", "always")

_REFRESH = re.compile(rb"(?i)http-equiv\s*=\s*[\"']?refresh")
_STUB_BYTES = 32 * 1024  # a larger page is not searched for a script that forwards it


class Fetcher:
    """`obey` tells the client's gate of a host's least delay. Every step fails with `PageError`.

    robots.txt, tdmrep.json and what a platform recalls are kept by `remembered`, or else in the cache.
    Pages that are rendered for one `owner` share the scripts that they load.
    """

    def __init__(
        self,
        client: Client,
        obey: Callable[[str, float], None],
        render: str = "off",
        cache: Cache | None = None,
        *,
        is_taken_down: Callable[[str], bool] = lambda url: False,
        remembered: Remembered | None = None,
        owner: str = "",
        licence: HeldLicence = HeldLicence(),  # noqa: B008
    ) -> None:
        self.client, self.obey, self.render, self.cache = client, obey, render, cache
        client.remembered = remembered or self._cached_site_file
        self.rules = SiteRules(client, obey, client.remembered, is_taken_down)
        self._is_taken_down, self._owner, self._licence = is_taken_down, owner, licence

    def admit(self, url: str) -> None:
        """What can be said without asking the site."""
        if self._is_taken_down(url):
            raise PageError(Reason.TAKEN_DOWN)
        self.obey(platforms.host_for(url), platforms.for_url(url).delay)

    def permit(self, url: str, purpose: str | None) -> list[opt_outs.OptOut]:
        """Applies robots.txt and the site's opt-outs, and gives those against other purposes. A listing has none."""
        if not self.client.is_under_robots_txt(url):
            return []
        if not self.rules.allow(url):
            raise PageError(Reason.ROBOTS_FORBIDS, platforms.for_url(url).when_forbidden)
        if purpose is None:
            return []
        reserved = [*self.rules.opt_outs(url), *self.licensed(url, self.rules.site_licences(url))]
        if not self._licence.covers(url):
            opt_outs.refuse(reserved, purpose)
        return reserved

    def licensed(self, url: str, licences: Collection[str]) -> list[opt_outs.OptOut]:
        """What some RSL documents reserve of a page. Unless the rules have them already, this makes requests."""
        self.rules.load_licences(licences)
        return self.rules.licensed(url, licences, must_know=not self._licence.covers(url))

    def rendered(self, reply: Reply, parse: Callable[[Callable[[Reply], bool], Reply], object]) -> Reply:
        """The page as a browser shows it, if the site's option asks for that. `parse` runs a function on the page."""
        if self.render == "off":
            return reply
        from crawlmgr.engine.fetching.rendering import Renderer

        always, owner = self.render == "always", self._owner or f"{reply.url} {reply.fetched_at}"
        renderer = Renderer(self.client, self._may_load, always=always, owner=owner)
        wanted = renderer.can_render(reply) and (always or "#" in reply.url or parse(scanning.is_shell, reply) is True)
        return renderer.render(reply) if wanted else reply

    def get(
        self, request: Request, admit: Callable[[str], None], purpose: str | None, known: Reply | None = None
    ) -> Reply:
        """The reply at the end of all redirects. `admit` may refuse a hop for the caller's own reasons.

        With a `known` reply, the request is conditional.
        """
        url = request.url
        for _ in range(MAX_REDIRECTS + 1):
            self.admit(url)
            admit(url)
            reserved = self.permit(url, purpose)
            reply = self._send(replace(request, url=url), known if known and known.url == url else None, purpose)
            if not (target := reply.location if reply.status in REDIRECTS else self._forwards_to(reply)):
                reply.headers = [pair for pair in reply.headers if pair[0] != opt_outs.SITE_HEADER]
                if reserved := reserved + (self.licensed(url, rsl.named_by(reply)) if purpose else []):
                    reply.headers.insert(0, (opt_outs.SITE_HEADER, opt_outs.as_header(reserved)))
                return reply
            url = target
        raise PageError(Reason.TOO_MANY_REDIRECTS, f"more than {MAX_REDIRECTS}")

    def _send(self, request: Request, known: Reply | None, purpose: str | None) -> Reply:
        if known:
            request = replace(request, headers=if_changed(known.header("etag"), known.header("last-modified")))
        reply = self.client.send(request)
        if known and reply.status == 304:
            headers = [pair for pair in known.headers if pair[0].lower() != "content-length"]
            return replace(known, headers=headers, fetched_at=reply.fetched_at)
        if error := failure(reply):
            raise error
        return self.rendered(reply, self.client.parse) if purpose else reply

    def _may_load(self, url: str) -> bool:
        return not self._is_taken_down(url) and self.rules.allow(url)

    def _forwards_to(self, reply: Reply) -> str | None:
        may_forward = _REFRESH.search(reply.body) or (len(reply.body) < _STUB_BYTES and b"location" in reply.body)
        scan = self.client.parse(content.scan, reply) if may_forward else None
        return getattr(scan, "moved_to", None)

    def _cached_site_file(self, url: str, download: Callable[[], bytes]) -> bytes:
        name = f"rules in {url}"  # someone may also read that URL as a page
        if self.cache and (known := self.cache.get(name)) and age(known) < MAX_AGE:
            return known.body
        body = download()
        if self.cache:
            self.cache.put(name, Reply(name, 200, [], body))
        return body
