"""Answers to "what happened to this URL?" and "why did this run yield nothing?"."""

from dataclasses import dataclass, field, replace

from django.conf import settings
from django.db.models import Q
from django.utils.module_loading import import_string

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import UNLISTED, Outcome, Reason
from crawlmgr.errors import Refused
from sites.models import Site
from stages.corpus.tombstones import Tombstones
from stages.crawling.frontier import scope_of
from stages.execution.contract import all_stages
from stages.models import Checkpoint, Entry, Fate, Run, SiteState, Snapshot

EARLIER_RUNS = 200  # of a site, that are searched
TAKEN_DOWN = "taken down, so it is no longer given out or fetched"
_UNSETTLED = {
    Entry.Status.WAITING: "waiting to be fetched",
    Entry.Status.IN_FLIGHT: "being fetched",
    Entry.Status.SET_ASIDE: "set aside, as it looks like a trap",
}


@dataclass(frozen=True)
class Note:
    """What a dataset did with a URL's record."""

    dataset: int
    name: str
    kept: bool
    rule: str
    detail: str


@dataclass
class Story:
    """One URL in the last run of a site that met it. With no entry, it is the latest run, and none has."""

    run: Run
    entry: Entry | None
    fates: list[Fate]
    note: str = ""
    is_taken_down: bool = False
    datasets: list[Note] = field(default_factory=list)
    standing: str = ""  # whether it is published, where the run's fates would not say so
    is_published: bool | None = None  # None if they do


def why(typed: str) -> list[Story]:
    """The sites that own the URL come first, then those that only link to it."""
    try:
        url = urls.typed_page(typed)
    except ValueError as error:
        raise Refused(str(error)) from None
    latest = Run.objects.filter(latest_of__isnull=False)
    entries: list[Entry] = []
    url_key = urls.key(url)
    for keys in database.chunks((Entry.key_of(pk, url_key) for pk in latest.values_list("id", flat=True)), 30_000):
        entries += Entry.objects.filter(key__in=keys).select_related("run__site").prefetch_related("fates")
    if not any(entry.status != Entry.Status.REFUSED for entry in entries):  # the page may have been asked of its twin
        twins = (Entry.key_of(pk, urls.twin(url_key)) for pk in latest.values_list("id", flat=True))
        for keys in database.chunks(twins, 30_000):
            asked = Entry.objects.filter(key__in=keys).exclude(status=Entry.Status.REFUSED)
            entries += asked.select_related("run__site").prefetch_related("fates")
    entries.sort(key=lambda entry: (entry.status == Entry.Status.REFUSED, entry.run_id))
    stories = [_story(entry) for entry in entries]
    met = {story.run.pk for story in stories}
    authority = urls.split(url).authority.removeprefix("www.")
    nearby = Site.objects.filter(
        Q(start_urls__contains=f"/{authority}/") | Q(start_urls__contains=f"/www.{authority}/")
    )
    unmet = latest.filter(site__in=nearby).exclude(id__in=met).select_related("site", "checkpoint")[:20]
    stories += [_earlier_story(run, url_key) or Story(run, None, [], _why_unmet(run, url)) for run in unmet]
    if Tombstones().cover(url):
        return [replace(story, note=TAKEN_DOWN, is_taken_down=True) for story in stories]
    for story in [story for story in stories if not (story.entry and story.entry.status == Entry.Status.REFUSED)][:5]:
        own = story.entry.url if story.entry else url
        _add_standing(story, own)
        story.datasets = [note for path in settings.EXPLAINERS for note in import_string(path)(story.run.site, own)]
    return stories


def why_nothing(run: Run) -> str:
    """For a finished run without records: the main cause, and what to change."""
    if run.reason:
        return f"{run.cause}. {Reason(run.reason).advice}".strip()
    for stage_run in reversed(run.current_stage_runs().values()):
        causes = [
            (count, reason)
            for reason, count in stage_run.reasons.items()
            if reason.outcome in (Outcome.DROPPED, Outcome.FAILED) and reason.advice
        ]
        if causes:
            count, reason = max(causes)
            example = Fate.objects.filter(run=run, stage=stage_run.stage, reason=reason).select_related("entry").first()
            such_as = f", such as {example.entry.url}" if example else ""
            return f"in {stage_run.stage}, {count:,} of {stage_run.inputs:,}: {reason.label}{such_as}. {reason.advice}"
    return "no page held text. Start from a page that holds text or links to it."


def _story(entry: Entry) -> Story:
    order = list(all_stages())
    distinct = {(fate.stage, fate.reason, fate.detail): fate for fate in entry.fates.all()}  # each item has one
    fates = sorted(
        distinct.values(), key=lambda fate: (order.index(fate.stage) if fate.stage in order else len(order), fate.pk)
    )
    note = _UNSETTLED.get(Entry.Status(entry.status), "")
    return Story(entry.run, entry, fates, f"{note}, after {entry.attempts} failed" if note and entry.attempts else note)


def _earlier_story(latest: Run, url_key: str) -> Story | None:
    earlier = Run.objects.filter(site=latest.site_id, id__lt=latest.pk, archived=False).values_list("id", flat=True)
    keys = [Entry.key_of(pk, key) for pk in earlier[:EARLIER_RUNS] for key in (url_key, urls.twin(url_key))]
    found = Entry.objects.filter(key__in=keys).exclude(status=Entry.Status.REFUSED).select_related("run__site")
    entry = found.order_by("-run_id").first()
    return _story(entry) if entry else None


def _add_standing(story: Story, url: str) -> None:
    state = SiteState.objects.select_related("published__manifest", "held__manifest").get(site=story.run.site_id)
    published, held = state.published, state.held
    if not (published or held) or (published and published.run_id == story.run.pk == state.latest_run_id and not held):
        return
    story.is_published = is_published = bool(published and _has(published, url))
    said = [f"published, from run {published.run_id}" if published and is_published else "not published"]
    if held and (is_held := _has(held, url)) != is_published:
        said.append(f"run {held.run_id}, which is held back, would {'add' if is_held else 'remove'} it")
    elif story.run.pk != state.latest_run_id:
        said.append(f"the latest run, {state.latest_run_id}, has not met it")
    story.standing = "; ".join(said)
    if is_published and story.entry is None:  # the run that met it has left the database
        story.note = ""


def _has(snapshot: Snapshot, url: str) -> bool:
    from stages.corpus import browsing

    return None in browsing.rows_of(snapshot, urls.key(url), "duplicate_of")["duplicate_of"].to_pylist()


def _why_unmet(run: Run, url: str) -> str:
    refusal = scope_of(run, getattr(run, "checkpoint", None) or Checkpoint()).refusal(url)
    counts = run.current_stage_runs()["discover"].reasons
    if refusal:
        del counts[Reason.UNLISTED_LINK]
    elif run.site.max_depth is None:  # else a link in scope may have been refused as too deep
        del counts[Reason.UNLISTED_REFUSAL]
    if unlisted := sum(counts[reason] for reason in UNLISTED):
        never = f"it is not in the frontier, but may be among {unlisted:,} URLs that were counted but not listed"
    else:
        never = f"no page, sitemap or feed has led to it{'' if run.is_finished else ' yet'}"
    return f"{never}, and it would be dropped: {refusal.label}" if refusal else never
