"""What a slice has fetched but not yet committed: files first, then the rows that name them."""

import io
import re
import tempfile

from django.conf import settings
from django.utils import timezone

from crawlmgr.engine import warc
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.outcomes import Reason
from stages import files
from stages.corpus.tombstones import Tombstones
from stages.crawling.frontier import Frontier
from stages.crawling.revisits import fetch_options
from stages.crawling.visits import Visit
from stages.execution import fates
from stages.execution.slices import Overtaken, Slice
from stages.files import tables, traces
from stages.models import QUICK_DELAY, Batch, Entry, File, Page

FEWEST_PAGES = 32
MAX_BYTES = 32 * MEBIBYTE  # of unpacked bodies, since `extract` holds all of a batch's text at once

_FETCH_FIELDS = [
    *("url", "found_on", "depth", "trail", "etag", "last_modified", "checked_at", "reply_seconds", "digest"),
    *("body_file", "body_offset", "body_length", "links_file", "links_row", "opt_outs", "licences"),
    *("withheld", "gone_in", "undo"),
]
_GONE = (Reason.NOT_FOUND, Reason.ROBOTS_FORBIDS, Reason.RESERVED)
_SAFE_HEADER = re.compile(r"[\x20-\x7e\x80-\xff]{0,500}")


class PendingBatch:
    def __init__(self, slice: Slice, pages_before: int, pages_after: int) -> None:
        self.slice = slice
        # A quick crawl's first and last batches are small, so that all cores soon have work, and end together.
        tapered = max(FEWEST_PAGES, min(pages_before, pages_after // 2))
        self._size = min(tapered, settings.COMMIT_PAGES) if slice.site.delay < QUICK_DELAY else settings.COMMIT_PAGES
        self._settled: list[tuple[Entry, Reason, str]] = []
        self._pages: list[tuple[Entry, Page]] = []
        self._with_new_body: list[Page] = []
        self._with_new_links: list[Page] = []
        self._links: list[tables.Links] = []
        self._were_withheld: list[int] = []
        self._gone: list[Entry] = []
        self._warc = tempfile.SpooledTemporaryFile(256 * 1024)  # noqa: SIM115
        self._files: list[File] = []
        self._body_bytes = 0

    @property
    def is_due(self) -> bool:
        """Before the slice's end, which always commits."""
        return len(self._settled) >= self._size or self._body_bytes >= MAX_BYTES

    @property
    def pages_settled(self) -> int:
        return sum(entry.kind != Entry.Kind.LISTING for entry, _, _ in self._settled)

    def add_fate(self, entry: Entry, reason: Reason, detail: str = "") -> None:
        """If the page is gone, this run's snapshot is without its records. It is forgotten when that is published."""
        self._settled.append((entry, reason, detail))
        if reason in _GONE:
            self._gone.append(entry)

    def add_known(self, entry: Entry, page: Page, reason: Reason, body_bytes: int = 0) -> None:
        """An unchanged body counts too, as it may be extracted again. Its packed size stands in for an unknown one."""
        self._body_bytes += body_bytes or page.body_length
        if reason is not Reason.NOT_DUE:
            page.checked_at = timezone.now()
        page.found_on, page.depth, page.gone_in = entry.found_on, entry.depth, None
        self._pages.append((entry, page))
        self.add_fate(entry, reason)

    def add_download(self, visit: Visit, trail: int) -> None:
        entry, reply, scan, site = visit.entry, visit.reply, visit.scan, self.slice.site
        assert reply is not None
        page = visit.page or Page(site=site, key=Page.key_for(site.pk, entry.url))
        same = visit.stored is not None and page.digest == visit.digest
        if page.digest != visit.digest:
            page.remember(self.slice.published_id)
        if not (same and (page.body_file_id or page.withheld)):
            if page.withheld:
                self._were_withheld.append(page.pk)
            page.withheld = False
            if not self._warc.tell():
                self._warc.write(warc.info_record())
            if page.url != entry.url or not _same_links(visit):
                page.links_row = len(self._links)
                found = scan.links, scan.listings, scan.media
                self._links.append(tables.Links(entry.url, *found, fetch_options(site), visit.body_bytes))
                self._with_new_links.append(page)
            page.url, page.body_offset = entry.url, self._warc.tell()
            visit.write_record(self._warc)
            page.body_length = self._warc.tell() - page.body_offset
            self._with_new_body.append(page)
        page.digest, page.trail, page.reply_seconds = visit.digest, trail, reply.seconds
        page.opt_outs, page.licences = visit.opt_outs, visit.licences or None
        page.etag, page.last_modified = (
            value if _SAFE_HEADER.fullmatch(value := reply.header(name)) else "" for name in ("etag", "last-modified")
        )
        self.add_known(entry, page, Reason.SAME_BODY if same else Reason.FETCHED, visit.body_bytes)

    def write_files(self) -> None:
        run, stage_run = self.slice.run, self.slice.stage_runs["fetch"]
        if self._with_new_body:
            self._files = [files.save(run, stage_run, File.Kind.PAGES, self._warc)]
        if self._links:
            tables.write_links(self._links, links := io.BytesIO())
            self._files.append(files.save(run, stage_run, File.Kind.LINKS, links))

    def write_rows(self, frontier: Frontier) -> None:
        if self._files:
            stored = [page.url for page in self._with_new_body]
            if any(map(Tombstones().cover, stored)):
                raise Overtaken(self._files)
            File.objects.bulk_create(self._files)
            traces.save(self._files[0], traces.of_urls(stored))
        for page in self._with_new_body:
            page.body_file = self._files[0]
        for page in self._with_new_links:
            page.links_file = self._files[1]
        if self._were_withheld:  # the new body must be judged, though it may be the same as the last
            Page.objects.filter(id__in=self._were_withheld).update(settings_hash="")
        frontier.settle(self._settled)
        Page.mark_gone(self.slice.site.pk, (entry.url for entry in self._gone), self.slice.run.pk)
        if self._pages:
            Page.save_all([page for _, page in self._pages], _FETCH_FIELDS)
            batch = Batch.objects.create(run=self.slice.run, pages=len(self._pages))
            frontier.mark((entry for entry, _ in self._pages), Entry.Status.SETTLED, batch=batch)
            fates.add_inputs(self.slice.stage_runs["extract"], len(self._pages))

    def close(self) -> None:
        self._warc.close()


def _same_links(visit: Visit) -> bool:
    """Their row also has the body's size, which bounds a batch, so that must be about the same too."""
    now, then = visit.scan, visit.stored
    if then is None or visit.body_bytes > 2 * then.body_bytes:
        return False
    return (now.links, now.listings, now.media) == (then.links, then.listings, then.media)
