"""What each origin's robots.txt and tdmrep.json say, read once for a run's slice or a reader."""

from collections.abc import Callable

from crawlmgr.engine import urls
from crawlmgr.engine.fetching.client import Client
from crawlmgr.engine.policy.opt_outs import TDMREP_PATH, OptOut, SiteSignals
from crawlmgr.engine.policy.robots import MAX_ROBOTS_BYTES, Robots

Remembered = Callable[[str, Callable[[], bytes]], bytes]  # from a file's URL and a way to download it, to its body


class SiteRules:
    """`obey` is told of each Crawl-delay. A `PageError` means that nothing on the origin may be fetched."""

    def __init__(self, client: Client, obey: Callable[[str, float], None], remembered: Remembered) -> None:
        self._client, self._obey, self._remembered = client, obey, remembered
        self._robots: dict[str, Robots] = {}
        self._signals: dict[str, SiteSignals] = {}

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
            self._signals[origin] = SiteSignals(self.robots(origin).usage, tdmrep)
        return self._signals[origin].of(url)
