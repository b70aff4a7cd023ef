from collections import Counter
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.console.terminal import printable
from crawlmgr.errors import Refused
from crawlmgr.storage import Place, places
from crawlmgr.system.backups import takedowns
from crawlmgr.system.takedown import operations, plans, wording
from crawlmgr.system.takedown.plans import Copy, Plan
from crawlmgr.web.formatting import counted
from stages.corpus.tombstones import PURGE
from stages.execution.jobs import foreground, lifecycle
from stages.management import display
from stages.management.following import following
from stages.models import BackupPlace, Routine, Tombstone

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
        parser.add_argument(
            "--spare",
            action="append",
            default=[],
            metavar="URL",
            help="a URL that it redirects to, and that is to stay",
        )
        parser.add_argument("--note", default="", help="why, for the record")
        parser.add_argument("--backup", metavar="PLACE", help="also leave the tombstones beside the backups there")
        parser.add_argument("--list", action="store_true", help="only show what has been taken down")

    def handle(self, *args: Any, target: str | None, **options: Any) -> None:
        place = places.at(options["backup"]) if options["backup"] else None
        if options["list"]:
            return self._show_all()
        if target is None and place:
            return self._tell(place, options["backup"])
        if target is None:
            raise Refused("name a URL or a domain")
        plan = plans.make(target, spare=options["spare"], spare_copies=options["spare_copies"])
        choice = operations.choose(plan, spare_copies=options["spare_copies"], also=options["also"])
        if options["dry_run"]:
            self._say(f"This would take down {wording.subject(plan)}")
            self._show(plan, choice, "would go")
            self._say(
                f"{counted(choice.records(plan), 'published record').capitalize()} would go. Nothing was changed."
            )
            return None
        tombstone = operations.carry_out(plan, choice, command_user(), options["note"])
        is_new = plan.matches_nothing and not plan.earlier
        self._say(f"{'Nothing matches' if is_new else 'Took down'} {wording.subject(plan)}")
        self._show(plan, choice, "went")
        with following(display.console(self.stderr), PURGE) as watch:
            foreground.do(PURGE, watch, PATIENCE_RETRIES * settings.RETRY_SECONDS)
        if place:
            self._tell(place, options["backup"])
        tombstone.refresh_from_db()
        return self._report(tombstone, is_new)

    def _show_all(self) -> None:
        for one in Tombstone.objects.select_related("copy_of"):
            state = (
                "matched nothing"
                if wording.matched_nothing(one)
                else "purged"
                if one.purged_at
                else "still to be purged"
            )
            why = f"{one.get_relation_display() or 'an exact duplicate of'} {one.copy_of}" if one.copy_of else one.note
            self._say(f"{one.created_at:%Y-%m-%d}  {one}  {state}  {why}".rstrip())

    def _tell(self, place: Place, url: str) -> None:
        takedowns.tell(place)
        takedowns.note_told(places.without_keys(url))
        self._say(f"A restore from {place.label} now honours every takedown.")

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

    def _report(self, tombstone: Tombstone, matched_nothing: bool) -> None:
        remains = operations.remains(tombstone)
        self._list("These exports still hold it", remains.exports)
        self._list(
            "These backups still hold it" if not matched_nothing else "These backups were not searched", remains.backups
        )
        self._list("The bucket may still hold it", remains.versions)
        if BackupPlace.objects.filter(is_told=False).exists():
            self._say("Some backups could not be told. That is tried each hour; `takedown --backup PLACE` does it now.")
        if tombstone.purged_at is None:
            job = lifecycle.unfinished().filter(kind=PURGE).first()
            cause = foreground.waiting_for(job) if job else Routine.objects.get(name=PURGE).error
            raise commands.Problem(
                f"no reader sees it now, but its files are not yet purged: {cause or 'a purge is under way'}. "
                "It is tried again."
            )
        if matched_nothing:
            return self._say("Nothing was removed. No crawl will ask for it.")
        went = f"{wording.outcome(tombstone)} ".lstrip()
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
    lines = Counter(f"{copy.url}  ({copy.relation}, {copy.site})" for copy in copies)
    return [line if count == 1 else f"{line}, {count:,} of its records" for line, count in lines.items()]
