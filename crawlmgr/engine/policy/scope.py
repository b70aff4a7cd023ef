"""Which URLs belong to a site."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from crawlmgr.engine import platforms, urls
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy.patterns import Patterns
from crawlmgr.engine.policy.wanted import Wanted


def root_of(url: str, *, whole_host: bool = False) -> str:
    """The host and folder under which a start URL's pages lie."""
    if root := platforms.for_url(url).root(url):
        return root
    _, authority, path, _ = urls.split(url)
    return authority + ("/" if whole_host else unquote(path.rpartition("/")[0]) + "/")


def moved_root(root: str, source: str, target: str, *, whole_host: bool = False) -> str:
    """The root after a start URL has redirected: the same folder on the new host, unless the target lies outside it."""
    before, after = urls.split(source), urls.split(target)
    folder = root[root.index("/") :]
    if after.path == f"{before.path}/" or not unquote(after.path).startswith(folder):
        return root_of(target, whole_host=whole_host)
    return after.authority + folder


@dataclass
class Scope:
    roots: Iterable[str]
    further_hosts: Iterable[str] = ()  # whole hosts; `*.example.com` covers the domain and all below it
    include: Patterns = field(default_factory=Patterns)
    exclude: Patterns = field(default_factory=Patterns)
    follow_only: Patterns = field(default_factory=Patterns)
    wanted: Wanted = field(default_factory=Wanted)
    platform_extras: Collection[str] = ()

    def refusal(self, url: str) -> Reason | None:
        """Why a link to this URL is not followed, or None if it is."""
        return self._place_refusal(url) or self._pattern_refusal(url) or self._kind_refusal(url)

    def yields_record(self, url: str) -> bool:
        """A start URL is fetched whatever the patterns say, but they still decide on its record."""
        return not (self._pattern_refusal(url) or self.follow_only.match(url))

    def _place_refusal(self, url: str) -> Reason | None:
        _, authority, path, _ = urls.split(url)
        place = f"{authority}{unquote(path)}/"  # the slash admits /docs under the root /docs/
        if any(place.startswith(root) for root in self.roots) or urls.is_among(url, self.further_hosts):
            return None
        on_own_host = any(root.startswith(f"{authority}/") for root in self.roots)
        return Reason.OUTSIDE_FOLDER if on_own_host else Reason.OTHER_HOST

    def _pattern_refusal(self, url: str) -> Reason | None:
        if self.exclude.match(url):
            return Reason.EXCLUDED
        return Reason.NOT_INCLUDED if self.include and not self.include.match(url) else None

    def _kind_refusal(self, url: str) -> Reason | None:
        platform = platforms.for_url(url)
        unwanted = not platform.is_api and self.wanted.refuses_ending(url)
        return Reason.UNWANTED_TYPE if unwanted else platform.refusal(url, self.platform_extras)
