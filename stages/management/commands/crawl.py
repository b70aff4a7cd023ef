from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.db import database
from sites import flags
from sites import operations as site_operations
from stages import operations
from stages.management.running import RunCommand


class Command(RunCommand):
    help = "Add or reuse a site for each URL, and run it or resume its unfinished run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("sites", nargs="+", metavar="SITE", help="a start URL, or a site's slug")
        self.add_run_arguments(parser)
        parser.add_argument("--full", action="store_true", help="download every page, changed or not")
        flags.add_flags(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.check_output(options["output"], options["no_wait"])
        values = flags.flag_values(options)
        with database.writing():  # one bad argument adds no site at all
            sites = [site_operations.define(reference, values) for reference in options["sites"]]
        runs = operations.run_now(sites, command_user(), full=options["full"])
        self.see_through(runs, options["output"], options["no_wait"])
