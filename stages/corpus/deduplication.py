"""The work of `dedupe`. Its inputs are all the records that the site's pages have, from this run or an earlier one."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.dedupe.finder import Duplicate, find_duplicates
from crawlmgr.engine.outcomes import Reason
from stages.corpus import health, publishing, snapshots
from stages.corpus.candidates import Candidates
from stages.corpus.graph import building
from stages.execution import fates
from stages.execution.fates import NewFate
from stages.execution.slices import Slice
from stages.files import tables
from stages.models import File, Page, Snapshot, StageRun, Tally

PIECE = 5000  # rows that are copied or written at a time


class Deduplication:
    def __init__(self, slice: Slice) -> None:
        self.slice = slice
        self.site = slice.site
        # The graph first, so that its memory is free again before the candidates are read.
        self.graph_file = building.build(slice)
        self.candidates = Candidates(slice)
        self.table = self.candidates.table

    def run(self) -> None:
        duplicates = self._duplicates()
        manifest = self._manifest(duplicates)
        own_files = [self._save(manifest), self.graph_file]
        self._record_fates({duplicate.index: duplicate for duplicate in duplicates})
        self._mark_paths_to_records()
        figures, examples = self.candidates.measure(pc.is_null(manifest["duplicate_of"]))
        symptoms = health.judge(self.slice.run, figures, examples)
        with self.slice.transaction():
            File.objects.bulk_create(own_files)
            snapshot = Snapshot.objects.create(
                site=self.site,
                run=self.slice.run,
                format=tables.FORMAT,
                manifest=own_files[0],
                records=figures.records,
                duplicates=len(duplicates),
                figures=asdict(figures),
                concerns=[asdict(symptom) for symptom in symptoms],
            )
            for ids in database.chunks([*self.candidates.file_ids, *(file.pk for file in own_files)]):
                File.objects.filter(id__in=ids).update(named_by=snapshot.pk)
            StageRun.objects.filter(pk=self.slice.stage_run.pk).update(produced=figures.records)
            if symptoms:
                publishing.hold(snapshot)
            else:
                publishing.count_failures(self.slice.run, self.candidates.given_up)
                publishing.publish(snapshot)
            self.slice.finish_stage()

    def _duplicates(self) -> list[Duplicate]:
        """By their rows in the table, where the finder counts in the order of claims."""
        candidates, row_of = self.candidates, self.candidates.order.item
        found = find_duplicates(
            candidates.hashes, candidates.signatures, self._texts, self.site.similarity, self.slice.check
        )
        del candidates.signatures
        return [replace(one, index=row_of(one.index), survivor=row_of(one.survivor)) for one in found]

    def _texts(self, indexes: set[int]) -> Iterator[tuple[int, str]]:
        wanted = sorted(indexes, key=self.candidates.order.item)  # the table is in the order of the files
        rows = self.table.select(["records_file", "records_row"]).take(self.candidates.order[wanted])
        texts = (row["text"] for row in snapshots.stored_rows(rows, ["text"]))
        return self.slice.checking(zip(wanted, texts, strict=True))

    def _manifest(self, duplicates: list[Duplicate]) -> tables.Table:
        survivor_of: list[int | None] = [None] * len(self.table)
        similarity: list[float | None] = [None] * len(self.table)
        for duplicate in duplicates:
            survivor_of[duplicate.index], similarity[duplicate.index] = duplicate.survivor, duplicate.similarity
        survivors = pc.take(self.table["id"], pa.array(survivor_of, pa.int64()))
        manifest = self.table.append_column("duplicate_of", survivors)
        return manifest.append_column("similarity", pa.array(similarity, pa.float32()))

    def _save(self, manifest: tables.Table) -> File:
        order = pc.sort_indices(manifest, [("file_order", "ascending"), ("records_row", "ascending")])
        stored = manifest.select(snapshots.MANIFEST.names)
        pieces = (stored.take(order[at : at + PIECE]).cast(snapshots.MANIFEST) for at in range(0, len(order), PIECE))
        return tables.save(self.slice.run, self.slice.stage_run, File.Kind.MANIFEST, pieces, snapshots.MANIFEST)

    def _record_fates(self, duplicates: dict[int, Duplicate]) -> None:
        """In pieces, so that no transaction is long. What an earlier slice left of them is cleared first."""
        stage_run, left_out = self.slice.stage_run, self.candidates.left_out
        with self.slice.transaction():
            fates.of(stage_run).delete()
            Tally.objects.filter(stage_run=stage_run).delete()
            StageRun.objects.filter(pk=stage_run.pk).update(inputs=len(self.table) + len(left_out))
            fates.record(stage_run, left_out)
        inputs = enumerate(zip(self.table["entry"].to_pylist(), self.table["carried"].to_pylist(), strict=True))
        new_fates = (self._fate(entry, carried, duplicates.get(index)) for index, (entry, carried) in inputs)
        for chunk in self.slice.checking(database.chunks(new_fates, PIECE)):
            with self.slice.transaction():
                fates.record(stage_run, chunk)

    def _fate(self, entry: int, carried: bool, duplicate: Duplicate | None) -> NewFate:
        if duplicate is None:
            return NewFate(entry, Reason.KEPT_FROM_BEFORE if carried else Reason.KEPT)
        survivor = self.table["url"][duplicate.survivor].as_py()
        if duplicate.exact:
            return NewFate(entry, Reason.EXACT_DUPLICATE, f"of {survivor}")
        return NewFate(entry, Reason.NEAR_DUPLICATE, f"of {survivor} ({duplicate.similarity:.0%} alike)")

    def _mark_paths_to_records(self) -> None:
        """The pages without a record through which the crawl came to one. The next run asks for them as known."""
        barren = self.site.pages.filter(records=0)
        parent_of = {urls.key(url): (pk, found_on) for pk, url, found_on in barren.values_list("id", "url", "found_on")}
        leading: set[int] = set()
        if parent_of:
            for url in self.site.pages.filter(records__gt=0).values_list("found_on", flat=True).distinct():
                while url and (found := parent_of.pop(urls.key(url), None)):
                    pk, url = found
                    leading.add(pk)
        with self.slice.transaction():
            self.site.pages.filter(led_to_record=True).update(led_to_record=False)
            for ids in database.chunks(leading):
                Page.objects.filter(id__in=ids).update(led_to_record=True)
