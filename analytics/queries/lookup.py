"""The latest published content of a URL, in any site, with or without analytics."""

from collections.abc import Iterator
from dataclasses import dataclass

from analytics import history
from analytics.queries import limits
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.records import Record
from crawlmgr.errors import Refused
from sites.models import Site
from stages.corpus.tombstones import Tombstones
from stages.models import Page, Snapshot


@dataclass(frozen=True)
class Found:
    record: Record
    run: int
    duplicate_of: str  # the URL of the record that exports give in its stead


def latest(typed: str) -> list[Found]:
    """The newest first. A page can yield many records, and belong to several sites."""
    try:
        url = urls.typed_page(typed)
    except ValueError as error:
        raise Refused(str(error)) from None
    if Tombstones().cover(url):
        raise Refused(f"{url} has been taken down")
    with limits.turn() as deadline, limits.reading_files():
        found: list[Found] = []
        for snapshot in history.published(_sites_that_may_have(url), all_runs=False):
            deadline.check()
            found += _in_snapshot(snapshot, urls.key(url))
    if not found:
        raise Refused(f"no published snapshot has a record of {url}; `crawlmgr why URL` says what became of it")
    return sorted(found, key=lambda each: each.record.fetched_at, reverse=True)


def _sites_that_may_have(url: str) -> set[Site]:
    # A record with a URL of its own has no page.
    sites = set(Site.objects.filter(start_urls__contains=urls.split(url).authority))
    for ids in database.chunks(Site.objects.values_list("id", flat=True)):
        sites.update(Site.objects.filter(pages__key__in=[Page.key_for(pk, url) for pk in ids]))
    return {site for site in sites if not site.expires_at}


def _in_snapshot(snapshot: Snapshot, key: str) -> Iterator[Found]:
    from stages.corpus import browsing, snapshots

    rows = browsing.rows_of(snapshot, key, "records_file", "records_row", "duplicate_of")
    for record, survivor in zip(snapshots.records_at(rows), rows["duplicate_of"].to_pylist(), strict=True):
        original = browsing.find(snapshot.site, survivor) if survivor else None
        yield Found(record, snapshot.run_id, original.url if original else "")
