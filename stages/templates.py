"""Which template a run extracts its pages with.

It is learnt from a sample that owes nothing to the order of fetching, once all pages are in. Batches that are extracted
before that use the published one, and are done again if it changes. It is kept from run to run, so that a few new pages
cannot rewrite the records of the others.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.engine import content, extractors, urls
from crawlmgr.engine.documents import Template
from crawlmgr.engine.extraction import Signed, extract_stored, sight_stored
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.runtime import sandbox
from sites.models import Site
from stages.execution import fates
from stages.execution.leases import Claim
from stages.execution.slices import Overtaken, Slice
from stages.files import bodies
from stages.models import Checkpoint, File, Page, Run, SiteState, SiteTemplate, StageRun, Tally
from stages.models.templates import digest_of

if TYPE_CHECKING:
    from crawlmgr.engine.extractors.native.template.sightings import Sighting

SAMPLE, TRIAL_SAMPLE = 32, 12
MUCH_CHANGE = 0.25  # of the pages, before the template is questioned at all
LARGEST_SAMPLED = 100_000  # bytes, packed


def is_wanted(site: Site) -> bool:
    """Selectors take the place of the extractor's choice, and so of the template."""
    has_selector = site.content_selector or site.item_selector
    return site.learn_template and site.extraction.engine == "native" and not has_selector


def published(site: Site) -> SiteTemplate | None:
    return (
        site.templates.filter(checkpoints__run__snapshots__published_for=site.pk).first() if is_wanted(site) else None
    )


def in_use(run: Run) -> tuple[Template, bool]:
    """The template as things stand, and whether that is final."""
    if not is_wanted(run.site):
        return Template(), True
    usable = run.site.templates.filter(extractor=extractors.version("native"))
    if own := usable.filter(checkpoints__run=run).first():
        return own.template, True
    earlier = usable.filter(checkpoints__run__snapshots__published_for=run.site_id).first()
    return earlier.template if earlier else Template(), False


def is_worth_waiting_for(slice: Slice) -> bool:
    """A trial on the first pages tells whether extracting them early would be in vain. No run names its result."""
    site, version = slice.site, extractors.version("native")
    if site.templates.filter(extractor=version).exclude(checkpoints=None).exists():
        return False
    if not (trial := site.templates.filter(checkpoints=None, sampled=0).first()):
        from crawlmgr.engine.extractors.native.template import learning

        learnt = learning.learn(_sightings(slice, TRIAL_SAMPLE))
        if not learnt.template and 2 * learnt.pages < TRIAL_SAMPLE:  # too few to tell
            return False
        with slice.transaction():
            trial = site.templates.create(
                extractor=version, rules=asdict(learnt.template), usual=[], left_out=[], sampled=0, pages=0
            )
    return trial.template != Template()


def awaited(runs: list[int]) -> set[int]:
    """Those of the runs whose trial found a template."""
    trials = SiteTemplate.objects.filter(checkpoints=None, sampled=0, site__runs__in=runs)
    return {run for run, rules in trials.values_list("site__runs", "rules") if any(rules.values())}


def settle(slice: Slice) -> None:
    """Unless another slice is at it, which the others need not wait for."""
    lease = f"run:{slice.run.pk}:template"
    with slice.transaction():
        if in_use(slice.run)[1] or slice.holder.claim(lease) is Claim.REFUSED:
            return
        takedowns = _takedowns(slice)
    chosen = _chosen(slice)
    with slice.transaction():
        slice.holder.release(lease)
        before, is_final = in_use(slice.run)
        if is_final:
            return
        if not chosen.pk:
            chosen.left_out = chosen.left_out if takedowns == _takedowns(slice) else []
            chosen.save()
        Checkpoint.objects.update_or_create(run=slice.run, defaults={"template": chosen})
        slice.site.templates.filter(checkpoints=None).delete()
        if chosen.template != before:
            _start_over(slice)


def verify(slice: Slice, used: Template, written: list[File]) -> bool:
    """In the transaction that commits a batch. Returns whether the template is final."""
    now, is_final = in_use(slice.run)
    if digest_of(now) != digest_of(used):
        raise Overtaken(written)
    return is_final


def plain_records(pages: Iterable[Page], check: Callable[[], None]) -> Iterator[Signed]:
    """What the pages would give without their sites' templates, as they do in a read or on another site."""
    for page in pages:
        if page.template and page.body_file:
            place = bodies.Location(page.body_file.name, page.body_offset, page.body_length)
            function = partial(extract_stored, source=page.site.slug, settings=page.site.extraction)
            for result in sandbox.each(function, [body for _, body in bodies.read([place])], settings.LIMITS, check):
                yield from () if isinstance(result, PageError) else result.records


def _chosen(slice: Slice) -> SiteTemplate:
    from crawlmgr.engine.extractors.native.template import learning

    version, pages = extractors.version("native"), slice.stage_run.inputs
    earlier = None if slice.run.full else published(slice.site)
    earlier = earlier if earlier and earlier.extractor == version else None
    if earlier and slice.stage_runs["fetch"].reasons[Reason.FETCHED] < max(learning.FEWEST_PAGES, MUCH_CHANGE * pages):
        return earlier
    seen = _sightings(slice, SAMPLE)
    if earlier and pages < 2 * earlier.pages and learning.still_fits(earlier.usual, seen):
        return earlier
    learnt = learning.learn(seen)
    found = {"rules": asdict(learnt.template), "usual": learnt.usual, "left_out": learnt.left_out}
    return SiteTemplate(site=slice.site, extractor=version, sampled=learnt.pages, pages=pages, **found)


def _sightings(slice: Slice, count: int) -> "list[Sighting]":
    read = dict(bodies.read(places := _sample(slice, count)))
    stored = [read[place] for place in places if place in read]
    database.let_go()
    results = sandbox.each(sight_stored, stored, settings.LIMITS, slice.check)
    return [one for one in results if one and not isinstance(one, PageError)]


def _sample(slice: Slice, count: int) -> list[bodies.Location]:
    """By the hashes of their paths, and in that order."""
    pages = slice.site.pages.filter(body_file__isnull=False, withheld=False, body_length__lte=LARGEST_SAMPLED)
    rows = database.in_pieces(
        pages.exclude(gone_in=slice.run.pk), "url", "body_file__name", "body_offset", "body_length"
    )
    best: list[tuple[int, str, bodies.Location]] = []
    for piece in slice.checking(rows):
        paths = ((url.removeprefix(urls.origin(url)), url, place) for _, url, *place in piece)
        best += [
            (zlib.crc32(path.encode()), url, bodies.Location(*place)) for path, url, place in paths if _may_be_html(url)
        ]
        best = sorted(best)[:count]
    return [place for _, _, place in best]


def _may_be_html(url: str) -> bool:
    named = content.type_by_name(urls.split(url).path)
    return named in content.HTML or named not in content.CONTENT_TYPES


def _takedowns(slice: Slice) -> int:
    return SiteState.objects.values_list("takedowns", flat=True).get(site=slice.site)


def _start_over(slice: Slice) -> None:
    stage_run = slice.stage_run
    slice.run.batches.update(extracted=False)
    fates.of(stage_run).delete()
    Tally.objects.filter(stage_run=stage_run).delete()
    StageRun.objects.filter(pk=stage_run.pk).update(produced=0, invalid=0, faults={})
