"""The change feed: what was added, changed and removed between two snapshots of a site."""

import difflib
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.engine.records import ChangedRecord, Metadata, Record
from crawlmgr.errors import Refused
from sites.models import Site
from stages.corpus import removals, snapshots
from stages.files import tables
from stages.models import DeletedSite, Removal, Run, SiteState, Snapshot

MAX_DIFF_LINES = 5000  # comparing takes time by the square of the lines that differ

_COLUMNS = ("id", "url", "title", "content_hash", "records_file", "records_row", "duplicate_of")


class Kind(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"


@dataclass(frozen=True)
class Change:
    kind: Kind
    id: str
    url: str
    title: str
    is_stored: bool = True  # False once it is taken down, or its site deleted: then only its id and URL are left

    def removal(self, source: str, at: datetime) -> ChangedRecord:
        metadata: Any = dict.fromkeys(Metadata.__annotations__, "")
        moment = at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return ChangedRecord(self.id, "", source, self.url, "", "", moment, "", metadata, change=Kind.REMOVED.value)


@dataclass
class Feed:
    """With no earlier snapshot, everything counts as added."""

    before: Snapshot | None
    after: Snapshot

    @cached_property
    def changes(self) -> list[Change]:
        """Only the content hash is compared, so a change outside the main content is none."""
        old, new = self._hashes(self._old), self._hashes(self._new)
        kinds = {pk: Kind.CHANGED if pk in old else Kind.ADDED for pk in new if old.get(pk) != new[pk]}
        removed = dict.fromkeys(old.keys() - new.keys(), Kind.REMOVED)
        stored = [
            Change(among[row["id"]], **row)
            for table, among in ((self._new, kinds), (self._old, removed))
            for row in _only(table, among).select(["id", "url", "title"]).to_pylist()
        ]
        return stored + _lost((pk, url) for pk, url in self._taken_down().items() if pk not in new and pk not in old)

    def records(self) -> Iterator[ChangedRecord]:
        kinds = {change.id: change.kind for change in self.changes if change.is_stored}
        for record in snapshots.records_at(_only(self._new, kinds)):
            yield ChangedRecord(**vars(record), change=kinds[record.id].value)
        removed = {pk: kind for pk, kind in kinds.items() if kind is Kind.REMOVED}
        for record in snapshots.records_at(_only(self._old, removed)):
            yield ChangedRecord(**vars(replace(record, text="", fields={})), change=Kind.REMOVED.value)
        yield from (
            one.removal(self.after.site.slug, self.after.created_at) for one in self.changes if not one.is_stored
        )

    def versions(self, record_id: str) -> tuple[Record | None, Record | None]:
        before, after = (next(snapshots.records_at(_only(rows, [record_id])), None) for rows in (self._old, self._new))
        return before, after

    @property
    def _new(self) -> tables.Table:
        return self._sides[1][0]

    @property
    def _old(self) -> tables.Table:
        return self._sides[0][0]

    @cached_property
    def _sides(self) -> list[list[tables.Table]]:
        """Of each snapshot, the survivors that may be seen and those that were taken down."""
        read = (snapshots.split(snapshot, *_COLUMNS) for snapshot in (self.before, self.after) if snapshot)
        sides = [[rows.filter(pc.is_null(rows["duplicate_of"])) for rows in side] for side in read]
        return sides if self.before else [[rows.slice(0, 0) for rows in sides[0]], *sides]

    def _taken_down(self) -> dict[str, str]:
        """URLs by id. A reader of the feed may have had them from either snapshot, or from one in between."""
        if not self.before:
            return {}
        hidden = {row["id"]: row["url"] for _, rows in self._sides for row in rows.select(["id", "url"]).to_pylist()}
        first, last = sorted([self.before.pk, self.after.pk])
        purged = Removal.objects.filter(site_id=self.after.site_id, first_snapshot__lte=last, last_snapshot__gte=first)
        return hidden | dict(purged.order_by("id").values_list("record_id", "url"))

    @staticmethod
    def _hashes(table: tables.Table) -> dict[str, str]:
        return dict(zip(table["id"].to_pylist(), table["content_hash"].to_pylist(), strict=True))


def between(site: Site, before: int | None = None, after: int | None = None, run: int | None = None) -> Feed:
    """By snapshot ids. By default, from the one published before to the published one, or from that to a held one."""
    if run and not (after := site.snapshots.filter(run=run).values_list("id", flat=True).first()):
        raise Refused(f"run {run} has left no snapshot of {site.slug}")
    state = SiteState.objects.filter(site=site).first()
    newest = after or (state and (state.held_id or state.published_id))
    if not newest:
        raise Refused(f"{site.slug} has no snapshot yet")
    later = _snapshot(site, newest)
    earlier = site.snapshots.filter(id__lt=later.pk, published_at__isnull=False).first()
    return Feed(_snapshot(site, before) if before else earlier, later)


def since(published: Snapshot, run: Run) -> Feed:
    """From what the site had published when a run, its own or another site's, was over.

    Since the run that made the published snapshot, this is what its last rerun changed.
    """
    earlier = published.site.snapshots.filter(published_at__isnull=False)
    if run.site_id != published.site_id:
        return Feed(earlier.filter(published_at__lte=run.finished_at or run.created_at).first(), published)
    if run.pk == published.run_id:
        return Feed(earlier.filter(run=run, id__lt=published.pk).first() or published, published)
    before = earlier.filter(run__lte=run).first()
    if before is None and run.status == Run.Status.SUCCEEDED and not run.snapshots.exists():
        raise Refused(f"the snapshot of {run} has expired; export everything instead")
    return Feed(before, published)


def of_deleted(site: DeletedSite, before: int | None = None) -> list[Change]:
    """All that it gave out from a snapshot on, by default its last."""
    removals.note_all(site)
    first = before or (site.snapshots[-1]["id"] if site.snapshots else 0)
    lost = Removal.objects.filter(site_id=site.site_id or 0, last_snapshot__gte=first)
    return _lost(lost.order_by("id").values_list("record_id", "url"))


def of_deleted_since(site: DeletedSite, run: Run) -> Iterator[ChangedRecord]:
    over = run.finished_at or run.created_at
    if run.site_id == site.site_id:  # a rerun may have replaced the snapshot that the reader had
        earlier = [one for one in site.snapshots if one["run"] <= run.pk]
        earlier = [one for one in earlier if one["run"] == earlier[-1]["run"]][:1]
    else:
        earlier = [one for one in site.snapshots if datetime.fromisoformat(one["published_at"]) <= over]
    if earlier and site.deleted_at >= over:
        yield from (change.removal(site.slug, site.deleted_at) for change in of_deleted(site, earlier[-1]["id"]))


def difference(before: Record | None, after: Record | None) -> list[str]:
    """The lines of a unified diff of the fields and the text."""
    old, new = _lines(before), _lines(after)
    same = next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )
    start = max(0, same - 2)
    shown = difflib.unified_diff(old[start:][:MAX_DIFF_LINES], new[start:][:MAX_DIFF_LINES], lineterm="", n=2)
    lines = ["@@" if line.startswith("@@") else line for line in list(shown)[2:]]
    cut = max(len(old), len(new)) - start > MAX_DIFF_LINES
    return [*lines, f"@@ only {MAX_DIFF_LINES:,} lines were compared"] if cut else lines


def _lines(record: Record | None) -> list[str]:
    if record is None:
        return []
    fields = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in sorted(record.fields.items())]
    return [*fields, *filter(None, record.text.split("\n"))]


def _lost(records: Iterable[tuple[str, str]]) -> list[Change]:
    return [Change(Kind.REMOVED, pk, url, "", is_stored=False) for pk, url in records]


def _only(table: tables.Table, ids: Collection[str]) -> tables.Table:
    return table.filter(pc.is_in(table["id"], pa.array(list(ids), pa.string())))


def _snapshot(site: Site, pk: int) -> Snapshot:
    snapshot = site.snapshots.filter(pk=pk).select_related("manifest").first() if 0 < pk < 2**63 else None
    if snapshot is None:
        raise Refused(f"{site.slug} has no snapshot {pk}")
    return snapshot
