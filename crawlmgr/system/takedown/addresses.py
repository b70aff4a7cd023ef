"""What someone may mean by the URL that they typed."""

import difflib
from collections.abc import Collection, Iterator
from contextlib import suppress

from django.db.models import Q

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.limits import MAX_REDIRECTS
from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Refused
from sites import roots
from sites.models import Site
from stages.corpus.graph import nodes
from stages.files import traces
from stages.models import Entry, Fate, File, Page, Run

GRAPHS = 30  # of a site's latest snapshots, in which a redirect is looked for that its last run did not meet
MOST_COMPARED = 20_000
SUGGESTIONS = 3


def parse(typed: str) -> tuple[str, bool]:
    """The target, and whether it is a domain. A bare host name is; anything with a scheme or a path is one page."""
    typed = typed.strip()
    try:
        url = urls.typed_page(typed.removeprefix("*."))
    except ValueError as error:
        raise Refused(str(error)) from None
    is_domain = "/" not in typed and "?" not in typed
    return urls.host(url) if is_domain else url, is_domain


def aliases(url: str, spared: Collection[str] = (), *, same_host: bool = False) -> tuple[list[str], str]:
    """Where it is known to redirect, or else the same with another ending. Also a note, or an empty one."""
    found, note = _redirects(url, spared, same_host)
    for twin in () if found or note or _is_stored(url) else _with_other_endings(url):
        if not _is_start(twin) and urls.key(twin) not in spared:
            onward, note = _redirects(twin, spared, same_host)
            if onward or _is_stored(twin):
                found = [twin, *onward]
                break
        elif _is_stored(twin):
            note = f"{twin} is stored, and stays; take it down by that URL."
    return [alias for alias in found if urls.key(alias) != urls.key(url)], note


def sites_in_scope(url: str) -> list[Site]:
    nearby = Site.objects.filter(start_urls__contains=urls.split(url).authority)
    return [site for site in nearby if roots.scope(site, {}).refusal(url) is None]


def similar(target: str, is_domain: bool) -> list[str]:
    """For a target that matches nothing."""
    host = target if is_domain else urls.host(target)
    starts = {urls.host(url) for each in Site.objects.values_list("start_urls", flat=True) for url in each}
    hosts = difflib.get_close_matches(host, starts, SUGGESTIONS, 0.8)
    if is_domain or not hosts:
        return [name for name in hosts if name != host]
    pages = Page.objects.filter(site__start_urls__contains=host if host in hosts else hosts[0], records__gt=0)
    by_path = {
        urls.key(url).partition("/")[2].lower(): url for url in pages.values_list("url", flat=True)[:MOST_COMPARED]
    }
    close = difflib.get_close_matches(urls.key(target).partition("/")[2].lower(), by_path, SUGGESTIONS, 0.75)
    return [by_path[path] for path in close]


def _redirects(url: str, spared: Collection[str], same_host: bool) -> tuple[list[str], str]:
    """Sites send what they no longer have to their front page, and visitors to a login. Neither may go in its place."""
    found: list[str] = []
    while len(found) < MAX_REDIRECTS and (onward := next(_targets(last := found[-1] if found else url), None)):
        if _is_start(onward) and not _is_start(url):
            return found, f"It redirects to the front page, {onward}, which stays."
        if _still_has_records(last):
            return found, f"For the time being it redirects to {onward}, which stays."
        if urls.key(onward) in spared or (same_host and _host(onward) != _host(url)):
            return found, f"It redirects to {onward}, which is spared."
        if urls.key(onward) in map(urls.key, [url, *found]):
            break
        found.append(onward)
    return found, ""


def _host(url: str) -> str:
    return urls.split(url).authority.removeprefix("www.")


def _still_has_records(url: str) -> bool:
    """A page that has moved for good has lost them."""
    return any(page.records and not page.gone_in for page in pages_at(url))


def pages_at(url: str) -> Iterator[Page]:
    for ids in database.chunks(Site.objects.values_list("id", flat=True)):
        yield from Page.objects.filter(key__in=[Page.key_for(pk, url) for pk in ids]).select_related("site")


def _targets(url: str) -> Iterator[str]:
    key, was_met = urls.key(url), False
    recent = Run.objects.filter(Q(latest_of__isnull=False) | Q(snapshots__published_for__isnull=False))
    for run_ids in database.chunks(recent.values_list("id", flat=True).distinct()):
        fates = Fate.objects.filter(entry__key__in=[Entry.key_of(pk, key) for pk in run_ids], stage="fetch")
        was_met |= fates.filter(entry__batch__isnull=False).exists()
        yield from fates.filter(reason=Reason.REDIRECTED).order_by("-id").values_list("detail", flat=True)
    for site in [] if was_met else sites_in_scope(url):
        for name in site.files.filter(kind=File.Kind.GRAPH).order_by("-id").values_list("name", flat=True)[:GRAPHS]:
            with suppress(FileNotFoundError):
                yield from (target for start, target in nodes.redirects(name) if urls.key(start) == key)


def _is_start(url: str) -> bool:
    """A host's front page, a site's start URL, or where one of those led the site's last run."""
    if urls.key(url).partition("/")[2] == "":
        return True
    nearby = Site.objects.filter(start_urls__contains=_host(url))
    if any(
        urls.key(url) == urls.key(start) for starts in nearby.values_list("start_urls", flat=True) for start in starts
    ):
        return True
    latest = Run.objects.filter(latest_of__site__in=nearby).values_list("id", flat=True)
    return Entry.objects.filter(key__in=[Entry.key_for(pk, url) for pk in latest], kind=Entry.Kind.START).exists()


def _is_stored(url: str) -> bool:
    return bool(traces.files_with([traces.of_key(urls.key(url))]))


def _with_other_endings(url: str) -> list[str]:
    scheme, authority, path, query = urls.split(url)
    stem = path.removesuffix("index.html").removesuffix("/")
    others = (other for other in (f"{stem}/", stem, f"{stem}/index.html") if other and other != path)
    return [f"{scheme}://{authority}{other}{'?' if query else ''}{query}" for other in others]
