"""Where a run's URLs come from: start URLs, links, sitemaps, feeds and earlier runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db.models import Q

from crawlmgr.db import database
from crawlmgr.engine import platforms, urls
from crawlmgr.engine.discovery.sitemaps import Listing
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy.robots import Robots
from sites.models import Site
from stages.models import Entry, Page, SiteState

Kind = Entry.Kind


@dataclass(slots=True)
class Found:
    """A URL on its way into the frontier."""

    url: str
    source: Reason
    kind: int = Kind.PAGE
    found_on: str = ""
    depth: int = 0
    trail: int = 0
    hops: int = 0
    modified_at: datetime | None = None
    rank: int = 0
    in_listing: bool = field(default=False, kw_only=True)  # the other fields are the entry's columns


def start_urls(site: Site) -> list[Found]:
    """`found_on` names the start URL all along its redirects."""
    return [Found(url, Reason.START_URL, Kind.START, found_on=url) for url in site.start_urls]


def has_sitemaps(url: str) -> bool:
    platform = platforms.for_url(url)
    return platform.reads_sitemaps and not platform.is_api


def sitemaps(origin: str, robots: Robots) -> list[Found]:
    """Those that robots.txt announces, and the usual place, which has no `found_on`."""
    base = f"{origin}/robots.txt"
    announced = filter(None, (urls.resolve(url, base) for url in robots.sitemaps))
    found = [Found(url, Reason.LISTED, Kind.LISTING, found_on=base) for url in announced]
    return [*found, Found(f"{origin}/sitemap.xml", Reason.LISTED, Kind.LISTING)]


def listed(entry: Entry | Found, listing: Listing, *, with_dates: bool) -> Iterator[Found]:
    found = partial(Found, source=Reason.LISTED, found_on=entry.url, in_listing=entry.kind == Kind.LISTING)
    for reference in listing.listings:
        if url := urls.resolve(reference, entry.url):
            yield found(url, kind=Kind.LISTING, depth=entry.depth)
    for page in listing.pages:
        if url := urls.resolve(page.url, entry.url):
            modified = page.modified if with_dates else None
            yield found(url, depth=entry.depth + 1, modified_at=modified)


def feeds(page: Entry | Found, named: Iterable[str]) -> Iterator[Found]:
    """A feed may lie outside the scope: anywhere if a start page names it, and else on the page's own host."""
    for url in named:
        if page.kind == Kind.START or (urls.host(url) == urls.host(page.url) and not _is_comment_feed(url, page.url)):
            yield Found(url, Reason.LISTED, Kind.LISTING, page.url, page.depth)


def linked(page: Entry | Found, links: Iterable[str], trail: int = 0) -> Iterator[Found]:
    source = Reason.LISTED if platforms.for_url(page.url).is_api else Reason.LINKED  # what an API lists is no trap
    return (Found(url, source, Kind.PAGE, page.url, page.depth + 1, trail) for url in links)


def known(site: Site) -> Iterator[list[Found]]:
    """Pages that yielded a record or led to one. They are asked for even if nothing links to them any more."""
    published = SiteState.objects.filter(site=site).values_list("published", flat=True).first() or 0
    had_records = Q(undo__snapshot=published, undo__records__gt=0, undo__media_file_id=None)
    wanted = Q(records__gt=0) | Q(led_to_record=True) | had_records
    pages = site.pages.filter(wanted, media_file=None)  # media come with their page
    for rows in database.in_pieces(pages, "url", "found_on", "depth", "trail", "rank"):
        yield [
            # A depth limit needs each page reached by its shortest way, so there the order stays breadth-first.
            Found(url, Reason.KNOWN, Kind.PAGE, found_on, depth, trail, rank=rank if site.max_depth is None else 0)
            for _, url, found_on, depth, trail, rank in rows
        ]


def stored_among(site: Site, found: Iterable[Found]) -> set[str]:
    """The URLs among these that a run has stored. Without an entry, such a page would lose its records."""
    by_key = {Page.key_for(site.pk, item.url): item.url for item in found}
    chunks = (Page.objects.filter(key__in=keys).values_list("key", flat=True) for keys in database.chunks(by_key))
    return {by_key[key] for keys in chunks for key in keys}


def forget_refused(site: Site, entry_keys: list[UUID]) -> None:
    """Known pages that have left the scope."""
    refused = list(Entry.objects.filter(key__in=entry_keys, status=Entry.Status.REFUSED).values_list("url", "run"))
    if refused:
        Page.mark_gone(site.pk, (url for url, _ in refused), run_id=refused[0][1])


def _is_comment_feed(url: str, page: str) -> bool:
    return "comment" in urls.split(url).path.lower() and "comment" not in page.lower()
