"""The third stage: turn stored pages into records. Batches are handed out by lease, so many workers can share a run."""

import io
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from mimetypes import guess_extension
from typing import TYPE_CHECKING

from django.conf import settings
from django.db.models import Exists, F, OuterRef, QuerySet, Sum

from crawlmgr.db import database
from crawlmgr.engine import warc
from crawlmgr.engine.documents import Template
from crawlmgr.engine.extraction import Extracted, Signed, extract_stored, rehearse, settings_hash
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.records import Record
from crawlmgr.engine.runtime import sandbox
from stages import files, templates
from stages.corpus import carrying, fingerprints
from stages.corpus.tombstones import PURGE, Tombstones
from stages.execution import fates
from stages.execution.contract import Stage
from stages.execution.fates import NewFate
from stages.execution.jobs import lifecycle
from stages.execution.slices import Overtaken, Slice
from stages.files import bodies, tables, traces
from stages.models import QUICK_DELAY, Batch, Entry, Fate, File, Page, Run, StageRun, WithheldBody
from stages.models.templates import digest_of

if TYPE_CHECKING:
    from stages.files.versions import Stored

NO_BATCH = "0"
MAX_WORKERS = 256
MAX_FAULTS = 200

_FIELDS = [
    "extracted_digest",
    "settings_hash",
    "template",
    "reason",
    "detail",
    "records_digest",
    "records_file",
    "records_row",
    "records",
    "invalid",
    "faults",
    "media_file",
    "withheld",
    "undo",
]
_WORTH_ANOTHER_TRY = (Reason.FOLLOW_ONLY, Reason.CRASHED, Reason.HUNG, Reason.NEEDS_OCR)


class Extract(Stage):
    name = "extract"
    shared = True

    def units(self, run: Run) -> Iterable[str]:
        batches = run.batches.filter(extracted=False).order_by("id").values_list("id", flat=True)
        return [str(pk) for pk in batches[:MAX_WORKERS]] or [NO_BATCH]

    def can_begin_early(self, runs: QuerySet[Run]) -> Iterable[int]:
        """A slow crawl would gain next to nothing, and many of them would lose the time that their threads need."""
        waiting = Batch.objects.filter(run=OuterRef("pk"), extracted=False)
        quick = runs.filter(Exists(waiting), stage="fetch", site__delay__lt=QUICK_DELAY)
        ids = list(quick.values_list("id", flat=True))
        return sorted(set(ids) - templates.awaited(ids)) if ids else []

    def prepare(self, runs: QuerySet[Run]) -> None:
        if runs.filter(site__state__published=None).exists():  # a later run may find nothing to extract
            sandbox.prepare(rehearse, settings.LIMITS)

    def work(self, slice: Slice) -> None:
        template, is_final = templates.in_use(slice.run)
        if not is_final and slice.is_early and templates.is_worth_waiting_for(slice):
            return
        if not (is_final or slice.is_early):
            templates.settle(slice)
            template = templates.in_use(slice.run)[0]
        batch = _BatchExtraction(slice, template)
        part = batch.extract()
        with slice.transaction():
            is_final = is_final or templates.verify(slice, template, [part, *batch.media] if part else [])
            batch.commit(part)
            Batch.objects.filter(pk=slice.unit).update(extracted=True)
            if is_final and not slice.is_early and not slice.run.batches.filter(extracted=False).exists():
                slice.finish_stage()

    def reset(self, attempt: StageRun, previous: StageRun | None, *, failed_only: bool) -> None:
        batches = Batch.objects.filter(run_id=attempt.run_id)
        batches.update(extracted=False)
        fates.carry(previous, attempt, failed_only=failed_only)
        inputs = batches.aggregate(pages=Sum("pages", default=0))["pages"]
        StageRun.objects.filter(pk=attempt.pk).update(inputs=inputs, afresh=attempt.afresh or failed_only)


class _BatchExtraction:
    def __init__(self, slice: Slice, template: Template) -> None:
        self.slice = slice
        self.settings, self.template = replace(slice.site.extraction, template=template), digest_of(template)
        self.hash = settings_hash(self.settings)
        self.new_fates: list[NewFate] = []
        self.produced = self.invalid = 0
        self.faults: Counter[str] = Counter()
        self.media: list[File] = []
        self.changed: list[Page] = []
        self.with_new_records: list[Page] = []
        self.signed: list[Signed] = []
        self.page_urls: list[str] = []  # of each of those
        self.unchanged: set[int] = set()  # pages that gave the records that they have
        self.withheld: list[WithheldBody] = []
        self.reworded: list[tuple[str, fingerprints.Version]] = []  # a copy's hash, and what its body gave before

    def extract(self) -> File | None:
        for entry, page, result in self._results():
            page.remember(self.slice.published_id)
            self._note(entry, page, result.reason, result.detail)
            page.invalid = 0 if isinstance(result, PageError) else result.faults.total()
            page.faults = None if isinstance(result, PageError) else result.by_fault or None
            self._count_invalid(page)
            if isinstance(result, PageError) or not result.records:
                if carrying.ends_records(result.reason, same_body=page.records_digest == page.digest):
                    page.records_file, page.media_file, page.records = None, None, 0
            elif page.pk in self.unchanged:
                page.records_digest = page.digest
                self.produced += len(result.records)
            else:
                page.records_digest, page.records_row, page.records = page.digest, len(self.signed), len(result.records)
                self.with_new_records.append(page)
                self.produced += page.records
                self.signed += result.records
                self.page_urls += [page.url] * page.records
        if not self.signed:
            return None
        own = [None if one.record.url == url else url for one, url in zip(self.signed, self.page_urls, strict=True)]
        tables.write_records(self.signed, content := io.BytesIO(), own)
        return files.save(self.slice.run, self.slice.stage_run, File.Kind.RECORDS, content)

    def commit(self, part: File | None) -> None:
        if part:
            if Tombstones().refuse(self.signed, self.page_urls, self.slice.site.slug):
                raise Overtaken([part, *self.media])
            File.objects.bulk_create([part, *self.media])
            rows = (vars(one.record) | {"page_url": url} for one, url in zip(self.signed, self.page_urls, strict=True))
            traces.save(part, traces.of_records(rows))
        if self.withheld:
            WithheldBody.objects.bulk_create(self.withheld)
            for known_hash, version in self.reworded:
                fingerprints.save_wording(known_hash, version)
            lifecycle.request(PURGE)
        for page in self.with_new_records:
            page.records_file, page.media_file = part, page.media_file  # which has its id only now
        Page.save_all(self.changed, _FIELDS)
        fates.record(self.slice.stage_run, self.new_fates)
        counts = {"produced": F("produced") + self.produced, "invalid": F("invalid") + self.invalid}
        stage_run = StageRun.objects.filter(pk=self.slice.stage_run.pk)
        stage_run.update(**counts)
        if self.faults:  # the slice's transaction has the run locked, so no other batch comes between
            stage_run.update(faults=dict((self.faults + Counter(stage_run.get().faults)).most_common(MAX_FAULTS)))

    def _count_invalid(self, page: Page) -> None:
        self.invalid += page.invalid
        self.faults.update(page.faults or {})

    def _results(self) -> Iterator[tuple[Entry, Page, Extracted[Signed] | PageError]]:
        site = self.slice.site
        scope = site.scope_under([])
        wanted: dict[bodies.Location, tuple[Entry, Page]] = {}
        for entry, page in self._pages():
            if page is None:
                self.new_fates.append(NewFate(entry.pk, Reason.BODY_MISSING))
            elif entry.source != Reason.EMBEDDED and not scope.yields_record(page.url):
                yield entry, page, PageError(Reason.FOLLOW_ONLY)
            elif self._can_reuse(page):
                reused = page.reason in (Reason.EXTRACTED, Reason.SOME_INVALID)
                self.new_fates.append(
                    NewFate(entry.pk, Reason.RECORDS_REUSED if reused else Reason(page.reason), page.detail)
                )
                self.produced += page.records if reused else 0
                self._count_invalid(page)
            elif page.body_file is None:
                self.new_fates.append(NewFate(entry.pk, Reason.BODY_MISSING))
            else:
                wanted[bodies.Location(page.body_file.name, page.body_offset, page.body_length)] = entry, page
        stored = dict(bodies.read(wanted))
        self.new_fates += [NewFate(wanted[place][0].pk, Reason.BODY_MISSING) for place in wanted if place not in stored]
        database.let_go()
        function = partial(extract_stored, source=site.slug, settings=self.settings)
        results = sandbox.each(function, list(stored.values()), settings.LIMITS, self.slice.check)
        tombstones, before = Tombstones(), self._stored_records([page for _, page in wanted.values()])
        for place, result in zip(stored, results, strict=True):
            entry, page = wanted[place]
            if not isinstance(result, PageError) and tombstones:
                result = self._without_copies(result, page, tombstones, before)
            if not isinstance(result, PageError) and before and before.are_the_same(page, result.records):
                self.unchanged.add(page.pk)
            elif not isinstance(result, PageError) and result.records:
                page.remember(self.slice.published_id)
                page.media_file = self._save_media(result.records[0].record, stored[place])
            yield entry, page, result

    def _stored_records(self, pages: list[Page]) -> "Stored | None":
        if not any(page.records for page in pages):
            return None
        from stages.files.versions import Stored

        return Stored(self.slice.site.pk, pages)

    def _without_copies(
        self, found: Extracted[Signed], page: Page, tombstones: Tombstones, before: "Stored | None"
    ) -> Extracted[Signed] | PageError:
        """What was taken down is never stored again, and the body that holds it goes with the next purge."""
        refused = tombstones.refuse(found.records, [page.url] * len(found.records), self.slice.site.slug)
        if not refused:
            return found
        page.withheld = True
        self.withheld.append(WithheldBody(file=page.body_file, url=page.url))
        for record in (found.records[at].record for at in refused if page.records_digest == page.digest):
            if before and (stored := before.hash_of(page, record.id)):
                self.reworded.append(
                    (record.content_hash, fingerprints.Version(record.source, record.id, record.url, stored))
                )
        kept = [signed for at, signed in enumerate(found.records) if at not in refused]
        return Extracted(kept, found.faults) if kept else PageError(Reason.TAKEN_DOWN, "it is a copy")

    def _save_media(self, record: Record, warc_record: bytes) -> File | None:
        """An image or video gets a file of its own, which its record names."""
        run, media_type = self.slice.run, record.metadata["content_type"]
        if not (self.settings.media and self.slice.site.wanted.stores(media_type)):
            return None
        body = warc.read_response(warc_record).body
        name = f"{self.slice.stage_run.storage_path}/media-{uuid.uuid4().hex[:16]}{guess_extension(media_type) or ''}"
        files.store().write(name, io.BytesIO(body))
        record.metadata["file"] = name
        self.media.append(File(site_id=run.site_id, run=run, kind=File.Kind.MEDIA, name=name, size=len(body)))
        return self.media[-1]

    def _pages(self) -> list[tuple[Entry, Page | None]]:
        """Those that have no fate yet, which after "failed only" is not all."""
        entries = Entry.objects.filter(batch_id=self.slice.unit).only("url", "source").order_by("id")
        decided = set(Fate.objects.filter(entry__in=entries, stage="extract").values_list("entry_id", flat=True))
        keys = {Page.key_for(self.slice.site.pk, entry.url): entry for entry in entries if entry.pk not in decided}
        pages = {page.key: page for page in Page.objects.filter(key__in=keys).select_related("body_file")}
        return [(entry, pages.get(key)) for key, entry in keys.items()]

    def _can_reuse(self, page: Page) -> bool:
        if not page.is_extracted_with(self.hash):
            return False
        is_wanted_anew = self.slice.stage_run.afresh or self.slice.run.full or page.template != self.template
        return not is_wanted_anew or page.body_file is None

    def _note(self, entry: Entry, page: Page, reason: Reason, detail: str = "") -> None:
        self.new_fates.append(NewFate(entry.pk, reason, detail))
        page.reason, page.detail = reason, fates.storable(detail)
        page.extracted_digest, page.settings_hash = page.digest, "" if reason in _WORTH_ANOTHER_TRY else self.hash
        page.template = self.template
        self.changed.append(page)
