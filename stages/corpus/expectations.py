"""What a run should give if the site is as it was, and only the options, the extractor or the tombstones changed.

A page whose loss the change explains counts as it is now. Any other counts as it was last published.
"""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.extraction import settings_hash
from crawlmgr.engine.fields.rules import parse_fields
from crawlmgr.engine.outcomes import Outcome, Reason
from sites.models import Site
from sites.options import OPTIONS, Group
from stages.corpus import candidates, snapshots
from stages.corpus.snapshots import Figures
from stages.execution.slices import Slice
from stages.models import Entry, Page, SiteState, SiteTemplate, Snapshot, StageRun

SIZE_DRIFT = 0.1  # a body within this share of its former size is taken for the same page, with a new date or token

_SCOPE = ["start_urls", *(option.name for option in OPTIONS if option.group is Group.SCOPE)]
_EXTRACTION = [option.name for option in OPTIONS if option.group is Group.EXTRACTION]
# Older snapshots' figures know nothing of these, so they count only when they are set.
_LATER = (
    "further_folders",
    "detect_traps",
    "publisher_licence",
    "detect_false_pages",
    "learn_template",
    "prefer",
    "ocr",
    "ocr_languages",
    "read_sitemaps",
)
_TEXT_SELECTORS = {"content_selector", "remove_selectors"}
_SELECTORS = _TEXT_SELECTORS | {"item_selector", "field_rules"}
_ROOTS, _PATTERNS = {"start_urls", "scope", "further_folders", "further_hosts"}, {"include", "exclude", "follow_only"}
_CAUSED_BY = {
    Reason.PAGE_LIMIT: {"max_pages"},
    Reason.DEPTH_LIMIT: {"max_depth", "start_urls"},
    Reason.OTHER_HOST: _ROOTS,
    Reason.OUTSIDE_FOLDER: _ROOTS,
    Reason.NOT_INCLUDED: _PATTERNS,
    Reason.EXCLUDED: _PATTERNS,
    Reason.FOLLOW_ONLY: _PATTERNS | _ROOTS,
    Reason.UNWANTED_TYPE: {"content_types", "store_media"},
    Reason.NOT_ASKED_FOR: {"platform_extras"},
    Reason.RESERVED: {"purpose", "publisher_licence"},
    Reason.EMPTY_SHELL: {"render"},
    Reason.HASH_ROUTE: {"render"},
    Reason.NEEDS_OCR: {"ocr", "ocr_languages"},
    Reason.TRAP: {"detect_traps"},
    **dict.fromkeys([Reason.SOFT_404, Reason.LOGIN_WALL, Reason.CONSENT_WALL], frozenset({"detect_false_pages"})),
}
_OF_THE_SITE = (Reason.SOFT_404, Reason.BOT_CHALLENGE, Reason.LOGIN_WALL, Reason.CONSENT_WALL, Reason.NOINDEX)
_MEASURED = pa.schema(
    [("survives", pa.bool_()), ("carried", pa.bool_()), ("characters", pa.int32()), ("filled", pa.list_(pa.string()))]
)


def figures(slice: Slice, rows: pa.Table) -> Figures:
    site, stage_runs = slice.site, slice.run.current_stage_runs()
    unset = [name for name in _LATER if getattr(site, name) == getattr(Site(), name)]
    shaping = [name for name in (*_SCOPE, *_EXTRACTION) if name not in unset]
    return Figures(
        settings=urls.digest(*(getattr(site, name) for name in shaping)),
        options={name: urls.digest(getattr(site, name))[:8] for name in shaping},
        extraction=urls.digest(settings_hash(site.extraction), _template(slice)),
        takedowns=SiteState.objects.get(site=site).takedowns,
        fetched_share=_share(stage_runs["fetch"], but=[Outcome.FAILED]),
        extracted_share=_share(stage_runs["extract"], but=[Outcome.FAILED, Outcome.DROPPED]),
        **candidates.measure(rows),
    )


def expected(slice: Slice, published: Snapshot, now: Figures, rows: pa.Table) -> Figures | None:
    """None if nothing has changed but the site. `rows` are the run's candidates, with `survives`."""
    before = Figures(**published.figures)
    if before.is_comparable(now):
        return None
    options = {name for name, _ in now.options.items() ^ before.options.items()}
    options = options if before.settings != now.settings else set()
    is_emptied = (not now.records and options & _SELECTORS) or (
        before.characters and not now.characters and options & _TEXT_SELECTORS
    )
    if is_emptied and len(snapshots.survivors(published, "id")):
        return before  # a selector that leaves no record, or no text, is a mistake
    excused = set(_dropped_by(slice, options))
    if options.intersection(_EXTRACTION) or before.extraction != now.extraction:
        excused.update(_still_the_same(slice, published, any_body="render" in options))
    ours = rows.filter(pa.array([key in excused for key in _page_keys(rows)], pa.bool_()))
    old = snapshots.visible(published, "id", "url", "page_url", "duplicate_of", "records_file", "records_row")
    old = old.filter(pc.invert(pc.is_in(old["id"], ours["id"].combine_chunks())))
    keys = list(_page_keys(old))
    if "store_media" in options:  # images and videos are then no longer looked for, and so get no fate
        excused |= _not_met(slice, keys)
    old = old.filter(pa.array([key not in excused for key in keys], pa.bool_()))
    unread = 1 - before.read / max(published.records + published.duplicates, before.read, 1)
    measured = candidates.measure(
        pa.concat_tables([ours.select(_MEASURED.names).cast(_MEASURED), _as_it_was(slice, old)])
    )
    measured["read"] -= round(unread * len(old))
    if "field_rules" in options:
        named = {rule.name for rule in parse_fields(slice.site.field_rules)}
        measured["fields"] = {name: count for name, count in measured["fields"].items() if name in named}
    return replace(before, **measured)


def _template(slice: Slice) -> object:
    rules = SiteTemplate.objects.filter(checkpoints__run=slice.run).values_list("rules", flat=True).first()
    return sorted(rules.items()) if rules and any(rules.values()) else None


def _dropped_by(slice: Slice, options: set[str]) -> Iterator[str]:
    reasons = [reason for reason, causes in _CAUSED_BY.items() if causes & options]
    for rows in slice.checking(database.in_pieces(slice.run.fates.filter(reason__in=reasons), "entry__url")):
        yield from (urls.key(url) for _, url in rows)


def _still_the_same(slice: Slice, published: Snapshot, *, any_body: bool) -> Iterator[str]:
    """The pages that this run fetched and found as they were. While the site is held, only the same bytes count."""
    trusting = not SiteState.objects.filter(site=slice.site, held__isnull=False).exists()
    fetched = slice.run.entries.filter(batch__isnull=False)
    for rows in slice.checking(database.in_pieces(fetched, "url", size=500)):
        for page in Page.objects.filter(key__in=[Page.key_for(slice.site.pk, url) for _, url in rows]):
            if not page.has_changed_since(published.pk) or page.digest == page.undo["records_digest"]:
                yield urls.key(page.url)
            elif trusting and page.reason not in (*_OF_THE_SITE, Reason.STAND_IN):
                size = page.undo["body_length"]
                if any_body or abs(page.body_length - size) <= SIZE_DRIFT * size:
                    yield urls.key(page.url)


def _not_met(slice: Slice, keys: list[str]) -> set[str]:
    unmet = {Entry.key_of(slice.run.pk, key): key for key in keys}
    for chunk in database.chunks(list(unmet)):
        for met in Entry.objects.filter(key__in=chunk).values_list("key", flat=True):
            del unmet[met]
    return set(unmet.values())


def _page_keys(rows: pa.Table) -> Iterator[str]:
    pages = pc.coalesce(rows["page_url"], rows["url"])
    return map(urls.key, pages.to_pylist())


def _as_it_was(slice: Slice, rows: pa.Table) -> pa.Table:
    stored = slice.checking(snapshots.stored_rows(rows, ["characters", "fields"]))
    measured = [
        row | {"survives": survivor is None, "carried": False, "filled": candidates.filled(row["fields"])}
        for row, survivor in zip(stored, rows["duplicate_of"].to_pylist(), strict=True)
    ]
    return pa.Table.from_pylist(measured, _MEASURED)


def _share(stage_run: StageRun, but: list[Outcome]) -> float:
    """The share of a stage's inputs that did not end in one of these outcomes."""
    return 1 - sum(stage_run.outcomes[outcome] for outcome in but) / max(stage_run.inputs, 1)
