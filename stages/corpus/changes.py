"""The change feed: what was added, changed and removed between two snapshots of a site."""

import difflib
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.engine.records import ChangedRecord, Record
from crawlmgr.errors import Refused
from sites.models import Site
from stages.corpus import snapshots
from stages.files import tables
from stages.models import Run, SiteState, Snapshot

MAX_DIFF_LINES = 5000  # comparing takes time by the square of the lines that differ

_COLUMNS = ("id", "url", "title", "content_hash", "records_file", "records_row")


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
        return [
            Change(among[row["id"]], **row)
            for table, among in ((self._new, kinds), (self._old, removed))
            for row in _only(table, among).select(["id", "url", "title"]).to_pylist()
        ]

    def records(self) -> Iterator[ChangedRecord]:
        kinds = {change.id: change.kind for change in self.changes}
        for record in snapshots.records_at(_only(self._new, kinds)):
            yield ChangedRecord(**vars(record), change=kinds[record.id].value)
        removed = {pk: kind for pk, kind in kinds.items() if kind is Kind.REMOVED}
        for record in snapshots.records_at(_only(self._old, removed)):
            yield ChangedRecord(**vars(replace(record, text="", fields={})), change=Kind.REMOVED.value)

    def versions(self, record_id: str) -> tuple[Record | None, Record | None]:
        before, after = (next(snapshots.records_at(_only(rows, [record_id])), None) for rows in (self._old, self._new))
        return before, after

    @cached_property
    def _new(self) -> tables.Table:
        return snapshots.survivors(self.after, *_COLUMNS)

    @cached_property
    def _old(self) -> tables.Table:
        return snapshots.survivors(self.before, *_COLUMNS) if self.before else self._new.slice(0, 0)

    @staticmethod
    def _hashes(table: tables.Table) -> dict[str, str]:
        return dict(zip(table["id"].to_pylist(), table["content_hash"].to_pylist(), strict=True))


def between(site: Site, before: int | None = None, after: int | None = None) -> Feed:
    """By snapshot ids. By default, from the one published before to the published one, or from that to a held one."""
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


def _only(table: tables.Table, ids: Collection[str]) -> tables.Table:
    return table.filter(pc.is_in(table["id"], pa.array(list(ids), pa.string())))


def _snapshot(site: Site, pk: int) -> Snapshot:
    snapshot = site.snapshots.filter(pk=pk).select_related("manifest").first() if 0 < pk < 2**63 else None
    if snapshot is None:
        raise Refused(f"{site.slug} has no snapshot {pk}")
    return snapshot
