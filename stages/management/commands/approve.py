from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from sites import operations as site_operations
from stages.corpus import publishing
from stages.execution.jobs import foreground


class Command(commands.Command):
    help = "Publish the snapshot that was held back because its run looked degraded."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("site", metavar="SITE", help="a slug or start URL")
        parser.add_argument("--snapshot", type=int, metavar="N", help="refuse, if another one is held by now")

    def handle(self, *args: Any, **options: Any) -> None:
        site = site_operations.get(options["site"])
        snapshot = publishing.approve(site, command_user(), options["snapshot"])
        if not settings.CELERY_BROKER_URL:
            foreground.do_due()
        self.stdout.write(f"Published {snapshot} of {site.slug}, with {snapshot.records:,} records")
