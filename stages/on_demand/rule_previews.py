"""What field rules and selectors would make of a site's stored pages. It sends no request and changes nothing."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from django.conf import settings
from django.db.models import Max, Min

from crawlmgr.engine import urls
from crawlmgr.engine.library.trials import Trial, try_rules
from crawlmgr.engine.outcomes import PageError
from crawlmgr.engine.runtime import sandbox
from crawlmgr.errors import Refused
from sites.models import Site
from stages.corpus.tombstones import Tombstones
from stages.files import bodies
from stages.models import Page

OPTIONS = ("field_rules", "item_selector", "content_selector", "remove_selectors")
PAGES = 5
SECONDS = 10

_CANDIDATES = 20  # looked at for each page that is wanted


@dataclass
class RulePreview:
    pages: list[Trial] = field(default_factory=list)
    cut_short: str = ""  # why


def preview(site: Site, url: str = "") -> RulePreview:
    """With the rules that `site` holds, saved or not. `url` is a page's URL or a part of some."""
    pages = {
        bodies.Location(page.body_file.name, page.body_offset, page.body_length): page
        for page in _sample(site, url)
        if page.body_file
    }
    stored = dict(bodies.read(pages))
    if not stored:
        raise Refused(f"no stored page has {url!r} in its URL" if url else "no page is stored; run the site first")
    found, deadline = RulePreview(), time.monotonic() + SECONDS

    def check() -> None:
        if time.monotonic() > deadline:
            raise _TooSlow

    trial = partial(try_rules, settings=site.extraction)
    try:
        for place, result in zip(stored, sandbox.each(trial, [*stored.values()], settings.LIMITS, check), strict=True):
            found.pages.append(
                Trial(pages[place].url, result.reason, result.detail) if isinstance(result, PageError) else result
            )
    except _TooSlow:
        found.cut_short = f"the rules took more than {SECONDS} s"
    return found


class _TooSlow(Exception):
    pass


def _sample(site: Site, url: str) -> Iterator[Page]:
    """Spread over the order in which they were found, since a site's first pages are seldom like the rest."""
    stored = site.pages.filter(body_file__isnull=False, withheld=False).select_related("body_file").order_by("id")
    scope, tombstones = site.scope_under([]), Tombstones()
    exact = None
    with suppress(ValueError):
        exact = stored.filter(key=Page.key_for(site.pk, urls.typed_page(url))).first()
    if exact:
        yield from [] if tombstones.cover(exact.url) else [exact]
        return
    matching = stored.filter(url__contains=url) if url else stored
    span = matching.aggregate(low=Min("id", default=0), high=Max("id", default=0))
    after = 0
    for step in range(PAGES):
        start = max(after, span["low"] + (span["high"] - span["low"]) * step // PAGES)
        for page in matching.filter(id__gte=start)[:_CANDIDATES]:
            after = page.pk + 1
            if scope.yields_record(page.url) and not tombstones.cover(page.url):
                yield page
                break
