"""`discover` and `fetch` for an imported run. They make no request: the pages are those of the archive."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from crawlmgr.db import database
from crawlmgr.engine.documents import Scan
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.runtime import sandbox
from crawlmgr.engine.runtime.batching import batches
from stages.corpus.tombstones import Tombstones
from stages.crawling import sources
from stages.crawling.batches import MAX_BYTES, PendingBatch
from stages.crawling.frontier import Frontier
from stages.crawling.sources import Found
from stages.execution.slices import RunFailed, Slice
from stages.files import bodies
from stages.importing.reading import key_of
from stages.models import Capture, Checkpoint, Entry, Page


class _Frontier(Frontier):
    def _refusal(self, item: Found) -> Reason | None:
        """An import only adds to a site, so the pages that it has stay, whatever its scope is now."""
        refusal = super()._refusal(item)
        return None if item.source is Reason.KNOWN and refusal is not Reason.TAKEN_DOWN else refusal


def discover(slice: Slice) -> bool:
    """Whether every URL has its entry."""
    frontier = _frontier(slice)
    captures = Capture.objects.filter(source_import=slice.run.source_import, site_id=slice.site.pk)
    if not captures.exists():  # as after a restore
        raise RunFailed(Reason.BODY_MISSING, "the archive's pages are no longer stored; import it again")
    for rows in slice.checking(database.in_pieces(captures.filter(id__gt=slice.cursor.get("capture", 0)), "url")):
        with slice.saving(capture=rows[-1][0]):
            frontier.admit(Found(url, Reason.ARCHIVED) for _, url in rows)
    for known in slice.checking(sources.known(slice.site)):
        with slice.transaction():
            frontier.admit(known)
    return True


def fetch(slice: Slice) -> bool:
    """Whether no entry is left."""
    frontier = _frontier(slice)
    waiting = frontier.entries.filter(status=Entry.Status.WAITING).order_by("id")
    while entries := list(waiting[: settings.COMMIT_PAGES]):
        keys = [key_of(slice.run.source_import, entry.url) for entry in entries]
        best = _best(Capture.objects.filter(key__in=keys))
        found = [(entry, best.get(key)) for entry, key in zip(entries, keys, strict=True)]
        for some in batches(found, lambda one: one[1].body_bytes if one[1] else 0, MAX_BYTES):
            with closing(PendingBatch(slice, 0, 0)) as batch:
                _add(slice, batch, some)
                batch.write_files()
                with slice.transaction():
                    batch.write_rows(frontier)
        if slice.seconds_left <= 0:
            return False
    return True


def has_news(site_id: int, captures: QuerySet[Capture]) -> bool:
    """Whether any of these pages is new to the site, or newer than the one that it has."""
    for rows in database.in_pieces(captures.filter(reason=""), "url", "digest", "fetched_at", size=500):
        pages = _pages(site_id, (url for _, url, _, _ in rows))
        for _, url, digest, fetched_at in rows:
            page = pages.get(Page.key_for(site_id, url))
            if page is None or not page.extracted_digest or (page.digest != digest and page.checked_at < fetched_at):
                return True
    return False


def _frontier(slice: Slice) -> Frontier:
    """With the scope that the site's last run came to."""
    last: Any = Checkpoint.objects.filter(run__site=slice.site).order_by("run").values("roots").last() or {}
    with slice.transaction():
        checkpoint = Checkpoint.objects.get_or_create(run=slice.run, defaults=last)[0]
    return _Frontier(slice.run, slice.stage_runs, checkpoint, Tombstones())


def _best(captures: Iterable[Capture]) -> dict[object, Capture]:
    """Of a URL's captures, its latest page, or else its latest reply."""
    return {one.key: one for one in sorted(captures, key=lambda one: (not one.reason, one.fetched_at, one.digest))}


def _pages(site_id: int, wanted: Iterable[str]) -> dict[object, Page]:
    return {page.key: page for page in Page.objects.filter(key__in=[Page.key_for(site_id, url) for url in wanted])}


def _add(slice: Slice, batch: PendingBatch, found: list[tuple[Entry, Capture | None]]) -> None:
    from crawlmgr.engine.fetching import scanning
    from crawlmgr.engine.replies import Reply
    from stages.crawling.visits import Visit

    site, tombstones, new = slice.site, Tombstones(), {}
    known = _pages(site.pk, (entry.url for entry, _ in found))
    for entry, capture in found:
        page = known.get(key := Page.key_for(site.pk, entry.url))
        if tombstones.cover(entry.url):
            batch.add_fate(entry, Reason.TAKEN_DOWN)
        elif page and (not capture or capture.reason or capture.fetched_at <= page.checked_at):
            checked_at, is_same = page.checked_at, capture and capture.digest == page.digest
            batch.add_known(entry, page, Reason.SAME_BODY if is_same else Reason.NOT_DUE)
            page.checked_at = checked_at
        elif capture is None or capture.reason:
            batch.add_fate(
                entry, Reason(capture.reason if capture else Reason.BODY_MISSING), capture.detail if capture else ""
            )
        else:
            new[bodies.Location(capture.file, capture.offset, capture.length)] = (
                entry,
                capture,
                page or Page(site=site, key=key),
            )
    stored = dict(bodies.read(new))
    database.let_go()
    scan = partial(scanning.scan_stored, wanted=site.wanted)
    scans = dict(zip(stored, sandbox.each(scan, list(stored.values()), settings.LIMITS, slice.check), strict=True))
    for place, (entry, capture, page) in new.items():
        links = Scan() if isinstance(links := scans.get(place, Scan()), PageError) else links
        if place not in stored:
            batch.add_fate(entry, Reason.BODY_MISSING)
        elif links.moved_to:
            batch.add_fate(entry, Reason.REDIRECTED, f"to {links.moved_to}")
        else:
            visit = Visit(entry, page, None, "", site.wanted, reply=Reply(entry.url, 200, []), scan=links)
            visit.digest, visit.warc_record, visit.body_bytes = capture.digest, stored[place], capture.body_bytes
            batch.add_download(visit, 0)
            page.checked_at = capture.fetched_at
