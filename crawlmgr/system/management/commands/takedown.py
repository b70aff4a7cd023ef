from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.errors import Refused
from crawlmgr.storage import places
from crawlmgr.system.backups import takedowns
from crawlmgr.system.takedown import operations, plans, wording
from crawlmgr.system.takedown.plans import Copy, Plan
from crawlmgr.web.formatting import counted
from stages.corpus.tombstones import PURGE
from stages.execution.jobs import foreground, lifecycle
from stages.management import display
from stages.management.following import following
from stages.models import Routine, Tombstone

PATIENCE_RETRIES = 15  # how long it outwaits an outage, in `RETRY_SECONDS`
LINES_LISTED = 50


class Command(commands.Command):
    help = "Remove a page or a domain, and its copies, from every store. This cannot be undone."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("target", nargs="?", metavar="URL|DOMAIN", help="a bare host name covers all below it")
        parser.add_argument("--dry-run", action="store_true", help="only show what would be removed")
        parser.add_argument("--spare-copies", action="store_true", help="leave its exact duplicates on other sites")
        parser.add_argument(
            "--also", action="append", default=[], metavar="URL", help="a listed copy on another site that is to go too"
        )
        parser.add_argument("--note", default="", help="why, for the record")
        parser.add_argument("--backup", metavar="PLACE", help="also leave the tombstones beside the backups there")
        parser.add_argument("--list", action="store_true", help="only show what has been taken down")

    def handle(self, *args: Any, target: str | None, **options: Any) -> None:
        if options["list"]:
            for one in Tombstone.objects.all():
                state = "purged" if one.purged_at else "still to be purged"
                self._say(f"{one.created_at:%Y-%m-%d}  {one}  {state}  {one.note}".rstrip())
            return
        if target is None:
            raise Refused("name a URL or a domain")
        place = places.at(options["backup"]) if options["backup"] else None
        plan = plans.make(target)
        choice = operations.choose(plan, spare_copies=options["spare_copies"], also=options["also"])
        if options["dry_run"]:
            self._say(f"This would take down {wording.subject(plan)}")
            self._show(plan, choice, "would go")
            self._say(
                f"{counted(choice.records(plan), 'published record').capitalize()} would go. Nothing was changed."
            )
            return
        tombstone = operations.carry_out(plan, choice, command_user(), options["note"])
        self._say(f"Took down {wording.subject(plan)}")
        self._show(plan, choice, "went")
        with following(display.console(self.stderr), PURGE) as watch:
            foreground.do(PURGE, watch, PATIENCE_RETRIES * settings.RETRY_SECONDS)
        if place:
            takedowns.tell(place)
        tombstone.refresh_from_db()
        self._report(tombstone, choice.records(plan) if plan.is_whole else None, plan.matches_nothing)

    def _show(self, plan: Plan, choice: operations.Choice, verb: str) -> None:
        by_site = [f"{site}: {counted(count, 'record')}" for site, count in wording.records_by_site(plan).items()]
        self._list("Published records, by site", by_site)
        self._list(f"Copies on the same sites, which {verb} with it", _lines(plan.copies))
        self._list(
            f"Copies on other sites that {verb} too (--spare-copies leaves the exact ones)", _lines(choice.taken)
        )
        self._list("Copies on other sites that stay (--also URL takes one)", _lines(choice.spared))
        for note in wording.notes(plan):
            self._say(note)

    def _report(self, tombstone: Tombstone, records: int | None, matched_nothing: bool) -> None:
        remains = operations.remains(tombstone)
        self._list("These exports still hold it", remains.exports)
        self._list(
            "These backups still hold it" if not matched_nothing else "These backups were not searched", remains.backups
        )
        self._list("The bucket may still hold it", remains.versions)
        if tombstone.purged_at is None:
            job = lifecycle.unfinished().filter(kind=PURGE).first()
            cause = foreground.waiting_for(job) if job else Routine.objects.get(name=PURGE).error
            raise commands.Problem(
                f"no reader sees it now, but its files are not yet purged: {cause or 'a purge is under way'}. "
                "It is tried again."
            )
        if matched_nothing:
            return self._say("Nothing was removed. No crawl will ask for it.")
        went = "" if records is None else f"{counted(records, 'published record').capitalize()} went. "
        gone = "Its current files are gone" if remains.versions else "Its stored copies are gone"
        return self._say(f"{went}{gone}. Files that were exported to a path or downloaded are not tracked.")

    def _list(self, heading: str, lines: list[str]) -> None:
        if lines:
            more = [f"and {len(lines) - LINES_LISTED:,} more"] if len(lines) > LINES_LISTED else []
            self._say(f"{heading}:")
            for line in [*lines[:LINES_LISTED], *more]:
                self._say(f"  {line}")

    def _say(self, line: str) -> None:
        self.stdout.write(printable(line))


def _lines(copies: list[Copy]) -> list[str]:
    return [f"{copy.url}  ({copy.relation}, {copy.site})" for copy in copies]
