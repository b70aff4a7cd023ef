"""A run's stages, as its page and the lists of runs show them."""

from dataclasses import dataclass

from crawlmgr.engine.outcomes import Outcome, Reason
from stages.execution.contract import all_stages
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

    @property
    def failed(self) -> int:
        return self.stage_run.outcomes[Outcome.FAILED] if self.stage_run else 0


def tiers(run: Run) -> list[Tier]:
    stage_runs = run.current_stage_runs()
    names = dict.fromkeys([*all_stages(), *stage_runs, ON_REQUEST])
    return [Tier(name, stage_runs.get(name), _shares(stage_runs[name]) if name in stage_runs else []) for name in names]


def counts_of(run: Run) -> dict[str, float]:
    """The few figures of a run that fit in a row."""
    stage_runs = run.current_stage_runs()
    return {
        "pages": stage_runs["extract"].inputs,
        "failed": sum(stage_run.outcomes[Outcome.FAILED] for stage_run in stage_runs.values()),
        "records": stage_runs["dedupe"].produced,
        "seconds": sum(stage_run.seconds or 0 for stage_run in stage_runs.values()),
    }


def _shares(stage_run: StageRun) -> list[Share]:
    reasons = stage_run.reasons.most_common()
    return [
        Share(outcome, count, [(reason, n) for reason, n in reasons if reason.outcome is outcome])
        for outcome, count in stage_run.outcomes.items()
        if count
    ]
