"""Guessing where a site keeps its sitemaps. A guess is a listing without `found_on`, and most find nothing."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import Reason
from stages.crawling.sources import Found
from stages.models import Checkpoint, Entry, Fate, Run

REMEMBERED = timedelta(days=30)
MAX_FOLDERS = 10
MAX_HOPS = 3

USUAL = "/sitemap.xml"  # asked for in every run
OTHER_NAMES = ("/sitemap_index.xml", "/sitemap-index.xml", "/wp-sitemap.xml", "/sitemap.xml.gz", "/sitemap.txt")

_NAMES_A_LISTING = re.compile(r"site-?map|llms|feed|\.(?:xml|txt|gz)(?:$|\?)", re.IGNORECASE)


def first(origin: str, roots: Iterable[str]) -> list[Found]:
    """In the start folders, and at the top."""
    host = urls.split(origin).authority
    folders = [root.removeprefix(host) for root in roots if root.startswith(f"{host}/")][:MAX_FOLDERS]
    paths = (urls.normalised(folder) + name for name in ("sitemap.xml", "llms.txt") for folder in ["/", *folders])
    return _guesses(origin, dict.fromkeys(paths))


def others(origin: str) -> list[Found]:
    """For a site whose robots.txt names no sitemap, and that has none in the usual place."""
    return _guesses(origin, OTHER_NAMES)


def is_guess(entry: Entry | Found) -> bool:
    return entry.kind == Entry.Kind.LISTING and not entry.found_on


def may_lead_to(target: str) -> bool:
    """Whether a guess is followed there. Many sites send unknown paths to a page, which must be fetched as one."""
    return bool(_NAMES_A_LISTING.search(target.removeprefix(urls.origin(target))))


def in_vain(run_id: int) -> set[str]:
    """The keys of the URLs at which a run has guessed, and found that there is nothing."""
    guesses = Fate.objects.filter(run=run_id, stage="discover", entry__kind=Entry.Kind.LISTING, entry__found_on="")
    ends = list(
        guesses.filter(reason__in=[Reason.NO_LISTING, Reason.REDIRECTED]).values_list("entry__url", "reason", "detail")
    )
    vain = {urls.key(url) for url, reason, _ in ends if reason == Reason.NO_LISTING}
    while more := {urls.key(url) for url, _, target in ends if urls.key(target) in vain} - vain:
        vain |= more
    return vain


def remembered(run: Run, now: datetime) -> dict[str, str]:
    """What a new run need not try: what the published run tried in vain, or knew of the runs before."""
    before = Checkpoint.objects.filter(run__snapshots__published_for=run.site_id).select_related("run").first()
    if before is None or run.full:
        return {}
    known = before.vain | dict.fromkeys(in_vain(before.run_id), before.run.created_at.isoformat())
    recent = {key: at for key, at in known.items() if now - datetime.fromisoformat(at) < REMEMBERED}
    return {key: at for key, at in recent.items() if key.partition("/")[2] != USUAL[1:]}


def _guesses(origin: str, paths: Iterable[str]) -> list[Found]:
    return [Found(origin + path, Reason.LISTED, Entry.Kind.LISTING) for path in paths]
