"""Noting the ids of published records that leave every snapshot, so that the change feed can still tell of them."""

from collections.abc import Iterator
from contextlib import suppress

from crawlmgr.db import database, inserting
from stages.files import manifests, packs, tables
from stages.models import DeletedSite, Removal

_TABLE = Removal._meta.db_table
_WIDENING = f"""ON CONFLICT (site_id, record_id) DO UPDATE SET
    first_snapshot = CASE WHEN excluded.first_snapshot < {_TABLE}.first_snapshot
        THEN excluded.first_snapshot ELSE {_TABLE}.first_snapshot END,
    last_snapshot = CASE WHEN excluded.last_snapshot > {_TABLE}.last_snapshot
        THEN excluded.last_snapshot ELSE {_TABLE}.last_snapshot END"""


class Removals:
    """Of one site. Saving the same twice does no harm."""

    def __init__(self, site_id: int) -> None:
        self._site_id = site_id
        self._spans: dict[str, tuple[str, int, int]] = {}

    def add(self, snapshot_id: int, stored: tables.Table, reader: packs.Reader) -> None:
        """Rows of a published snapshot's manifest. Give the snapshots oldest first."""
        rows = manifests.in_full(stored.filter(manifests.survives(stored)), ["id", "url"], reader)
        for pk, url in zip(rows["id"].to_pylist(), rows["url"].to_pylist(), strict=True):
            self._spans[pk] = url, self._spans.get(pk, ("", snapshot_id))[1], snapshot_id

    def save(self) -> None:
        """Call this in a transaction."""
        rows = ((self._site_id, pk, *span) for pk, span in sorted(self._spans.items()))
        inserting.insert_values(
            Removal, ["site_id", "record_id", "url", "first_snapshot", "last_snapshot"], rows, _WIDENING
        )
        self._spans.clear()


def unnoted(site: DeletedSite) -> Iterator[int]:
    return iter(range(site.noted, len(site.snapshots)))


def note(site: DeletedSite, positions: Iterator[int]) -> None:
    """The records of these next snapshots of a deleted site."""
    removals = Removals(site.site_id or 0)
    reader = packs.Reader(site.site_id or 0, known=map(packs.Home._make, site.files))
    for position in positions:
        snapshot, site.noted = site.snapshots[position], position + 1
        with suppress(FileNotFoundError):
            stored = tables.read(snapshot["manifest"])
            removals.add(snapshot["id"], stored, reader)
    with database.writing():
        removals.save()
        DeletedSite.objects.filter(pk=site.pk, noted__lt=site.noted).update(noted=site.noted)


def note_all(site: DeletedSite) -> None:
    """For a reader that comes before the job has done it."""
    if site.noted < len(site.snapshots):
        note(site, unnoted(site))
