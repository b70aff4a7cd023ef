"""What each origin's robots.txt, tdmrep.json and licences say, read once for a run's slice or a reader."""

from collections.abc import Callable, Iterable
from functools import partial

from crawlmgr.engine import urls
from crawlmgr.engine.fetching.client import Client
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import rsl
from crawlmgr.engine.policy.opt_outs import TDMREP_PATH, OptOut, SiteSignals, of_licence
from crawlmgr.engine.policy.robots import MAX_ROBOTS_BYTES, Robots

Remembered = Callable[[str, Callable[[], bytes]], bytes]  # from a file's URL and a way to download it, to its body


class SiteRules:
    """`obey` is told of each Crawl-delay. A `PageError` means that nothing on the origin may be fetched."""

    def __init__(
        self,
        client: Client,
        obey: Callable[[str, float], None],
        remembered: Remembered,
        is_taken_down: Callable[[str], bool] = lambda url: False,
    ) -> None:
        self._client, self._obey, self._remembered = client, obey, remembered
        self._robots: dict[str, Robots] = {}
        self._signals: dict[str, SiteSignals] = {}
        self._is_taken_down = is_taken_down
        self._site_licences: dict[str, list[str]] = {}
        self._licences: dict[str, rsl.Licence | str] = {}  # or why it could not be had

    def need_no_request(self, url: str) -> bool:
        return urls.origin(url) in self._signals

    def robots(self, origin: str) -> Robots:
        if origin not in self._robots:
            body = self._remembered(
                f"{origin}/robots.txt", lambda: self._client.robots_txt(origin)[: MAX_ROBOTS_BYTES + 1]
            )
            self._robots[origin] = Robots.parse(body)
            self._obey(urls.host(origin), self._robots[origin].crawl_delay)
        return self._robots[origin]

    def allow(self, url: str) -> bool:
        return self.robots(urls.origin(url)).allows(url)

    def opt_outs(self, url: str) -> list[OptOut]:
        origin = urls.origin(url)
        if origin not in self._signals:
            address = origin + TDMREP_PATH
            tdmrep = self._remembered(address, lambda: self._client.tdmrep(origin)) if self.allow(address) else b""
            robots = self.robots(origin)
            named = (urls.resolve(one, f"{origin}/robots.txt") for one in robots.licences[: rsl.MAX_DOCUMENTS])
            self._site_licences[origin] = list(filter(None, named))
            self.load_licences(self._site_licences[origin])
            self._signals[origin] = SiteSignals(robots.usage, tdmrep)
        return self._signals[origin].of(url)

    def site_licences(self, url: str) -> list[str]:
        """Those that robots.txt names, once `opt_outs` has been asked about the origin."""
        return self._site_licences.get(urls.origin(url), [])

    def has_licences(self, addresses: Iterable[str]) -> bool:
        return all(address in self._licences for address in addresses)

    def load_licences(self, addresses: Iterable[str]) -> None:
        """They may be on other hosts, so no other request may be under way."""
        for address in (one for one in addresses if one not in self._licences):
            download = partial(self._client.licence, address)
            try:
                body = (
                    b"" if self._is_taken_down(address) else self._remembered(f"rsl:{urls.digest(address)}", download)
                )
                self._licences[address] = rsl.Licence(body)
            except PageError as error:
                self._licences[address] = f"{address}: {error.detail or error}"

    def licensed(self, url: str, addresses: Iterable[str], *, must_know: bool = True) -> list[OptOut]:
        """What these licences, which are loaded, reserve of a page."""
        found = []
        for licence in map(self._licences.__getitem__, addresses):
            if isinstance(licence, rsl.Licence):
                found += of_licence(licence, url)
            elif must_know:
                raise PageError(Reason.LICENCE_UNREACHABLE, licence)
        return found
