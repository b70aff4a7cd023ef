"""A page that a run could not read keeps the records that it was last published with."""

from collections.abc import Iterable

from crawlmgr.db import database
from crawlmgr.engine.outcomes import Outcome, Reason
from stages.execution import fates
from stages.execution.fates import NewFate
from stages.execution.slices import Slice
from stages.models import Entry, Fate, File, Page, Run

READ = frozenset(reason for reason in Reason if reason.outcome in (Outcome.DONE, Outcome.UNCHANGED))

_PROHIBITIONS = (Reason.NOINDEX, Reason.RESERVED, Reason.FOLLOW_ONLY, Reason.UNWANTED_TYPE)


def ends_records(reason: Reason, *, same_body: bool) -> bool:
    """For a page that gave no record. An error or a wall is no cause; the user's settings and the site's wishes are."""
    return reason in _PROHIBITIONS or (same_body and reason.outcome is not Outcome.FAILED)


def entries_of(run: Run, page_urls: Iterable[str]) -> list[tuple[int | None, Reason | None]]:
    """Each page's entry in this run, unless it is out of scope, and its fate in `extract`."""
    keys = [Entry.key_for(run.pk, url) for url in page_urls]
    ids = dict(Entry.objects.filter(key__in=keys).exclude(status=Entry.Status.REFUSED).values_list("key", "id"))
    extracted = Fate.objects.filter(entry__in=ids.values(), stage="extract").values_list("entry_id", "reason")
    reasons = {entry: Reason(reason) for entry, reason in extracted}
    return [(ids.get(key), reasons.get(ids.get(key, 0))) for key in keys]


def undo_unconfirmed(slice: Slice) -> None:
    """Takes back what held, failed and cancelled runs did to pages that this run has not read."""
    changed = slice.site.pages.filter(undo__snapshot=slice.published_id or 0).order_by("id")
    while pages := list(changed.filter(id__gt=slice.cursor.get("page", 0))[:500]):
        unconfirmed = [
            page
            for page, (_, reason) in zip(pages, entries_of(slice.run, (page.url for page in pages)), strict=True)
            if any(getattr(page, name) != page.undo[name] for name in Page.RECORD_FIELDS)
            and reason not in READ
            and not (reason and ends_records(reason, same_body=page.digest == page.undo["records_digest"]))
        ]
        if unconfirmed:
            with slice.transaction():
                _restore(unconfirmed, extracted_digest="")
        slice.advance(page=pages[-1].pk)


def count_as_unread(slice: Slice, entry_by_page: dict[int, int]) -> None:
    """For pages whose new text is a stand-in, such as "back soon". Call this in the slice's transaction."""
    extract = slice.stage_runs["extract"]
    for ids in database.chunks(entry_by_page):
        _restore(list(Page.objects.filter(id__in=ids)), reason=Reason.STAND_IN.value, detail="")
    for entry in entry_by_page.values():
        fates.revoke(extract, entry)
    fates.record(extract, [NewFate(entry, Reason.STAND_IN) for entry in entry_by_page.values()])
    extract.produced -= len(entry_by_page)
    extract.save(update_fields=["produced"])


def _restore(pages: list[Page], **values: str) -> None:
    named = {page.undo[name] for page in pages for name in ("records_file_id", "media_file_id")}
    lost = named - {None, *File.objects.filter(id__in=named - {None}).values_list("id", flat=True)}
    for page in pages:
        vars(page).update({name: page.undo[name] for name in Page.RECORD_FIELDS} | values)
        if page.media_file_id in lost:
            page.media_file = None
        if page.records_file_id in lost:
            page.records_file, page.records = None, 0
    Page.save_all(pages, [*(name.removesuffix("_id") for name in Page.RECORD_FIELDS), *values])
