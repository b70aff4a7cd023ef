from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from crawlmgr.console import commands
from crawlmgr.errors import Refused
from crawlmgr.system.backups import listing, takedowns, taking
from stages.upkeep import backup_lease


class Command(commands.Command):
    help = "Copy all definitions, runs, users and files to a folder or S3. Crawls can go on meanwhile."
    needs_database = False  # listing does not

    def add_arguments(self, parser: CommandParser) -> None:
        listing.add_arguments(parser)
        parser.add_argument("--keep", type=int, metavar="N", help="afterwards, delete all but the newest N backups")
        parser.add_argument("--full", action="store_true", help="copy every file again, which mends damaged ones")

    def handle(self, *args: Any, **options: Any) -> None:
        place, keep = listing.chosen_place(options["place"]), options["keep"]
        if options["list"]:
            self.stdout.write("\n".join(listing.lines(place)))
            return
        if keep is not None and keep < 1:
            raise Refused("--keep must be at least 1")
        commands.prepare_database()
        with backup_lease.taken() as check:
            self._say(f"Backing up to {place.label}")
            takedowns.remember(options["place"] or settings.BACKUP_URL)
            taken = taking.take(place, check, afresh=options["full"])
            takedowns.tell(place)
            self._say(f"Saved {listing.describe(taken.manifest)}; {taken.copied:,} files were new")
            self.stdout.write(taken.manifest.name)
            for name in taking.prune(place, keep, check) if keep else ():
                self._say(f"Deleted the backup {name}")
        if missing := taken.manifest.files.missing:
            raise commands.Problem(f"the backup lacks {missing:,} files that the database names and storage has lost")

    def _say(self, text: str) -> None:
        self.stderr.write(text, style_func=str)
