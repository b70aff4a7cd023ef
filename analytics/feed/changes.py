"""The differences between snapshots as rows that a reader applies by their ids: records, or chunks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from analytics.datasets.recipe import Recipe
from analytics.datasets.selection import Selection
from analytics.feed import differences
from analytics.feed.differences import Difference
from analytics.search.index import vectors
from crawlmgr.db import database
from crawlmgr.engine.records import Record, as_kind, extended
from crawlmgr.errors import Refused
from stages.corpus import changes
from stages.corpus.changes import Change, Kind
from stages.models import DeletedSite, Run, Snapshot


class Changes:
    """A removal's id is the beginning of the ids that go: one chunk's, or that of a record with all its chunks."""

    def __init__(self, recipe: Recipe) -> None:
        if recipe.judges_together:
            raise Refused("--dedupe and --not-in judge all records together, so they cannot go with --since")
        self._recipe, self._selection = recipe, Selection([], recipe)
        self.kind = extended(self._selection.kind, change=str)

    def of(self, difference: Difference, slug: str) -> list[Record]:
        """Without their vectors."""
        lost = [self._lost(difference.id, difference.lost_url, slug)] if difference.lost_url else []
        old, new = (
            {row.id: row for row in self._selection.rows_of(record)} if record else {}
            for record in (None if lost else difference.old, difference.new)
        )
        again = Kind.ADDED if self._recipe.chunk_size else Kind.CHANGED
        return [
            *lost,
            *(self._row(replace(old[key], text="", fields={}), Kind.REMOVED) for key in old if key not in new),
            *(
                self._row(row, again if key in old else Kind.ADDED)
                for key, row in new.items()
                if self._is_new(row, old)
            ),
        ]

    def since(self, run: Run, chosen: Iterable[Snapshot], deleted: Iterable[DeletedSite]) -> Iterator[Record]:
        """Deleted sites come first, since a new site of the same slug has the same ids."""
        for site in deleted:
            yield from (self._lost(one.id, one.url, site.slug) for one in changes.of_deleted_since(site, run))
        for snapshot in chosen:
            for difference in differences.between(changes.since(snapshot, run).before, snapshot):
                yield from self.of(difference, snapshot.site.slug)

    def completed(self, rows: Iterable[Record]) -> Iterable[Record]:
        return vectors.attached(rows, self.kind) if self._recipe.vectors else rows

    def _is_new(self, row: Record, old: dict[str, Record]) -> bool:
        """An edit elsewhere on its page gives a chunk a new time, for which it is not sent again."""
        former = old.get(row.id)
        return not former or row != (replace(former, fetched_at=row.fetched_at) if self._recipe.chunk_size else former)

    def _row(self, row: Record, kind: Kind, **more: Any) -> Record:
        return as_kind(self.kind, row, change=kind.value, **more)

    def _lost(self, record_id: str, url: str, slug: str) -> Record:
        row = Change(Kind.REMOVED, record_id, url, "").removal(slug, database.now())
        return self._row(row, Kind.REMOVED, **{"record_id": record_id} if self._recipe.chunk_size else {})
