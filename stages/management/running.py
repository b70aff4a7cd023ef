"""What the commands that start work have in common: waiting for it, and reporting on it."""

import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

from django.conf import settings
from django.core.management.base import CommandParser
from rich.console import Console

from crawlmgr.console.commands import Command
from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.web.formatting import counted
from stages.advising import keeping
from stages.execution import leases
from stages.execution.jobs import foreground
from stages.execution.loop import Loop
from stages.management import display
from stages.management.display import say
from stages.management.output import add_output_argument, output_format, write_output
from stages.models import Run, SiteState, StageRun
from stages.reporting import explain, progress

INTERRUPTED = 130
MAX_LINES = 20  # about single sites that went well


class RunCommand(Command):
    def add_run_arguments(self, parser: CommandParser) -> None:
        add_output_argument(parser)
        parser.add_argument("--no-wait", action="store_true", help="only queue the work")

    def check_output(self, output: Path | None, no_wait: bool) -> None:
        if output and no_wait:
            raise Refused("--output needs the run's result, so it cannot go with --no-wait")
        if output:
            output_format(output)

    def see_through(self, runs: Sequence[Run], output: Path | None, no_wait: bool = False) -> None:
        out, ids = display.console(self.stderr), [run.pk for run in runs]
        if no_wait:
            if settings.CELERY_BROKER_URL:
                _nudge(ids)
            hint = "" if settings.CELERY_BROKER_URL else " `crawlmgr up` works on the queue."
            return say(out, f"Queued {counted(len(ids), 'run')}.{hint}")
        with stopping_on_signals(), display.Watch(out, ids) as watch:
            if settings.CELERY_BROKER_URL:
                _wait_for_fleet(ids, watch, out)
            else:
                Loop(ids).run(lambda: _update(watch))
                foreground.do_due()
        runs = list(progress.with_counts(Run.objects.filter(id__in=ids).order_by("id")))
        if leases.shutdown and not all(run.is_finished for run in runs):
            going_on = (
                "The workers go on" if settings.CELERY_BROKER_URL else "`crawlmgr crawl` resumes where this left off"
            )
            say(out, f"Stopped. {going_on}.")
            sys.exit(INTERRUPTED)
        _report(out, runs)
        succeeded = [run.site for run in runs if run.status == Run.Status.SUCCEEDED]
        if output and (succeeded or not output.exists()):  # a failure must not empty the file of an earlier crawl
            write_output(out, succeeded, output)
        if len(succeeded) < len(ids):
            sys.exit(1)
        return None


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """The first Ctrl-C or SIGTERM hands the work back. A second Ctrl-C does not wait for that."""

    def stop(number: int, frame: FrameType | None) -> None:
        leases.shutdown.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    leases.shutdown.set(False)
    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _update(watch: display.Watch) -> None:
    with suppress(*database.OUTAGES):
        watch.update()


def _nudge(run_ids: list[int]) -> None:
    from stages.execution.tasks import dispatch

    dispatch(run_ids)


def _wait_for_fleet(run_ids: list[int], watch: display.Watch, out: Console) -> None:
    from stages.execution import workers

    warn_at = time.monotonic() + 10
    while not leases.shutdown:
        with suppress(*database.OUTAGES):
            if not Run.objects.filter(id__in=run_ids, status__in=[*Run.ACTIVE, Run.Status.PARKED]).exists():
                return
            _nudge(run_ids)
            watch.update()
            if time.monotonic() > warn_at:
                warn_at = float("inf")
                if not workers.alive().exists():
                    say(out, "No worker is running; `crawlmgr doctor` says more.", "yellow")
        database.let_go()
        time.sleep(min(settings.TICK_SECONDS, 0.5))


def _report(out: Console, runs: Sequence[Run]) -> None:
    display.show_counts(out, runs)
    out.print()
    states = SiteState.objects.filter(held__isnull=False, latest_run__status=Run.Status.SUCCEEDED)
    held = {state.latest_run_id: state.held for state in states.select_related("held") if state.held}
    for run in runs:
        for stage_run in run.current_stage_runs().values():
            if stage_run.status == StageRun.Status.RETRYING:
                say(out, f"{run.site.slug}: {stage_run.stage} will be tried again: {stage_run.detail}", "yellow")
        records = run.current_stage_runs()["dedupe"].produced
        if run.status == Run.Status.FAILED:
            say(out, f"{run.site.slug} failed: {explain.why_nothing(run)}", "red")
        elif run.status != Run.Status.SUCCEEDED:
            say(out, f"{run.site.slug} was {run.status}", "yellow")
        elif run.pk in held:
            display.show_held(out, held[run.pk])
        elif not records:
            say(out, f"{run.site.slug} yielded no records: {explain.why_nothing(run)}", "yellow")
        elif len(runs) <= MAX_LINES:
            say(out, f"{run.site.slug}: {counted(records, 'record')}", "green")
    ids = {run.pk for run in runs}
    advised = [advice for advice in keeping.all_open().order_by("id") if advice.run_id in ids]
    for advice in advised[:MAX_LINES]:
        display.show_advice(out, advice)
    if len(advised) > MAX_LINES:
        say(out, f"There is advice for {len(advised):,} sites; `crawlmgr advice` lists it.", "cyan")
