import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.engine.policy.opt_outs import Purpose
from stages.execution import leases
from stages.execution.jobs import foreground
from stages.importing import job as imports
from stages.management import display
from stages.management.display import say
from stages.management.following import following
from stages.management.running import INTERRUPTED, RunCommand, stopping_on_signals
from stages.models import Job, Run


class Command(RunCommand):
    help = "Make a site of each host in WARC and WACZ files, and extract its pages. It sends no request."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        many: dict[str, Any] = {"action": "append", "default": []}
        add("paths", nargs="+", type=Path, metavar="FILE|FOLDER", help="WARC, gzipped or not, or WACZ")
        add("--site", metavar="SITE", help="an existing site that may be added to; any other is left alone", **many)
        add("--host", metavar="HOST", help="only this host, with its subdomains", **many)
        add("--min-pages", type=int, default=1, metavar="N", help="leave out a host that has fewer")
        add("--tag", metavar="TAG", help="for the new sites", **many)
        add(
            "--purpose",
            choices=list(map(str, Purpose)),
            default="",
            help="of the new sites, which opt-outs are held against",
        )
        self.add_run_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.check_output(options["output"], options["no_wait"])
        out, kind = display.console(self.stderr), imports.ImportArchives.name
        tags = [tag for text in options["tag"] for tag in text.split(",")]
        choices = imports.Choices(options["site"], options["host"], options["min_pages"], tags, options["purpose"])
        job = imports.start_from_paths(options["paths"], choices, command_user())
        with following(out, kind) as watch, stopping_on_signals():
            try:
                job = foreground.finish_on_all_cores(job, watch) or job
            except leases.Stopped:
                say(out, "Stopped. The same command goes on with it.")
                sys.exit(INTERRUPTED)
        if job.status != Job.Status.SUCCEEDED:
            raise commands.Problem(f"the import {job.status}: {job.detail}")
        say(out, f"{job.detail}.")
        # With those of an earlier import, which may have been killed while its runs went on.
        unfinished = Run.objects.filter(finished_at=None).exclude(source_import="").exclude(status=Run.Status.PAUSED)
        if runs := list(unfinished | Run.objects.filter(source_import=job.arguments["name"])):
            self.see_through(runs, options["output"], options["no_wait"])
        elif options["output"]:
            say(out, f"Nothing was imported, so {options['output']} was not written; `crawlmgr export` writes it.")
        foreground.do(kind)
        if job.arguments["damaged"]:
            sys.exit(1)
