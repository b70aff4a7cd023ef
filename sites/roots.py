"""The folders that a site's scope covers, once it is known where its start URLs lead."""

from collections.abc import Iterable, Mapping

from crawlmgr.engine import platforms
from crawlmgr.engine.policy.folders import meant_root
from crawlmgr.engine.policy.scope import Scope, moved_root
from sites.models import Reach, Site


def after_redirect(site: Site, start_url: str, target: str, links: Iterable[str] = ()) -> str:
    """The start URL itself may be the target. `links` are those of the page there."""
    if site.scope == Reach.AUTO and not platforms.for_url(target).root(target):
        return meant_root(start_url, target, links)
    return moved_root(site.root(start_url), start_url, target, whole_host=site.scope == Reach.HOST)


def of_listing(site: Site, url: str) -> str | None:
    """For a start URL that is a feed: the pages of /blog/feed/ lie in /blog/."""
    return site.root(url.rstrip("/")) if url.endswith("/") else None


def scope(site: Site, moved_roots: Mapping[str, str]) -> Scope:
    """A start URL that moves takes its scope along."""
    roots = [moved_roots.get(url) or site.root(url) for url in site.start_urls]
    hosts = dict.fromkeys(root.partition("/")[0] for root in roots)
    return site.scope_under([*roots, *(host + folder for host in hosts for folder in site.further_folders)])
