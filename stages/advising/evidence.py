"""What advice is drawn from: a run's fates, or the little that a preview has seen."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from crawlmgr.engine.outcomes import USE_NO_PAGE, Reason
from crawlmgr.web.formatting import counted
from sites.models import Site
from stages.crawling.frontier import scope_of
from stages.execution import fates
from stages.models import Checkpoint, Entry, Run

SAMPLE = 20_000  # URLs of each kind
REFUSALS = (Reason.OUTSIDE_FOLDER, Reason.OTHER_HOST, Reason.HASH_ROUTE)


@dataclass
class Evidence:
    site: Site
    starts: list[str]  # where the start URLs landed
    roots: list[str]
    records: int
    tally: str  # that number in words, with which a sentence can begin
    requested: list[str]  # the pages
    fruitful: set[str] | None = None  # the pages that gave a record or led to one; None unless most did neither
    refused: dict[Reason, list[str]] = field(default_factory=dict)  # links from pages, for each of `REFUSALS`
    read: int = 0  # pages
    shells: int = 0  # among those
    scans: int = 0  # and files that need OCR
    listed_past_limit: int = 0  # URLs of sitemaps
    unread_listings: int = 0  # for the same cause


def of_run(run: Run, records: int) -> Evidence:
    """Once `dedupe` has recorded its fates."""
    stage_runs = run.current_stage_runs()
    discover, fetch, extract = (stage_runs[name] for name in ("discover", "fetch", "extract"))
    asked, found = fates.of(fetch).exclude(reason__in=USE_NO_PAGE), discover.reasons
    links = fates.of(discover).filter(entry__source=Reason.LINKED).order_by("id").values_list("entry__url", flat=True)
    cut = fates.of(fetch).filter(reason=Reason.PAGE_LIMIT, entry__source=Reason.LISTED)
    evidence = Evidence(
        run.site,
        starts=list(asked.filter(entry__kind=Entry.Kind.START).order_by("id").values_list("entry__url", flat=True)),
        roots=list(scope_of(run, Checkpoint.objects.get(run=run)).roots),
        records=records,
        tally=counted(records, "record"),
        requested=list(asked.order_by("id").values_list("entry__url", flat=True)[:SAMPLE]),
        refused={reason: list(links.filter(reason=reason)[:SAMPLE]) for reason in REFUSALS if found[reason]},
        read=extract.inputs,
        shells=extract.reasons[Reason.EMPTY_SHELL],
        scans=extract.reasons[Reason.NEEDS_OCR],
    )
    if fetch.reasons[Reason.PAGE_LIMIT]:
        evidence.listed_past_limit = cut.count() + found[Reason.UNLISTED_IN_LISTING]
        evidence.unread_listings = (
            fates.of(discover).filter(reason=Reason.PAGE_LIMIT).exclude(entry__found_on="").count()
        )
    if 2 * records < len(evidence.requested):
        evidence.fruitful = set(_fruitful(run))
    return evidence


def _fruitful(run: Run) -> Iterator[str]:
    kept = run.fates.filter(stage="dedupe", reason__in=[Reason.KEPT, Reason.KEPT_FROM_BEFORE])
    for url, found_on in kept.values_list("entry__url", "entry__found_on"):
        yield from (url, found_on)
    yield from run.site.pages.filter(led_to_record=True).values_list("url", flat=True)
