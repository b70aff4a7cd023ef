"""What a run may reuse of the pages that earlier runs stored."""

import functools
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING

from django.utils import timezone

from crawlmgr.engine.documents import Scan
from crawlmgr.engine.extraction import settings_hash
from crawlmgr.engine.outcomes import Reason
from sites.models import Rendering, Site
from sites.schedules import PERIODS
from stages.execution.slices import Slice
from stages.files import tables
from stages.models import Entry, File, Page

if TYPE_CHECKING:
    from stages.files.packs import Reader

LINKS_CACHE_BYTES = 8 * 1024 * 1024  # for each of hundreds of runs in a fetcher

_FALSE_PAGES = (Reason.SOFT_404, Reason.BOT_CHALLENGE, Reason.LOGIN_WALL, Reason.CONSENT_WALL, Reason.STAND_IN)


def fetch_options(site: Site) -> str:
    """The options under which the same reply gives another page or other links."""
    return " ".join([*([] if site.render == Rendering.OFF else [site.render]), *sorted(site.store_media)])


def has_intervals(site: Site) -> bool:
    """Whether a known page may be left out of a run as not due."""
    return bool(site.revisit_days or site.rules.shortest_interval)


class Revisits:
    def __init__(self, slice: Slice) -> None:
        self.site, self._published_id = slice.site, slice.published_id
        self._reuse = not (slice.run.full or any(slice.stage_runs[name].afresh for name in ("discover", "fetch")))
        self._rules, self._has_intervals = self.site.rules, has_intervals(self.site)

    def pages(self, entries: Iterable[Entry]) -> dict[int, Page]:
        """By entry id."""
        ids = {Page.key_for(self.site.pk, entry.url): entry.pk for entry in entries}
        return {ids[page.key]: page for page in Page.objects.filter(key__in=ids)}

    def page_after_redirect(self, entry: Entry) -> Page | None:
        return self.pages([entry]).get(entry.pk) if entry.hops else None

    def stored_scan(self, page: Page | None) -> Scan | None:
        """The page's links, if all that a 304 would leave out can be had from storage."""
        if not (self._reuse and page and page.links_file_id):
            return None
        if not (page.body_file_id or page.is_extracted_with(self._settings_hash)):
            return None
        try:
            stored = self._links.one(page.links_file_id, page.links_row, tables.LINK_COLUMNS)
        except FileNotFoundError:
            return None
        return tables.links_at(stored, 0, fetch_options(self.site))

    def is_doubtful(self, page: Page) -> bool:
        """Whether the stored body may be a stand-in, such as a maintenance page.

        Its Last-Modified would be later than the real page's, which the server would then call unchanged for ever.
        """
        failed = page.reason in _FALSE_PAGES or bool(page.records and page.digest != page.records_digest)
        return failed or page.has_changed_since(self._published_id)

    def is_due(self, entry: Entry, page: Page) -> bool:
        if page.gone_in or page.has_changed_since(self._published_id):  # by a run that was not published
            return True
        if page.reason == Reason.BOT_CHALLENGE:
            return True
        if not self._has_intervals or (entry.modified_at and entry.modified_at > page.checked_at):
            return True
        age = timezone.now() - page.checked_at
        interval, period = self._rules.interval(entry.url), self.site.schedule.period
        if interval is None and self.site.revisit_days:
            return age >= timedelta(days=self.site.revisit_days)
        # Runs do not reach a page at the same moment each time, so it is due in the run nearest to its time.
        interval = interval or PERIODS.get(self.site.frequency, timedelta())
        return age >= interval - (period / 2 if period else timedelta())

    @functools.cached_property
    def _settings_hash(self) -> str:
        return settings_hash(self.site.extraction)

    @functools.cached_property
    def _links(self) -> "Reader":
        from stages.files.packs import Reader

        return Reader(self.site.pk, File.Kind.LINKS, cache=LINKS_CACHE_BYTES)
