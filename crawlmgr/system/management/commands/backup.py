from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.errors import Refused
from crawlmgr.system.backups import job as backups
from crawlmgr.system.backups import listing, taking
from stages.execution import disposal, workers
from stages.execution.jobs import foreground, lifecycle
from stages.management import display
from stages.management.following import following


class Command(commands.Command):
    help = "Copy all definitions, runs, users and files to a folder or S3. Crawls can go on meanwhile."
    needs_database = False  # listing does not

    def add_arguments(self, parser: CommandParser) -> None:
        listing.add_arguments(parser)
        parser.add_argument(
            "--keep", type=int, metavar="N", help="delete all but the newest N backups; first, if space is short"
        )
        parser.add_argument("--full", action="store_true", help="copy every file again, which mends damaged ones")

    def handle(self, *args: Any, **options: Any) -> None:
        place, keep = listing.chosen_place(options["place"]), options["keep"]
        if options["list"]:
            self.stdout.write("\n".join(listing.lines(place)))
            return
        if keep is not None and keep < 1:
            raise Refused("--keep must be at least 1")
        commands.prepare_database()
        url = options["place"] or settings.BACKUP_URL
        self._finish_what_was_left()
        self._say(f"Backing up to {place.label}")
        with following(display.console(self.stderr), disposal.BACKUP) as watch:
            if settings.CELERY_BROKER_URL and url == settings.BACKUP_URL:  # the fleet can reach it, and so can help
                job = taking.start(command_user(), keep, afresh=options["full"])
                taken = taking.outcome(foreground.finish(job, watch, patience=None), place)
            else:
                taken = taking.take(place, watch, afresh=options["full"], keep=keep, url=url, by=command_user())
        self._say(f"Saved {listing.describe(taken.manifest)}; {taken.copied:,} files were new")
        self.stdout.write(taken.manifest.name)
        for name in taken.deleted:
            self._say(f"Deleted the backup {name}")
        if missing := taken.manifest.files.missing:
            raise commands.Problem(f"the backup lacks {missing:,} files that the database names and storage has lost")

    def _finish_what_was_left(self) -> None:
        """Such as the schedule's job, if `up` was stopped in the middle of it."""
        foreground.tidy()
        for job in lifecycle.unfinished().filter(kind=disposal.BACKUP, tied=False):
            if not workers.alive().exists() or job.step == backups.LOOKING:
                foreground.finish(job, patience=settings.RETRY_SECONDS)
        if disposal.backup_in_progress():
            raise Refused("another backup is in progress; try again when it has ended, or see `crawlmgr jobs`")

    def _say(self, text: str) -> None:
        self.stderr.write(text, style_func=str)
