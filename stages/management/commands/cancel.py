from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.console import commands
from sites import operations as site_operations
from stages import operations


class Command(commands.Command):
    help = "Stop a site's unfinished run. It publishes nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("site", metavar="SITE", help="a slug or start URL")

    def handle(self, *args: Any, **options: Any) -> None:
        site = site_operations.get(options["site"])
        operations.wind_down(run := operations.latest_run(site))
        operations.cancel(run)
        self.stdout.write(f"Cancelled {run} of {site.slug}")
