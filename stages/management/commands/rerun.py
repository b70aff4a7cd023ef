from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.db import database
from sites import flags
from sites import operations as site_operations
from sites.options import Group
from stages import operations
from stages.execution.contract import all_stages
from stages.management.running import RunCommand


class Command(RunCommand):
    help = "Repeat a stage of a site's latest run, and the stages after it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("site", metavar="SITE", help="a slug or start URL")
        parser.add_argument("--stage", required=True, choices=list(all_stages()))
        parser.add_argument("--failed-only", action="store_true", help="repeat it only for the URLs that failed in it")
        self.add_run_arguments(parser)
        flags.add_flags(parser, Group.EXTRACTION, Group.POLITENESS, Group.ACCESS)

    def handle(self, *args: Any, **options: Any) -> None:
        self.check_output(options["output"], options["no_wait"])
        values = flags.flag_values(options)
        with database.writing():
            site = site_operations.define(site_operations.get(options["site"]).slug, values)
            run = operations.rerun(site, options["stage"], command_user(), failed_only=options["failed_only"])
        self.see_through([run], options["output"], options["no_wait"])
