"""The work of `dedupe`. Its inputs are all the records that the site's pages have, from this run or an earlier one."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple, dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.dedupe import derived
from crawlmgr.engine.dedupe.finder import Duplicate, SoFar, find_duplicates
from crawlmgr.engine.dedupe.signatures import SLOTS
from crawlmgr.engine.outcomes import Reason
from stages.corpus import candidates, carrying, expectations, health, publishing, snapshots, stand_ins
from stages.corpus.candidates import Candidates
from stages.corpus.graph import building
from stages.execution import fates
from stages.execution.fates import NewFate
from stages.execution.scratch import Scratch
from stages.execution.slices import Slice
from stages.files import manifests, tables
from stages.models import File, Page, Run, Snapshot, StageRun, Tally

PIECE = 5000  # rows that are copied or written at a time
MAX_STAND_INS = 20

_DUPLICATES = pa.schema(
    [
        ("index", pa.int64()),
        ("survivor", pa.int64()),
        ("similarity", pa.float64()),
        ("exact", pa.bool_()),
        ("parts", pa.int32()),
    ]
)


@dataclass(frozen=True)
class _Copy(Duplicate):
    parts: int | None = None  # 0 for a page's source, and else how many pages it was seen to gather


class _SavedSoFar(SoFar):
    """Each save holds all that has been found, and the last counts."""

    def __init__(self, scratch: Scratch) -> None:
        super().__init__()
        self._scratch = scratch
        for table in scratch.get("so far")[-1:]:
            parts, self.judged, verdicts, fullest = json.loads(table["json"][-1].as_py())
            self.data_parts = {index: bytes.fromhex(part) for index, part in parts}
            self.verdicts, self.fullest = {row[0]: Duplicate(*row) for row in verdicts}, dict(fullest)

    def pause(self) -> None:
        self._scratch.advance(self._add)

    def _add(self) -> None:
        parts = [(index, part.hex()) for index, part in self.data_parts.items()]
        state = parts, self.judged, list(map(astuple, self.verdicts.values())), list(self.fullest.items())
        self._scratch.add("so far", pa.table({"json": [json.dumps(state)]}))


class Deduplication:
    """Each part moves the slice's cursor, so a large site takes as many slices as it needs."""

    def __init__(self, slice: Slice, advise: Callable[[Run, int], Callable[[], None]] | None = None) -> None:
        self.slice = slice
        self._advise = advise  # given the number of records, it returns what is to be saved with the snapshot
        self.site = slice.site
        self.scratch = Scratch(slice)

    def run(self) -> None:
        try:
            self._run()
        except FileNotFoundError as error:
            if "/scratch-" not in str(error):
                raise
            self._start_over()

    def _run(self) -> None:
        slice, scratch = self.slice, self.scratch
        carrying.undo_unconfirmed(slice)
        if "graph" not in slice.cursor:  # first, so that its memory is free again before the candidates are read
            building.prepare(slice, scratch)
            scratch.advance(graph="done")
        self.candidates = Candidates(slice, scratch)
        self.table = self.candidates.table
        if "duplicates" not in slice.cursor:
            found = self._find_duplicates()
            if rows := stand_ins.find(self.candidates, found, self._stand_ins):
                return self._start_over(rows)
            found = self._with_derived(found) if self.site.similarity < 1 else found
            scratch.add("duplicates", pa.Table.from_pylist([vars(duplicate) for duplicate in found], _DUPLICATES))
            scratch.advance(duplicates="done")
        duplicates = {row["index"]: _Copy(**row) for row in scratch.get("duplicates")[0].to_pylist()}
        self._record_fates(duplicates)
        self._finish(self._manifest(list(duplicates.values())))
        return scratch.delete()

    def _start_over(self, stand_in_rows: dict[int, str] | None = None) -> None:
        known = set(self.slice.cursor.get("stand_ins", ()))
        with self.slice.transaction():
            if stand_in_rows:
                pages, entries = (
                    self.table[name].take(list(stand_in_rows)).to_pylist() for name in ("replaced_in", "entry")
                )
                carrying.count_as_unread(self.slice, dict(zip(pages, entries, strict=True)))
                known.update(sorted(set(stand_in_rows.values()))[:MAX_STAND_INS])
            StageRun.objects.filter(pk=self.slice.stage_run.pk).update(cursor={"stand_ins": sorted(known)})
        self.scratch.delete()

    @property
    def _stand_ins(self) -> list[str]:
        """Those of the last snapshot are remembered for as long as any page shows one."""
        last = self.site.snapshots.values_list("figures", flat=True).first() or {}
        return [*self.slice.cursor.get("stand_ins", ()), *last.get("stand_ins", ())]

    def _finish(self, manifest: tables.Table) -> None:
        slice, published = self.slice, self.candidates.published
        rows = manifest.append_column("survives", manifests.survives(manifest))
        figures = expectations.figures(slice, rows)
        if self.site.pages.filter(reason=Reason.STAND_IN).exists():
            figures = replace(figures, stand_ins=list(dict.fromkeys(self._stand_ins))[:MAX_STAND_INS])
        expected = expectations.expected(slice, published, figures, rows) if published else None
        symptoms = health.judge(slice.run, figures, candidates.examples(rows), expected)
        if not symptoms:
            building.store_ranks(slice, self.scratch)
            self._mark_paths_to_records()
        own_files = [self._save(manifest), building.save(slice, self.scratch)]
        needed = self.candidates.file_ids
        save_advice = self._advise(slice.run, figures.records) if self._advise and not symptoms else None
        with slice.transaction():
            File.objects.bulk_create(own_files)
            snapshot = Snapshot.objects.create(
                site=self.site,
                run=slice.run,
                format=tables.FORMAT,
                manifest=own_files[0],
                records=figures.records,
                duplicates=len(rows) - figures.records,
                figures=asdict(figures),
                concerns=[asdict(symptom) for symptom in symptoms],
            )
            for ids in database.chunks([*needed, *(file.pk for file in own_files)]):
                File.objects.filter(id__in=ids).update(named_by=snapshot.pk)
            StageRun.objects.filter(pk=slice.stage_run.pk).update(produced=figures.records)
            if symptoms:
                publishing.hold(snapshot)
            else:
                publishing.count_failures(slice.run, self.candidates.given_up)
                publishing.publish(snapshot)
            if save_advice:
                save_advice()
            slice.finish_stage()

    def _find_duplicates(self) -> list[Duplicate]:
        """By their rows in the table, where the finder counts in the order of claims."""
        chosen, row_of, so_far = self.candidates, self.candidates.order.item, _SavedSoFar(self.scratch)
        threshold = self.slice.cursor.setdefault("similarity", self.site.similarity)
        found = find_duplicates(
            chosen.hashes, chosen.signatures, self._texts, threshold, self.slice.check, so_far, chosen.titles
        )
        self.scratch.free("so far")
        return [replace(one, index=row_of(one.index), survivor=row_of(one.survivor)) for one in found]

    def _with_derived(self, found: list[Duplicate]) -> list[Duplicate]:
        """Adds the sources of pages, and the pages that gather others. A copy of one of those names its original."""
        copies = {one.index: one for one in found}
        addresses, read = self.table["url"].to_pylist(), self._texts_at
        for twin in derived.sources(addresses, read):
            survivor = _last_survivor(copies[twin.original], copies) if twin.original in copies else twin.original
            if twin.index not in copies and survivor != twin.index:
                copies[twin.index] = _Copy(twin.index, survivor, twin.share, False, 0)
        has_text = pc.and_(
            pc.greater(self.table["characters"], 0), pc.equal(pc.list_value_length(self.table["filled"]), 0)
        )
        rows = [
            row
            for row in self.candidates.order[np.asarray(has_text)[self.candidates.order]].tolist()
            if row not in copies
        ]
        minhashes, signatures = np.empty((len(rows), SLOTS), "<u2"), self.table["signature"]
        for place, row in enumerate(rows):  # one by one, as each copy of the column would weigh on a large site
            minhashes[place] = np.frombuffer(signatures[row].as_py(), "<u2", SLOTS)
        sizes, place_of = np.asarray(self.table["characters"], np.int64)[rows], {row: at for at, row in enumerate(rows)}

        def read_rows(places: set[int]) -> Iterator[tuple[int, str]]:
            return ((place_of[row], text) for row, text in read({rows[place] for place in places}))

        for whole in derived.gatherers(minhashes, sizes, [addresses[row] for row in rows], read_rows):
            copies[rows[whole.index]] = _Copy(rows[whole.index], rows[whole.original], whole.share, False, whole.parts)
        return [replace(one, survivor=_last_survivor(one, copies)) for one in copies.values()]

    def _texts_at(self, wanted: set[int]) -> Iterator[tuple[int, str]]:
        """By their rows in the table."""
        rows = self.table.select(["records_file", "records_row"]).take(pa.array(in_order := sorted(wanted), pa.int64()))
        texts = (row["text"] for row in snapshots.stored_rows(rows, ["text"]))
        return self.slice.checking(zip(in_order, texts, strict=True))

    def _texts(self, indexes: set[int]) -> Iterator[tuple[int, str]]:
        index_of = {self.candidates.order.item(index): index for index in indexes}
        return ((index_of[row], text) for row, text in self._texts_at(set(index_of)))

    def _manifest(self, duplicates: list[Duplicate]) -> tables.Table:
        survivor_of: list[int | None] = [None] * len(self.table)
        similarity: list[float | None] = [None] * len(self.table)
        for duplicate in duplicates:
            survivor_of[duplicate.index], similarity[duplicate.index] = duplicate.survivor, duplicate.similarity
        survivors = pc.take(pa.array(manifests.addresses(self.table)), pa.array(survivor_of, pa.int64()))
        manifest = self.table.append_column("survivor", survivors)
        return manifest.append_column("similarity", pa.array(similarity, pa.float32()))

    def _save(self, manifest: tables.Table) -> File:
        order = pc.sort_indices(
            manifest, [(name, "ascending") for name in ("file_order", "records_file", "records_row")]
        )
        stored = manifest.select(manifests.STORED.names)
        pieces = (stored.take(order[at : at + PIECE]) for at in range(0, len(order), PIECE))
        return tables.save(self.slice.run, self.slice.stage_run, File.Kind.MANIFEST, pieces, manifests.STORED)

    def _record_fates(self, duplicates: dict[int, _Copy]) -> None:
        """In pieces, so that no transaction is long. What an earlier start left of them is cleared first."""
        slice, stage_run, left_out = self.slice, self.slice.stage_run, self.candidates.left_out
        if "fates" not in slice.cursor:
            with slice.transaction():
                fates.of(stage_run).delete()
                Tally.objects.filter(stage_run=stage_run).delete()
                StageRun.objects.filter(pk=stage_run.pk).update(inputs=len(self.table) + len(left_out))
                fates.record(stage_run, left_out)
        for start in slice.checking(range(slice.cursor.get("fates", 0), len(self.table), PIECE)):
            piece = self.table.select(["entry", "carried"]).slice(start, PIECE).to_pylist()
            new_fates = [
                self._fate(row["entry"], row["carried"], duplicates.get(index))
                for index, row in enumerate(piece, start)
            ]
            if start + PIECE >= len(self.table) and "fates" not in slice.cursor:  # the only piece needs no cursor
                with slice.transaction():
                    fates.record(stage_run, new_fates)
            else:
                self.scratch.save()
                with slice.saving(fates=start + PIECE):
                    fates.record(stage_run, new_fates)

    def _fate(self, entry: int, carried: bool, duplicate: _Copy | None) -> NewFate:
        if duplicate is None:
            return NewFate(entry, Reason.KEPT_FROM_BEFORE if carried else Reason.KEPT)
        survivor = self.table["url"][duplicate.survivor].as_py()
        if duplicate.parts:
            others = f"at least {duplicate.parts - 1} more"
            return NewFate(
                entry, Reason.GATHERS, f"of {survivor} and {others} ({duplicate.similarity:.0%} of its text)"
            )
        if duplicate.parts == 0:
            return NewFate(entry, Reason.SOURCE_TWIN, f"of {survivor}")
        if duplicate.exact:
            return NewFate(entry, Reason.EXACT_DUPLICATE, f"of {survivor}")
        return NewFate(entry, Reason.NEAR_DUPLICATE, f"of {survivor} ({duplicate.similarity:.0%} alike)")

    def _mark_paths_to_records(self) -> None:
        """The pages without a record through which the crawl came to one. The next run asks for them as known."""
        pages = self.site.pages.exclude(gone_in=self.slice.run.pk)
        barren = pages.filter(records=0)
        parent_of = {urls.key(url): (pk, found_on) for pk, url, found_on in barren.values_list("id", "url", "found_on")}
        leading: set[int] = set()
        if parent_of:
            for url in pages.filter(records__gt=0).values_list("found_on", flat=True).distinct():
                while url and (found := parent_of.pop(urls.key(url), None)):
                    pk, url = found
                    leading.add(pk)
        with self.slice.transaction():
            self.site.pages.filter(led_to_record=True).update(led_to_record=False)
            for ids in database.chunks(leading):
                Page.objects.filter(id__in=ids).update(led_to_record=True)


def _last_survivor(copy: Duplicate, copies: dict[int, Duplicate]) -> int:
    while copy.survivor in copies:
        copy = copies[copy.survivor]
    return copy.survivor
