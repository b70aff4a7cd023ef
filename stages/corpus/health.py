"""Judges a run by its site's own history. Growth is never a symptom: each rule needs something good to have shrunk."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from crawlmgr.engine.outcomes import Outcome, Reason
from stages.corpus.snapshots import Figures
from stages.models import Fate, Run

HISTORY = 5  # snapshots
SAMPLES = 5

SHRUNK = 0.7  # of the usual count
COLLAPSED = 0.5  # of the usual length or coverage
RATIO_SHIFT = 0.25
NOISE = 4  # a small site may lose this many, unless it loses all


@dataclass(frozen=True)
class Symptom:
    text: str
    samples: list[str] = field(default_factory=list)  # URLs that show it


@dataclass
class _Usual:
    history: list[Figures]

    def __call__(self, name: str) -> float:
        return float(median(getattr(figures, name) for figures in self.history))

    def coverage(self, name: str) -> float:
        return float(median(figures.fields.get(name, 0) for figures in self.history))


def judge(run: Run, figures: Figures, examples: dict[str, list[str]], expected: Figures | None = None) -> list[Symptom]:
    """`examples` has URLs of the shortest records under "", and of records that lack a field under its name.

    After a change of options, `expected` takes the place of the history.
    """
    history = [expected] if expected else _history(run, figures)
    return list(_symptoms(run, figures, _Usual(history), examples)) if history else []


def _history(run: Run, figures: Figures) -> list[Figures]:
    """What was published since the user last changed the site's settings or approved a change."""
    history = []
    for snapshot in run.site.snapshots.filter(published_at__isnull=False)[:HISTORY]:
        earlier = Figures(**snapshot.figures)
        if not earlier.is_comparable(figures):
            break
        history.append(earlier)
        if snapshot.approved_by:
            break
    return history


def _symptoms(run: Run, now: Figures, usual: _Usual, examples: dict[str, list[str]]) -> Iterator[Symptom]:
    if _fell(now.read, usual("read")):
        yield _with_cause(run, f"{now.read:,} records were read, against {usual('read'):,.0f} usually")
    elif _fell(now.records, usual("records")):
        yield _with_cause(run, f"{now.records:,} records are left, against {usual('records'):,.0f} usually")
    elif now.read < usual("read") - NOISE:
        for name, wording in [
            ("fetched_share", "of the URLs were fetched"),
            ("extracted_share", "of the pages gave a record"),
        ]:
            if getattr(now, name) < usual(name) - RATIO_SHIFT:
                yield _with_cause(run, f"{getattr(now, name):.0%} {wording}, against {usual(name):.0%} usually")
    if now.records and now.length < COLLAPSED * usual("length") and now.characters < SHRUNK * usual("characters"):
        text = f"the median text has {now.length:,} characters, against {usual('length'):,.0f} usually"
        yield Symptom(text, examples.get("", []))
    for name in sorted({name for figures in usual.history for name in figures.fields}):
        count, before = now.fields.get(name, 0), usual.coverage(name)
        if now.records and before >= COLLAPSED * usual("records") and _fell(count, before, COLLAPSED):
            yield Symptom(
                f"{count:,} records have {name}, against {before:,.0f} usually",
                examples.get(name) or examples.get("", []),
            )


def _fell(count: int, usual: float, share: float = SHRUNK) -> bool:
    return count < share * usual and (count == 0 or usual - count > NOISE)


def _with_cause(run: Run, text: str) -> Symptom:
    """Names the loss that has grown most since the published run."""
    published = run.site.snapshots.filter(published_at__isnull=False).exclude(run=run).first()
    before = _losses(published.run) if published else {}
    growth = {key: count - before.get(key, 0) for key, count in _losses(run).items()}
    if max(growth.values(), default=0) <= 0:
        return Symptom(text)
    stage, reason = max(growth, key=lambda key: growth[key])
    samples = Fate.objects.filter(run=run, stage=stage, reason=reason).values_list("entry__url", flat=True)
    return Symptom(f"{text}; in {stage}, {growth[stage, reason]:,} more: {reason.label}", list(samples[:SAMPLES]))


def _losses(run: Run) -> dict[tuple[str, Reason], int]:
    return {
        (name, reason): count
        for name, stage_run in run.current_stage_runs().items()
        for reason, count in stage_run.reasons.items()
        if reason.outcome in (Outcome.DROPPED, Outcome.FAILED)
        and reason not in (Reason.OTHER_HOST, Reason.UNLISTED_REFUSAL)
    }
