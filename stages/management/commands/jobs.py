import json
from typing import Any

from django.core.management.base import CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.errors import Refused
from stages import operations
from stages.execution.jobs import foreground, lifecycle
from stages.management import display
from stages.management.display import say
from stages.management.following import following
from stages.models import Job, Routine
from stages.reporting import jobs

JOBS_SHOWN = 20
PATIENCE_SECONDS = 30

_FIELDS = ("id", "kind", "title", "status", "step", "requested_by", "created_at", "progressed_at", "finished_at")


class Command(commands.Command):
    help = "Show the work that belongs to no run: exports, purges, backups, retention and loading."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job", nargs="?", type=int, metavar="JOB", help="a job's number; by default, the latest")
        parser.add_argument("--json", action="store_true", help="print a list of jobs as JSON, newest first")
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--cancel", action="store_true", help="stop the job")
        action.add_argument("--wait", action="store_true", help="work on the job here until it ends")
        action.add_argument("--run", metavar="ROUTINE", help="do a routine now, such as retention")

    def handle(self, *args: Any, **options: Any) -> None:
        foreground.tidy()
        if options["run"]:
            return self._run(options["run"])
        if options["job"] is None and (options["cancel"] or options["wait"]):
            raise Refused("name the job by its number")
        if options["job"] is None:
            chosen = sorted({*lifecycle.unfinished(), *Job.objects.all()[:JOBS_SHOWN]}, key=lambda job: -job.pk)
            return self._show(jobs.of(chosen), options["json"])
        if not (job := Job.objects.filter(pk=options["job"]).first() if 0 < options["job"] < 2**63 else None):
            raise Refused(f"there is no job {options['job']}; `crawlmgr jobs` lists them")
        if options["cancel"]:
            job = operations.cancel_job(job)
        elif options["wait"] and not job.is_finished:
            if job.tied:
                raise Refused(f"only the command that started {job} can do it")
            with following(display.console(self.stderr), job.kind) as watch:
                job = foreground.finish_on_all_cores(job, watch)
        self._show(jobs.of([job] if job else []), options["json"], in_full=True)
        if options["wait"] and job and job.status != Job.Status.SUCCEEDED:
            raise commands.Problem(f"{job} {job.status}")
        return None

    def _run(self, name: str) -> None:
        operations.request_routine(name)
        began = timezone.now()
        with following(display.console(self.stderr), name) as watch:
            foreground.do(name, watch, PATIENCE_SECONDS)
        for job in lifecycle.unfinished().filter(kind=name, key=""):
            raise commands.Problem(f"{job} is not finished: {foreground.waiting_for(job)}")
        if error := Routine.objects.get(name=name).error:
            raise commands.Problem(f"{name} failed: {error}")
        told = Job.objects.filter(kind=name, finished_at__gte=began).values_list("detail", flat=True).first()
        self.stdout.write(printable(told or "There was nothing to report."))

    def _show(self, shown: list[jobs.Progress], as_json: bool, *, in_full: bool = False) -> None:
        if as_json:
            return self.stdout.write(json.dumps(list(map(_as_json, shown)), cls=DjangoJSONEncoder, indent=2))
        out, table = display.console(self.stdout), display.table("job", "what", "status", "started", "progress")
        for one in shown:
            status, started = "stuck" if one.is_stuck else one.job.status, timezone.localtime(one.job.created_at)
            progress = "; ".join(filter(None, [one.summary, one.trouble]))
            table.add_row(
                *map(printable, (str(one.job.pk), one.job.title, status, f"{started:%Y-%m-%d %H:%M}", progress))
            )
        out.print(table if shown else "There are no jobs.")
        for one in shown if in_full else ():
            for unit in one.troubles:
                say(out, f"{unit.step}, {unit.name}: {unit.detail}", "red" if unit.status == "failed" else "yellow")
            say(out, f"Workers: {', '.join(one.job.workers) or 'none yet'}", "dim")
        return None


def _as_json(progress: jobs.Progress) -> dict[str, Any]:
    return {name: getattr(progress.job, name) for name in (*_FIELDS, "workers", "detail")} | {
        "units_done": progress.done,
        "units": progress.total,
        "items": progress.items,
        "stuck": progress.is_stuck,
        "troubles": [
            {name: getattr(unit, name) for name in ("step", "name", "status", "detail")} for unit in progress.troubles
        ],
    }
