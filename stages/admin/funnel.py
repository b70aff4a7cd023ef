"""A run's stages, as its page and the lists of runs show them."""

from collections.abc import Iterable
from dataclasses import dataclass

from crawlmgr.engine.outcomes import Outcome, Reason
from stages.execution.contract import Queue, all_stages
from stages.models import Run, StageRun

ON_REQUEST = "analytics"


@dataclass(frozen=True)
class Share:
    outcome: Outcome
    count: int
    reasons: list[tuple[Reason, int]]


@dataclass(frozen=True)
class Tier:
    name: str
    stage_run: StageRun | None  # none if the run was not asked to do this stage
    shares: list[Share]
    uncommitted: int = 0

    @property
    def pending(self) -> int:
        return self.stage_run.pending - self.uncommitted if self.stage_run else 0

    @property
    def status(self) -> str:
        """A stage that has begun waits when its run does."""
        if self.stage_run is None:
            return ""
        is_at_work = self.stage_run.status == StageRun.Status.RUNNING and not self.stage_run.run.is_finished
        return self.stage_run.run.status if is_at_work else self.stage_run.status

    @property
    def sends_requests(self) -> bool:
        return self.name in all_stages() and all_stages()[self.name].queue is Queue.FETCH

    @property
    def failed(self) -> int:
        return self.stage_run.outcomes[Outcome.FAILED] if self.stage_run else 0


def tiers(run: Run, uncommitted: int = 0) -> list[Tier]:
    stage_runs = run.current_stage_runs()
    names = dict.fromkeys([*all_stages(), *stage_runs, ON_REQUEST])
    shares = {name: _shares(stage_run) for name, stage_run in stage_runs.items()}
    return [Tier(name, stage_runs.get(name), shares.get(name, []), uncommitted * (name == run.stage)) for name in names]


def counts_of(run: Run) -> dict[str, float]:
    """The few figures of a run that fit in a row."""
    stage_runs = run.current_stage_runs()
    return {
        "pages": stage_runs["extract"].inputs,
        "failed": sum(stage_run.outcomes[Outcome.FAILED] for stage_run in stage_runs.values()),
        "records": stage_runs["dedupe"].produced,
        "seconds": _seconds_at_work(stage_runs.values()),
    }


def _seconds_at_work(stage_runs: Iterable[StageRun]) -> float:
    """Stages overlap, and a rerun may come days later, so neither their sum nor the run's own span would do."""
    spans = sorted((one.started_at.timestamp(), one.seconds or 0) for one in stage_runs if one.started_at)
    total = until = 0.0
    for start, seconds in spans:
        total += max(0, start + seconds - max(start, until))
        until = max(until, start + seconds)
    return total


def _shares(stage_run: StageRun) -> list[Share]:
    reasons = stage_run.reasons.most_common()
    return [
        Share(outcome, count, [(reason, n) for reason, n in reasons if reason.outcome is outcome])
        for outcome, count in stage_run.outcomes.items()
        if count
    ]
