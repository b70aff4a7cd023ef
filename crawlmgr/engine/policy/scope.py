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
    if after.path == f"{before.path}/" or not f"{unquote(after.path)}/".startswith(folder):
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
    renders: bool = False

    def refusal(self, url: str, *, anywhere: bool = False) -> Reason | None:
        """Why a link to this URL is not followed, or None if it is. With `anywhere`, host and folder do not count."""
        misplaced = None if anywhere else self._place_refusal(url)
        return misplaced or self._pattern_refusal(url) or self._kind_refusal(url)

    def as_own(self, url: str, origins: Iterable[str] = ()) -> str:
        """A link that differs from the site's host only in `www.` is asked of that host, by its scheme in `origins`."""
        scheme, authority, _, _ = urls.split(url)
        twin = urls.twin(authority)
        if not self._has_host(twin) or self._covers(authority, url) or urls.is_among(url, self.further_hosts):
            return url
        origin = next((origin for origin in origins if origin.endswith(f"//{twin}")), f"{scheme}://{twin}")
        return origin + url.removeprefix(urls.origin(url))

    def yields_record(self, url: str) -> bool:
        """A start URL is fetched whatever the patterns say, but they still decide on its record."""
        return not (self._pattern_refusal(url) or self.follow_only.match(url))

    def _place_refusal(self, url: str) -> Reason | None:
        authority = urls.split(url).authority
        twin = urls.twin(authority)
        if self._covers(authority, url) or self._covers(twin, url) or urls.is_among(url, self.further_hosts):
            return None
        return Reason.OUTSIDE_FOLDER if self._has_host(authority) or self._has_host(twin) else Reason.OTHER_HOST

    def _covers(self, authority: str, url: str) -> bool:
        path = unquote(urls.split(urls.without_route(url)).path)
        return f"{authority}{path}/".startswith(tuple(self.roots))  # the slash admits /docs under the root /docs/

    def _has_host(self, authority: str) -> bool:
        return any(root.startswith(f"{authority}/") for root in self.roots)

    def _pattern_refusal(self, url: str) -> Reason | None:
        if self.exclude.match(url):
            return Reason.EXCLUDED
        return Reason.NOT_INCLUDED if self.include and not self.include.match(url) else None

    def _kind_refusal(self, url: str) -> Reason | None:
        platform = platforms.for_url(url)
        if "#" in url and not self.renders:
            return Reason.HASH_ROUTE
        unwanted = not platform.is_api and self.wanted.refuses_ending(url)
        return Reason.UNWANTED_TYPE if unwanted else platform.refusal(url, self.platform_extras)
