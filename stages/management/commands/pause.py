from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.console import commands
from sites import operations as site_operations
from stages import operations


class Command(commands.Command):
    help = "Hold sites' schedules, and their unfinished runs where they stand."
    operation = staticmethod(operations.pause)
    past_tense = "Paused"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("sites", nargs="+", metavar="SITE", help="a slug or start URL")

    def handle(self, *args: Any, **options: Any) -> None:
        sites = [site_operations.get(reference) for reference in options["sites"]]
        self.operation(sites)
        self.stdout.write(f"{self.past_tense} {', '.join(site.slug for site in sites)}")
