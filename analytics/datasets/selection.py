"""The rows of an export, as this process reads them: filtered, freed of duplicates, masked and chunked."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from analytics.datasets import counts, operations
from analytics.datasets.build import job, starting
from analytics.datasets.build.pieces import Piece
from analytics.datasets.counts import Counts
from analytics.datasets.judging import Judge
from analytics.datasets.recipe import TRAIN, Recipe
from crawlmgr.accounts.audit import command_user
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.records import Record
from stages.corpus import exports
from stages.corpus.tombstones import Tombstones
from stages.models import Snapshot

__all__ = ["Counts", "Selection", "with_fields_as_text"]


class Selection:
    def __init__(
        self,
        chosen: Sequence[Snapshot],
        recipe: Recipe,
        confirm: Callable[[], None] = lambda: None,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        """`confirm` is called after the last record, and raises if they can no longer be given out.

        `watch` is called often while a job chooses the records, as it does if they are many or are judged together.
        """
        self.snapshots, self.recipe, self._confirm, self._watch = chosen, recipe, confirm, watch
        self._judge = Judge(recipe)
        self.kind, self.counts = self._judge.kind, Counts()

    def __iter__(self) -> Iterator[Record]:
        recipe = self.recipe
        is_costly = recipe.rules or recipe.evaluation_sets or recipe.mask or recipe.tokenizer
        if recipe.judges_together or (is_costly and sum(one.records for one in self.snapshots) >= job.MANY_RECORDS):
            yield from self._built()
        elif recipe.vectors:
            from analytics.search.index import vectors

            yield from vectors.attached(self._streamed(), self.kind)
        else:
            yield from self._streamed()
        self._confirm()

    def rows_of(self, record: Record) -> list[Record]:
        """What one record gives, but for duplicates and vectors."""
        return self._judge.rows(record, self._judge.verdict(record))[0]

    def _streamed(self) -> Iterator[Record]:
        for record in exports.records(self.snapshots):
            rows, masked = self._judge.rows(record, verdict := self._judge.verdict(record))
            facts = counts.facts_of(record, verdict, rows, masked)
            self.counts.add(facts, record.source, TRAIN, facts["measures"])
            yield from rows

    def _built(self) -> Iterator[Record]:
        from analytics.datasets.build import rows
        from crawlmgr.engine.formats import parquet

        dataset = starting.start(self.snapshots, self.recipe, command_user())
        try:
            dataset = operations.finish(dataset, self._watch)
            self.counts.include(json.loads(dataset.manifest))
            for table in (table for piece in dataset.pieces for table in rows.kept(Piece(**piece))):
                tombstones = Tombstones()  # again, as a takedown may have come in the meantime
                for row in table.to_pylist():
                    if tombstones and tombstones.cover(row["url"]):
                        self.counts.dropped += Counter([Reason.TAKEN_DOWN.value])
                    else:
                        yield parquet.from_row(row, self.kind)
        finally:
            operations.delete(dataset)


def with_fields_as_text(record: Record) -> Record:
    """As in Parquet. Sites have different fields, and a loader needs one schema for all shards."""
    fields: Any = json.dumps(record.fields, ensure_ascii=False)
    return replace(record, fields=fields)
