"""Keeps a run's frontier in proportion to its page limit. A URL for which it has no room is only counted."""

from collections import Counter
from collections.abc import Callable
from enum import Enum, auto

from crawlmgr.engine.outcomes import Reason

LEAST_LIMIT = 200  # a smaller page limit gets the room of this one


class Share(Enum):
    """Each has its own room, so that none crowds out another."""

    PAGES = auto()  # for each priority
    MEDIA = auto()
    REFUSED = auto()


Taken = Counter[tuple[Share, int]]  # entries, by share and priority

# Times the page limit. Pages need more than one, as redirects, traps and unwanted types use up none of the limit.
MULTIPLES = {Share.PAGES: 5, Share.MEDIA: 2, Share.REFUSED: 3}

_ALWAYS = (Reason.ARCHIVED, Reason.START_URL, Reason.KNOWN, Reason.REDIRECT_TARGET)


def share_of(source: Reason, *, is_page: bool, refused: bool) -> Share | None:
    """None for what always gets an entry. Sitemaps and feeds have a limit of their own."""
    if source in _ALWAYS:
        return None
    if refused:
        return Share.REFUSED
    return None if not is_page else Share.MEDIA if source is Reason.EMBEDDED else Share.PAGES


class Bound:
    """`met` is at least the number of entries so far. `count` is called only if the bound comes near."""

    def __init__(self, max_pages: int, met: int, count: Callable[[], Taken]) -> None:
        self._room = {share: times * max(max_pages, LEAST_LIMIT) for share, times in MULTIPLES.items()}
        self._met, self._count = met, count
        self._taken: Taken | None = None

    def is_near(self, new: int) -> bool:
        """Call this before adding so many entries. Most runs never come near, and are spared the count."""
        self._met += new
        if self._taken is None and self._met > min(self._room.values()):
            self._taken = self._count()
        return self._taken is not None

    def has_room(self, share: Share, priority: int, is_doubtful: Callable[[], bool]) -> bool:
        """A page that will probably not be fetched gets only the first half of the room."""
        # Pages of a lower priority are fetched later, so they take no room from this one.
        ahead = sum(
            count
            for (other, level), count in (self._taken or {}).items()
            if other is share and (level >= priority or share is not Share.PAGES)
        )
        room = self._room[share]
        return ahead < room and not (share is Share.PAGES and ahead >= room // 2 and is_doubtful())

    def take(self, share: Share, priority: int) -> None:
        if self._taken is not None:
            self._taken[share, priority] += 1
