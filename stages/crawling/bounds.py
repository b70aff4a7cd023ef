"""Keeps a run's frontier in proportion to its page limit. A URL for which it has no room is only counted."""

from collections import Counter
from collections.abc import Callable, Collection
from enum import Enum, auto
from uuid import UUID

from django.db.models import Count

from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from stages.crawling.sources import Found
from stages.models import Entry, Page, Run

Kind, Status = Entry.Kind, Entry.Status

LEAST_LIMIT = 200  # a smaller page limit gets the room of this one


class Share(Enum):
    """Each has its own room, so that none crowds out another."""

    PAGES = auto()  # for each priority
    MEDIA = auto()
    REFUSED = auto()


# Times the page limit. Pages need more than one, as redirects, traps and unwanted types use up none of the limit.
MULTIPLES = {Share.PAGES: 5, Share.MEDIA: 2, Share.REFUSED: 3}

_ALWAYS = (Reason.START_URL, Reason.KNOWN, Reason.REDIRECT_TARGET)


class Bound:
    """For one slice. `is_doubtful` tells a URL that will probably not be fetched, and must make no request."""

    def __init__(self, run: Run, inputs: int) -> None:
        self.is_doubtful: Callable[[Found], bool] = lambda item: False
        self._run = run
        self._room = {share: times * max(run.site.max_pages, LEAST_LIMIT) for share, times in MULTIPLES.items()}
        self._offered = inputs  # at least as many as there are entries
        self._taken: Counter[tuple[Share, int]] | None = None  # by share and priority

    def prepare(self, new: Collection[UUID]) -> None:
        """Call this before adding entries. Most runs never come near the bound, and are spared the count."""
        self._offered += len(new)
        if self._taken is None and self._offered > min(self._room.values()):
            self._taken = self._count()

    def take(self, item: Found, refusal: Reason | None, priority: int, *, regardless: bool = False) -> bool:
        """Whether the URL gets an entry."""
        share = _share_of(item.kind, item.source, refused=refusal is not None)
        if self._taken is None or share is None:
            return True
        if not (regardless or item.hops or self._has_room(item, share, priority, self._taken)):
            return False
        self._taken[share, priority] += 1
        return True

    def known_pages(self, found: Collection[Found]) -> set[str]:
        """The URLs among these that earlier runs stored. Without an entry, such a page would lose its records."""
        if self._taken is None or not self._run.site.pages.exists():
            return set()
        by_key = {Page.key_for(self._run.site_id, item.url): item.url for item in found}
        chunks = (Page.objects.filter(key__in=keys).values_list("key", flat=True) for keys in database.chunks(by_key))
        return {by_key[key] for keys in chunks for key in keys}

    def _has_room(self, item: Found, share: Share, priority: int, taken: Counter[tuple[Share, int]]) -> bool:
        # Entries of a lower priority are fetched later, so they take no room from this one.
        ahead = sum(
            count
            for (other, level), count in taken.items()
            if other is share and (level >= priority or share is not Share.PAGES)
        )
        room = self._room[share]
        return ahead < room and not (share is Share.PAGES and ahead >= room // 2 and self.is_doubtful(item))

    def _count(self) -> Counter[tuple[Share, int]]:
        taken: Counter[tuple[Share, int]] = Counter()
        groups = Entry.objects.filter(run=self._run).values_list("kind", "source", "status", "priority")
        for kind, source, status, priority, count in groups.annotate(count=Count("id")).order_by():
            if share := _share_of(kind, Reason(source), refused=status == Status.REFUSED):
                taken[share, priority] += count
        return taken


def unlisted_as(item: Found, refusal: Reason | None) -> Reason:
    """Those of sitemaps are counted apart, since a rerun of `fetch` counts only the others anew."""
    if item.in_listing:
        return Reason.UNLISTED_IN_LISTING
    return Reason.UNLISTED_REFUSAL if refusal else Reason.UNLISTED_LINK


def _share_of(kind: int, source: Reason, *, refused: bool) -> Share | None:
    """None for what always gets an entry. Sitemaps and feeds have a limit of their own."""
    if source in _ALWAYS:
        return None
    if refused:
        return Share.REFUSED
    return None if kind != Kind.PAGE else Share.MEDIA if source is Reason.EMBEDDED else Share.PAGES
