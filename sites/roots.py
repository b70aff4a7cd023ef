"""The folders that a site's scope covers, once it is known where its start URLs lead."""

from collections.abc import Mapping

from crawlmgr.engine.policy.scope import Scope, moved_root
from sites.models import Reach, Site


def after_redirect(site: Site, start_url: str, target: str) -> str:
    return moved_root(site.root(start_url), start_url, target, whole_host=site.scope == Reach.HOST)


def of_listing(site: Site, url: str) -> str | None:
    """For a start URL that is a feed: the pages of /blog/feed/ lie in /blog/."""
    return site.root(url.rstrip("/")) if url.endswith("/") else None


def scope(site: Site, moved_roots: Mapping[str, str]) -> Scope:
    """A start URL that moves takes its scope along. Its old name stays in if it only gained or lost `www.`."""
    roots = []
    for url in site.start_urls:
        written = site.root(url)
        roots.append(moved := moved_roots.get(url, written))
        old_host, (new_host, _, folder) = written.partition("/")[0], moved.partition("/")
        if old_host != new_host and old_host.removeprefix("www.") == new_host.removeprefix("www."):
            roots.append(f"{old_host}/{folder}")
    return site.scope_under(roots)
