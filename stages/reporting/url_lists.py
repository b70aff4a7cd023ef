"""The URLs behind each number of a run."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from crawlmgr.engine.outcomes import UNLISTED, Outcome, Reason
from crawlmgr.errors import Refused
from crawlmgr.web import paging
from stages.crawling.frontier import OPEN
from stages.execution import fates
from stages.models import Batch, Entry, Fate, Run, StageRun

PENDING = "pending"
WITH_RECORDS = "records"
# The parts of a run's frontier that the dashboard counts.
QUEUE_STATES = ("waiting", "in_flight", "retrying")
SELECTIONS = [*(outcome.value for outcome in Outcome), WITH_RECORDS, PENDING, *QUEUE_STATES]

_YIELDING = (
    *(Reason.EXTRACTED, Reason.SOME_INVALID, Reason.RECORDS_REUSED),
    *(Reason.KEPT, Reason.KEPT_FROM_BEFORE, Reason.LOADED),
)


@dataclass(frozen=True)
class UrlRow:
    """One input of a stage. While it is pending, it has no reason."""

    entry: Entry
    reason: Reason | None = None
    detail: str = ""

    @property
    def outcome(self) -> str:
        if self.reason:
            return self.reason.outcome
        if self.entry.status == Entry.Status.IN_FLIGHT:
            return "in_flight"
        return "retrying" if self.entry.status == Entry.Status.WAITING and self.entry.available_at else PENDING


def urls_of(
    stage_run: StageRun, outcome: str = "", reason: str = "", cursor: str = "", size: int = paging.SIZE
) -> paging.Window[UrlRow]:
    """With neither an outcome nor a reason, all that the stage has decided, grouped by reason."""
    if stage_run.run.archived:
        raise Refused(
            f"the URL lists of {stage_run.run} have moved out of the database, as CRAWLMGR_KEEP_FRONTIER_DAYS says; "
            "the run's files in storage still hold them"
        )
    if outcome == PENDING or outcome in QUEUE_STATES:
        window = paging.oldest_first(_undecided(stage_run, outcome), cursor, size)
        count = stage_run.pending if outcome == PENDING else None
        return paging.Window([UrlRow(entry) for entry in window.items], window.next, count)
    counts = {known: count for known, count in _selected(stage_run, outcome, reason).items() if known not in UNLISTED}
    found = _decided(stage_run, sorted(counts), cursor, size + 1)
    rows = [UrlRow(fate.entry, Reason(fate.reason), fate.detail) for fate in found[:size]]
    following = f"{found[size - 1].reason}.{found[size - 1].pk}" if len(found) > size else ""
    return paging.Window(rows, following, sum(counts.values()))


def unlisted(stage_run: StageRun, outcome: str = "", reason: str = "") -> int:
    """The URLs of a selection that `urls_of` cannot give, as they were only counted."""
    return sum(count for known, count in _selected(stage_run, outcome, reason).items() if known in UNLISTED)


def in_flight(entries: QuerySet[Entry]) -> QuerySet[Entry]:
    return entries.filter(status=Entry.Status.IN_FLIGHT)


def retrying(entries: QuerySet[Entry]) -> QuerySet[Entry]:
    return entries.filter(status=Entry.Status.WAITING, available_at__isnull=False)


def _selected(stage_run: StageRun, outcome: str, reason: str) -> dict[Reason, int]:
    return {
        known: count
        for known, count in stage_run.reasons.items()
        if reason in ("", known) and (known in _YIELDING if outcome == WITH_RECORDS else outcome in ("", known.outcome))
    }


def _decided(stage_run: StageRun, reasons: Sequence[Reason], cursor: str, limit: int) -> list[Fate]:
    """One short walk of the index for each reason: asked for several at once, a database would sort them all."""
    last_reason, last_id = paging.parse(cursor, r"([a-z_0-9]{1,30})\.([0-9]{1,18})") if cursor else ("", "0")
    walks = [
        fates.of(stage_run).filter(reason=reason, id__gt=last_id if reason == last_reason else 0).order_by("id")
        for reason in reasons
        if reason >= last_reason
    ]
    if not walks:
        return []
    queries = [walk.values("id")[:limit].query.sql_with_params() for walk in walks]
    union = " UNION ALL ".join(f"SELECT id FROM ({sql}) walk" for sql, _ in queries)
    ids = RawSQL(union, [parameter for _, parameters in queries for parameter in parameters])
    found = Fate.objects.filter(id__in=ids).select_related("entry")
    return sorted(found, key=lambda fate: (fate.reason, fate.pk))[:limit]


def _undecided(stage_run: StageRun, state: str) -> QuerySet[Entry]:
    run: Run = stage_run.run
    entries = Entry.objects.filter(run=run)
    if state == "in_flight":
        return in_flight(entries)
    if state == "retrying":
        return retrying(entries)
    if state == "waiting":
        return entries.filter(status__in=[Entry.Status.WAITING, Entry.Status.SET_ASIDE], available_at=None)
    if stage_run.stage == "discover":
        return entries.filter(status__in=OPEN, kind=Entry.Kind.LISTING)
    if stage_run.stage == "fetch":
        return entries.filter(status__in=OPEN).exclude(kind=Entry.Kind.LISTING)
    if stage_run.stage == "extract":
        return Entry.objects.filter(batch__in=Batch.objects.filter(run=run, extracted=False).values("id"))
    return entries.none()  # the later stages decide all their inputs at once
