import json
from datetime import datetime
from typing import Any

from django.core.management.base import CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone
from rich.console import Console

from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.web.formatting import counted
from sites import operations as site_operations
from sites.models import Site
from stages import templates
from stages.advising import keeping
from stages.management import display
from stages.management.display import say
from stages.models import Run, StageRun
from stages.reporting import progress

RUNS_SHOWN = EXAMPLES_SHOWN = 10
SNAPSHOT_FIELDS = ("id", "records", "duplicates", "published_at", "concerns")


class Command(commands.Command):
    help = "Show every site's latest run, or one site's runs and their counts."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("site", nargs="?", metavar="SITE", help="a slug or start URL")
        parser.add_argument("--json", action="store_true", help="print a list of runs as JSON, newest first")

    def handle(self, *args: Any, **options: Any) -> None:
        site = site_operations.get(options["site"]) if options["site"] else None
        runs = progress.with_counts(
            site.runs.all()[:RUNS_SHOWN] if site else Run.objects.filter(latest_of__isnull=False)
        )
        if options["json"]:
            advice = {one.run_id: display.advice_json(one) for one in keeping.all_open()}
            rows = [_run_json(run) | {"advice": advice.get(run.pk)} for run in runs.prefetch_related("snapshots")]
            self.stdout.write(json.dumps(rows, cls=DjangoJSONEncoder, indent=2))
        elif site:
            _show_site(display.console(self.stdout), site, list(runs))
        else:
            self._show_all()

    def _show_all(self) -> None:
        """As plain columns: laying out thousands of rows as a table takes seconds."""
        run = "state__latest_run__"
        fields = ("slug", f"{run}status", f"{run}stage", f"{run}created_at", "state__published__records", "next_run_at")
        rows = [
            (
                slug,
                "held back" if held and status == Run.Status.SUCCEEDED else _state(status, stage),
                _time(started),
                f"{records or 0:,}",
                "paused" if paused else _time(due),
            )
            for slug, status, stage, started, records, due, paused, held in Site.objects.values_list(
                *fields, "paused", "state__held"
            )
        ]
        if not rows:
            return self.stdout.write("There are no sites yet. `crawlmgr crawl URL` adds and crawls one.")
        width = max(4, *(len(row[0]) for row in rows))
        header = ("site", "latest run", "started", "records", "next run")
        lines = (f"{a:<{width}}  {b:<19}  {c:<16}  {d:>9}  {e}".rstrip() for a, b, c, d, e in [header, *rows])
        self.stdout.write("\n".join(lines))
        if advised := keeping.all_open().count():
            self.stderr.write(
                f"There is advice for {counted(advised, 'site')}; `crawlmgr advice` lists it.", style_func=str
            )
        return None


def _show_site(out: Console, site: Site, runs: list[Run]) -> None:
    say(out, f"{site.slug}  {' '.join(site.start_urls)}", "bold")
    schedule = f"{site.frequency}, next {_time(site.next_run_at)}" if site.next_run_at else "manual"
    say(out, "paused" if site.paused else schedule)
    if not runs:
        return say(out, "It has not been crawled yet.")
    history = display.table("run", "status", "started", "records", "note", numeric=["run", "records"])
    for run in runs:
        records = run.current_stage_runs()["dedupe"].produced
        note = printable(run.cause)
        history.add_row(str(run.pk), _state(run.status, run.stage), _time(run.created_at), f"{records:,}", note)
    out.print("", history, "", sep="\n")
    if site.state.held:
        display.show_held(out, site.state.held)
        out.print()
    for advice in keeping.all_open().filter(site=site):
        display.show_advice(out, advice)
        out.print()
    if (learnt := templates.published(site)) and learnt.left_out:
        say(out, f"Left out as its template, with the pages that have it among {learnt.sampled}:")
        for text, pages in learnt.left_out[:EXAMPLES_SHOWN]:
            say(out, f"  {pages:>3}  {text}", "dim")
        out.print()
    say(out, f"Counts of {runs[0]}:")
    return display.show_counts(out, runs[:1])


def _state(status: str | None, stage: str | None) -> str:
    return f"{status} ({stage})" if status and status != Run.Status.SUCCEEDED else status or "never"


def _time(moment: datetime | None) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M}" if moment else "-"


def _run_json(run: Run) -> dict[str, Any]:
    fields = ("id", "status", "stage", "started_by", "created_at", "finished_at", "reason", "detail")
    stages = [_stage_json(stage_run) for stage_run in run.current_stage_runs().values()]
    snapshots = [{name: getattr(one, name) for name in SNAPSHOT_FIELDS} for one in run.snapshots.all()]
    return {
        "site": run.site.slug,
        "snapshots": snapshots,
        **{name: getattr(run, name) for name in fields},
        "stages": stages,
    }


def _stage_json(stage_run: StageRun) -> dict[str, Any]:
    fields = ("stage", "attempt", "status", "server", "started_at", "finished_at", "storage_path")
    counts = ("inputs", "pending", "outcomes", "reasons", "produced", "invalid", "faults")
    return {name: getattr(stage_run, name) for name in (*fields, *counts)}
