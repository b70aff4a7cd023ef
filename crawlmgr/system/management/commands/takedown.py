from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.errors import Refused
from crawlmgr.storage import places
from crawlmgr.system.backups import takedowns
from crawlmgr.system.takedown import operations
from stages.corpus.tombstones import PURGE
from stages.execution import chores
from stages.models import ChoreState, Tombstone


class Command(commands.Command):
    help = "Remove a page or a domain, and its exact duplicates, from every store. This cannot be undone."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("target", nargs="?", metavar="URL|DOMAIN", help="a bare host name covers all below it")
        parser.add_argument("--note", default="", help="why, for the record")
        parser.add_argument("--backup", metavar="PLACE", help="also leave the tombstones beside the backups there")
        parser.add_argument("--list", action="store_true", help="only show what has been taken down")

    def handle(self, *args: Any, target: str | None, **options: Any) -> None:
        if options["list"]:
            for one in Tombstone.objects.all():
                state = "purged" if one.purged_at else "still to be purged"
                self.stdout.write(f"{one.created_at:%Y-%m-%d}  {one}  {state}  {one.note}".rstrip())
            return
        if target is None:
            raise Refused("name a URL or a domain")
        place = places.at(options["backup"]) if options["backup"] else None
        tombstone = operations.take_down(target, command_user(), options["note"])
        self.stdout.write(f"Took down the {'domain' if tombstone.is_domain else 'page'} {tombstone}")
        chores.do(PURGE)
        if place:
            takedowns.tell(place)
        tombstone.refresh_from_db()
        remains = operations.remains(tombstone)
        self._list("Also took down its exact duplicates", [str(copy) for copy in tombstone.copies.all()])
        self._list("These exports still hold it", remains.exports)
        self._list("These backups still hold it", remains.backups)
        if tombstone.purged_at is None:
            cause = ChoreState.objects.get(name=PURGE).error or "a backup or another takedown is under way"
            raise commands.Problem(
                f"no reader sees it now, but its files are not yet purged: {cause}. It is tried again."
            )
        self.stdout.write(
            "Its stored copies are gone. Files that were exported to a path or downloaded are not tracked."
        )

    def _list(self, heading: str, lines: list[str]) -> None:
        if lines:
            self.stdout.write("\n  ".join([f"{heading}:", *lines]))
