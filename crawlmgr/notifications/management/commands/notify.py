from typing import Any

from django.core.management.base import CommandParser

from crawlmgr.accounts.audit import command_user
from crawlmgr.console import commands
from crawlmgr.errors import Refused
from crawlmgr.notifications import operations
from crawlmgr.notifications.models import Recipient


class Command(commands.Command):
    help = "Choose who hears of failed and degraded runs and of trouble with storage."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["add", "remove", "test", "list"])
        parser.add_argument("address", nargs="?", metavar="ADDRESS", help="an e-mail address, or a webhook's URL")
        parser.add_argument("--every-run", action="store_true", help="also tell it of each run that went well")
        parser.add_argument("--tag", default="", help="only of sites with this tag")
        parser.add_argument("--allow-private", action="store_true", help="the webhook may be on a private address")

    def handle(self, *args: Any, action: str, address: str | None, **options: Any) -> None:
        if action == "list":
            return self._list()
        if address is None:
            raise Refused(f"`notify {action}` needs an e-mail address or a webhook's URL")
        if action == "add":
            verb = "Changed" if operations.known(address) else "Added"
            added = operations.add(address, command_user(), **{name: options[name] for name in operations.OPTIONS[1:]})
            return self.stdout.write(
                f"{verb} {added} ({_options(added)})" + (f". Its secret is {added.secret}" if added.is_webhook else "")
            )
        recipient = operations.get(address)
        if action == "remove":
            operations.remove(recipient, command_user())
            return self.stdout.write(f"Removed {recipient}")
        if error := operations.send_test(recipient).error:
            raise commands.Problem(f"could not notify {recipient}: {error}")
        return self.stdout.write(f"Sent a test to {recipient}")

    def _list(self) -> None:
        for recipient in Recipient.objects.all():
            last = recipient.deliveries.filter(attempts__gt=0).first()
            failure = f", last attempt failed: {last.error}" if last and last.error else ""
            self.stdout.write(f"{recipient.address}  ({_options(recipient)}{failure})")
        if not Recipient.objects.exists():
            self.stdout.write("Nobody is notified. `crawlmgr notify add ADDRESS` changes that.")


def _options(recipient: Recipient) -> str:
    return ("every run" if recipient.every_run else "trouble only") + (
        f", tag {recipient.tag}" if recipient.tag else ""
    )
