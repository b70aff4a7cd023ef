"""Runs as a terminal shows them."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from typing import IO, Any, Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from crawlmgr.console.terminal import printable
from crawlmgr.engine.outcomes import Outcome, Reason
from stages.advising import keeping
from stages.models import Advice, Run, Snapshot, StageRun
from stages.reporting import progress

MAX_ROWS = 12
REDRAW_SECONDS = 0.5
LOG_SECONDS = 10  # between lines when the output is not a terminal
STYLES = {"succeeded": "green", "failed": "red", "cancelled": "yellow", "parked": "yellow", "paused": "yellow"}


def console(file: IO[str] | Any) -> Console:
    """Without markup, so that crawled text stays text."""
    stream = getattr(file, "_out", file)
    width = None if stream.isatty() else 200
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=width)


def say(out: Console, text: str, style: str = "") -> None:
    out.print(printable(text), style=style, soft_wrap=True)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def table(*columns: str, numeric: Collection[str] = ()) -> Table:
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        made.add_column(column, justify="right" if column in numeric else "left", overflow="fold")
    return made


def show_counts(out: Console, runs: Sequence[Run]) -> None:
    """The counts of each stage, summed over the runs, and the reasons for all that was dropped or failed."""
    by_stage: dict[str, list[StageRun]] = {}
    for run in runs:
        for name, stage_run in run.current_stage_runs().items():
            by_stage.setdefault(name, []).append(stage_run)
    figures = ["inputs", *(outcome.label for outcome in Outcome), "records", "time"]
    counts, notes = table("stage", *figures, numeric=figures), []
    for name, attempts in by_stage.items():
        reasons: Counter[Reason] = sum((attempt.reasons for attempt in attempts), Counter())
        outcomes = (sum(attempt.outcomes[outcome] for attempt in attempts) for outcome in Outcome)
        numbers = [
            sum(attempt.inputs for attempt in attempts),
            *outcomes,
            sum(attempt.produced for attempt in attempts),
        ]
        seconds = max((attempt.seconds for attempt in attempts if attempt.seconds is not None), default=None)
        counts.add_row(name, *(f"{number:,}" if number else "-" for number in numbers), duration(seconds))
        notes += [
            (name, *item) for item in reasons.most_common() if item[0].outcome in (Outcome.DROPPED, Outcome.FAILED)
        ]
    out.print(counts)
    if notes:
        out.print()
    for name, reason, count in notes:
        style = "red" if reason.outcome is Outcome.FAILED else "dim"
        say(out, f"{name:<9} {count:>7,} {reason.outcome}: {reason.label}", style)
    if invalid := sum(attempt.invalid for attempt in by_stage.get("extract", [])):
        say(out, f"{'extract':<9} {invalid:>7,} invalid: a record that breaks the field rules", "yellow")
        faults: Counter[str] = sum((Counter(attempt.faults) for attempt in by_stage["extract"]), Counter())
        for fault, count in faults.most_common(10):
            say(out, f"{'':<9} {count:>7,} {fault}", "dim")


def show_held(out: Console, snapshot: Snapshot) -> None:
    slug = snapshot.site.slug
    say(out, f"{slug} looks degraded, so its last good records stay published:", "yellow")
    for concern in snapshot.concerns:
        say(out, "\n    ".join([f"  {concern['text']}", *concern["samples"]]))
    say(out, f"  If the change is real, `crawlmgr approve {slug} --snapshot {snapshot.pk}` publishes it.")


def show_advice(out: Console, advice: Advice) -> None:
    slug = advice.site.slug
    say(out, f"Advice for {slug}: {advice.text}.", "cyan")
    say(out, f"  {keeping.as_flags(advice)}")
    say(out, f"  `crawlmgr advice {slug} --apply` makes that change, and runs it again.")


def advice_json(advice: Advice) -> dict[str, Any]:
    names = ("id", "kind", "text", "option", "value")
    return {"site": advice.site.slug, "run": advice.run_id} | {name: getattr(advice, name) for name in names}


class Watch:
    """Live progress on a terminal, and a line now and then in a log."""

    def __init__(self, out: Console, run_ids: Collection[int]) -> None:
        self.out = out
        self.run_ids = run_ids
        self._live = Live(console=out, transient=True, auto_refresh=False) if out.is_terminal else None
        self._drawn = self._logged = time.monotonic()
        self._said: dict[int, str] = {}

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._live.stop()

    def update(self) -> None:
        now = time.monotonic()
        if now - self._drawn < (REDRAW_SECONDS if self._live else 2 * REDRAW_SECONDS):
            return
        self._drawn = now
        unfinished = Run.objects.filter(id__in=self.run_ids, finished_at=None)
        if self._live:
            self._live.update(self._picture(self._rows(unfinished), unfinished.count()), refresh=True)
            return
        waiting = unfinished.filter(status=Run.Status.PARKED, waiting_for="").values_list("id", "site__slug", "detail")
        for run_id, slug, detail in waiting:
            if self._said.get(run_id) != detail:
                self._said[run_id] = detail
                say(self.out, f"{slug}: {detail}")
        if now - self._logged >= LOG_SECONDS:
            self._logged = now
            for row in self._rows(unfinished):
                say(self.out, f"{row.run.site.slug}: {row.run.stage} {row.done:,}/{row.total:,} {_remark(row)}")

    def _rows(self, unfinished: Any) -> list[progress.Progress]:
        return progress.of(progress.with_counts(unfinished.order_by("-status", "id")[:MAX_ROWS]))

    def _picture(self, rows: list[progress.Progress], unfinished: int) -> Group:
        grid = Table.grid(padding=(0, 2))
        for row in rows:
            bar = ProgressBar(max(row.total, 1), row.done, width=20)
            remark = Text(printable(_remark(row)), STYLES.get(row.run.status, "dim"))
            grid.add_row(row.run.site.slug, row.run.stage, bar, f"{row.done:,}/{row.total:,}", remark)
        total = len(self.run_ids)
        return Group(grid, Text(f"{total - unfinished:,} of {total:,} sites finished" if total > 1 else "", "dim"))


def _remark(row: progress.Progress) -> str:
    if row.run.status != Run.Status.RUNNING:
        return row.run.detail or row.run.status
    return f"{row.per_second:,.1f}/s, {duration(row.seconds_left)} left" if row.per_second else ""
