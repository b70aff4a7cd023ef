"""Recording outcomes and keeping their counts in step. Callers are inside a transaction that has locked the run."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from crawlmgr.db import database, inserting
from crawlmgr.engine.outcomes import Outcome, Reason
from stages import live
from stages.models import Entry, Fate, StageRun, Tally

FAILURES = [reason for reason in Reason if reason.outcome is Outcome.FAILED]
UNSUCCESSFUL = [*FAILURES, Reason.CANCELLED]
MAX_DETAIL = 2200  # room for a URL


class NewFate(NamedTuple):
    entry_id: int
    reason: Reason
    detail: str = ""


def add_inputs(stage_run: StageRun, count: int) -> None:
    if count:
        database.execute(
            f"UPDATE {StageRun._meta.db_table} SET inputs = inputs + %s WHERE id = %s", count, stage_run.pk
        )


def record(stage_run: StageRun, new_fates: Collection[NewFate]) -> None:
    if not new_fates:
        return
    run_id, stage = stage_run.run_id, stage_run.stage
    rows = ((run_id, stage, pk, str(reason), storable(detail)) for pk, reason, detail in new_fates)
    inserting.insert_values(Fate, ["run", "stage", "entry", "reason", "detail"], rows)
    _count_new(stage_run, Counter(fate.reason for fate in new_fates))


def record_all(stage_run: StageRun, entries: QuerySet[Entry], reason: Reason, detail: str = "") -> None:
    """One reason for any number of entries, without loading them."""
    query, parameters = entries.values("id").query.sql_with_params()
    count = database.execute(
        f"INSERT INTO {Fate._meta.db_table} (run_id, stage, reason, detail, entry_id) "
        f"SELECT %s, %s, %s, %s, chosen.id FROM ({query}) chosen ORDER BY chosen.id",
        *(stage_run.run_id, stage_run.stage, reason.value, storable(detail), *parameters),
    )
    _count_new(stage_run, {reason: count})


def count_unlisted(stage_run: StageRun, counts: Counter[Reason]) -> None:
    """Inputs that get no entry, and so no fate."""
    if counts:
        add_inputs(stage_run, counts.total())
        _count_new(stage_run, counts)


def revoke_unlisted(stage_run: StageRun, *reasons: Reason) -> None:
    """Take back their counts, because they will be met again."""
    counts = stage_run.reasons
    add_inputs(stage_run, -sum(counts[reason] for reason in reasons))
    _count(stage_run, {reason: -counts[reason] for reason in reasons})


def revoke(stage_run: StageRun, entry_id: int) -> None:
    """Take back an entry's fate, because the stage will decide it again."""
    fates = Fate.objects.filter(entry=entry_id, stage=stage_run.stage)
    _count(stage_run, {Reason(reason): -1 for reason in fates.values_list("reason", flat=True)})
    fates.delete()


def of(stage_run: StageRun) -> QuerySet[Fate]:
    return Fate.objects.filter(run_id=stage_run.run_id, stage=stage_run.stage)


def carry(previous: StageRun | None, attempt: StageRun, *, failed_only: bool) -> None:
    """Start a new attempt with no fates, or with all but the unsuccessful ones."""
    if not failed_only or previous is None:
        of(attempt).delete()
        return
    of(attempt).filter(reason__in=UNSUCCESSFUL).delete()
    _count(attempt, {reason: count for reason, count in previous.reasons.items() if reason not in UNSUCCESSFUL})
    StageRun.objects.filter(pk=attempt.pk).update(
        inputs=previous.inputs, produced=previous.produced, invalid=previous.invalid, faults=previous.faults
    )


def storable(detail: str) -> str:
    """Details quote what servers sent, which may be anything."""
    return detail[:MAX_DETAIL].encode(errors="replace").decode().replace("\0", "") if detail else ""


def _count_new(stage_run: StageRun, reasons: Mapping[Reason, int]) -> None:
    _count(stage_run, reasons)
    transaction.on_commit(lambda: live.settled(stage_run.stage, reasons))


def _count(stage_run: StageRun, changes: Mapping[Reason, int]) -> None:
    rows = [(stage_run.pk, reason.value, change) for reason, change in changes.items() if change]
    adding = f"ON CONFLICT (stage_run_id, reason) DO UPDATE SET count = {Tally._meta.db_table}.count + excluded.count"
    inserting.insert_values(Tally, ["stage_run", "reason", "count"], rows, adding)
