"""What someone may mean by the URL that they typed."""

import difflib
from collections.abc import Iterator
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
        url = urls.typed_url(typed.removeprefix("*."))
    except ValueError as error:
        raise Refused(str(error)) from None
    is_domain = "/" not in typed and "?" not in typed
    return urls.host(url) if is_domain else url, is_domain


def aliases(url: str) -> tuple[list[str], str]:
    """Where it is known to redirect, or else the same with or without a final slash. Also a note, or an empty one."""
    found, note = _redirects(url)
    if not (found or note or _is_stored(url)) and (twin := _with_other_ending(url)):
        onward, note = _redirects(twin)
        found = [twin, *onward] if onward or _is_stored(twin) else []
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


def _redirects(url: str) -> tuple[list[str], str]:
    """Sites send what they no longer have to their front page, which must not go in its place."""
    found: list[str] = []
    while len(found) < MAX_REDIRECTS and (onward := next(_targets(found[-1] if found else url), None)):
        if _is_front_page(onward) and not _is_front_page(url):
            return found, f"It redirects to the front page, {onward}, which stays."
        if urls.key(onward) in map(urls.key, [url, *found]):
            break
        found.append(onward)
    return found, ""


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


def _is_front_page(url: str) -> bool:
    return urls.split(url).path == "/" and not urls.split(url).query


def _is_stored(url: str) -> bool:
    return bool(traces.files_with([traces.of_key(urls.key(url))]))


def _with_other_ending(url: str) -> str | None:
    scheme, authority, path, query = urls.split(url)
    other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
    return f"{scheme}://{authority}{other}{'?' if query else ''}{query}" if other else None
