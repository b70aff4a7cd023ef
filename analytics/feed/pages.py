"""One feed of the changes in all sites, or in those with a tag.

A cursor names two epochs and a place between them. The feed goes through the sites that differ in the two, and gives
each one's net changes. Epochs are made by readers, so nothing that publishes or deletes need know of the feed.
"""

import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from datetime import timedelta

from django.db import IntegrityError
from django.db.models import Q

from analytics import following
from analytics.datasets.recipe import Recipe
from analytics.feed import differences
from analytics.feed.changes import Changes
from analytics.feed.differences import Difference
from analytics.models import Epoch, FeedEntry
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.records import Record
from crawlmgr.errors import Refused
from stages.corpus import removals
from stages.models import DeletedSite, Snapshot

LIFE = timedelta(days=400)  # of a cursor after the next change, unless its snapshots expire sooner
PAGE_CHARACTERS = 8_000_000

_CURSOR = re.compile(
    r"([0-9]{1,18})\.([0-9]{1,18})\.([0-9a-f]{16})\.([0-9]{1,18})\.(|[ad][0-9a-f]{32}|b[0-9]{1,19})\.([0-9a-f]{8})"
)


class WrongCursor(Refused):
    """The request is at fault, and not the state of the feed."""


class TooOld(Refused):
    def __init__(self, why: str) -> None:
        super().__init__(f"this cursor is too old: {why}; empty your copy and start again without a cursor")


@dataclass(frozen=True)
class Cursor:
    since: int  # the epoch that the reader had whole
    until: int  # and the one that it is being brought to
    token: str  # of the latter
    site_id: int
    position: str
    options: str  # a hash of what was asked for

    def __str__(self) -> str:
        return ".".join(map(str, astuple(self)))


@dataclass
class Page:
    rows: list[Record]
    cursor: str
    has_more: bool


def read(cursor: str, recipe: Recipe, limit: int, *, tag: str = "", site: str = "") -> Page:
    """About `limit` changes: those of one record are never parted."""
    scope, changes = _Scope(tag.strip().lower(), site), Changes(recipe)
    at = _parse(cursor, urls.digest(scope.tag, scope.site, sorted(_set(recipe).items()))[:8])
    if at.since == at.until and (epoch := _latest()):
        at = replace(at, until=epoch.number, token=epoch.token)
    for _ in range(2):  # a purge may replace the files while they are read
        with suppress(FileNotFoundError):
            return _page(at, scope, changes, limit)
    return _page(at, scope, changes, limit)


def _set(recipe: Recipe) -> dict[str, object]:
    """Options that a later version adds leave older cursors valid."""
    return {name: value for name, value in recipe.settings().items() if value}


@dataclass(frozen=True)
class _Scope:
    tag: str
    site: str

    def at(self, epoch: int) -> dict[int, FeedEntry]:
        entries = FeedEntry.objects.filter(Q(until=None) | Q(until__gt=epoch), since__lte=epoch)
        return {
            one.site_id: one
            for one in entries
            if (not self.tag or self.tag in one.tags) and self.site in ("", one.slug)
        }


def _page(at: Cursor, scope: _Scope, changes: Changes, limit: int) -> Page:
    rows, characters = list[Record](), 0
    for entry, difference in _differences(at, scope):
        if len(rows) >= limit or characters > PAGE_CHARACTERS:
            return Page(list(changes.completed(rows)), str(at), True)
        rows += changes.of(difference, entry.slug)
        characters += 1000 + (len(difference.new.text) if difference.new else 0)
        at = replace(at, site_id=entry.site_id, position=difference.position)
    is_behind = (epoch := _latest()) is not None and epoch.number > at.until
    return Page(list(changes.completed(rows)), str(replace(at, since=at.until, site_id=0, position="")), is_behind)


def _differences(at: Cursor, scope: _Scope) -> Iterator[tuple[FeedEntry, Difference]]:
    had, wanted = ({}, {}) if at.since == at.until else (scope.at(at.since), scope.at(at.until))
    for site_id in sorted(pk for pk in had.keys() | wanted.keys() if pk >= at.site_id):
        old, new = had.get(site_id), wanted.get(site_id)
        if not (old and new and old.state == new.state) and (entry := new or old):
            position = at.position if site_id == at.site_id else ""
            yield from ((entry, difference) for difference in _of_site(entry, old, new, position))


def _of_site(entry: FeedEntry, old: FeedEntry | None, new: FeedEntry | None, position: str) -> Iterator[Difference]:
    needed = {one.snapshot_id for one in (old, new) if one}
    stored = Snapshot.objects.select_related("manifest", "site").in_bulk(needed)
    if len(stored) == len(needed):
        before, after = (stored[one.snapshot_id] if one else None for one in (old, new))
        return differences.between(before, after, position)
    deleted = DeletedSite.objects.filter(site_id=entry.site_id).first()
    if not deleted or not needed <= {snapshot["id"] for snapshot in deleted.snapshots}:
        raise TooOld(f"what {entry.slug} had published then has expired")
    removals.note_all(deleted)
    return differences.of_deleted(entry.site_id, position if position.startswith("d") else "")


def _parse(text: str, options: str) -> Cursor:
    if not text:
        return Cursor(0, 0, "0" * 16, 0, "", options)
    if not (found := _CURSOR.fullmatch(text)):
        raise WrongCursor("this is no cursor of the feed")
    cursor = Cursor(int(found[1]), int(found[2]), found[3], int(found[4]), found[5], found[6])
    if cursor.options != options:
        raise WrongCursor("this cursor was given for other options; use the same, or start again without a cursor")
    if cursor.until and not Epoch.objects.filter(number=cursor.until, token=cursor.token).exists():
        raise TooOld("it is from before a restore, or from another installation")
    if Epoch.objects.filter(number__gt=cursor.since or cursor.until, created_at__lt=database.now() - LIFE).exists():
        raise TooOld(f"it has not been used for {LIFE.days} days")
    return cursor


def _latest() -> Epoch | None:
    """A new one if anything has changed. Of two readers that make the same, one fails and takes the other's."""
    last = Epoch.objects.order_by("number").last()
    now, known = following.published(), {one.site_id: one for one in FeedEntry.objects.filter(until=None)}
    same = {pk for pk, one in known.items() if now.get(pk) == (one.slug, one.tags, one.snapshot_id, one.state)}
    if same == now.keys() == known.keys():
        return Epoch.objects.order_by("number").last()
    number = last.number + 1 if last else 1
    with suppress(IntegrityError), database.writing():
        Epoch.objects.create(number=number, token=secrets.token_hex(8))
        for ids in database.chunks(one.pk for pk, one in known.items() if pk not in same):
            FeedEntry.objects.filter(id__in=ids).update(until=number)
        fresh = (FeedEntry(site_id=pk, since=number, **one._asdict()) for pk, one in now.items() if pk not in same)
        FeedEntry.objects.bulk_create(fresh, batch_size=500)
        expired = Epoch.objects.filter(created_at__lt=database.now() - LIFE).values("number")
        FeedEntry.objects.filter(until__in=expired).delete()
    return Epoch.objects.order_by("number").last()
