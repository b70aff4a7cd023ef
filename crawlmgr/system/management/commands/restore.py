from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.console import commands
from crawlmgr.system.backups import listing, manifests, restoring
from crawlmgr.system.checks import secrets
from stages.corpus.tombstones import PURGE
from stages.execution.jobs import foreground
from stages.models import Tombstone


class Command(commands.Command):
    help = "Fill an empty system from a backup. If it is interrupted, run it again."
    needs_database = False  # it makes the tables itself, as they were when the backup was taken

    def add_arguments(self, parser: CommandParser) -> None:
        listing.add_arguments(parser)
        parser.add_argument(
            "--backup", default="", metavar="NAME", help="a name, or a day such as 2025-01-31; by default, the newest"
        )
        parser.add_argument("--check", action="store_true", help="only verify the backup's checksums")

    def handle(self, *args: Any, **options: Any) -> None:
        place = listing.chosen_place(options["place"])
        if options["list"]:
            self.stdout.write("\n".join(listing.lines(place)))
            return
        manifest = manifests.choose(place, options["backup"])
        if options["check"]:
            restoring.verify(place, manifest)
            self.stdout.write(f"{manifest.name} is sound: {listing.describe(manifest)}")
        else:
            restoring.restore(place, manifest, lambda step: self.stderr.write(step, style_func=str))
            if Tombstone.objects.filter(purged_at=None).exists():
                foreground.do(PURGE)
            self.stdout.write(f"Restored {manifest.name}: {listing.describe(manifest)}")
            if found := secrets.unreadable():
                self.stderr.write(f"Secrets: {found.detail}. {found.advice}", style_func=self.style.WARNING)
