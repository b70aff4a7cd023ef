"""Writing the audit log."""

import getpass
from collections.abc import Iterable
from contextlib import suppress

from crawlmgr.accounts.models import Event, User


def log(user: User | str, action: str, detail: str = "", sites: Iterable[str] = ("",)) -> None:
    """One event for each site's slug, so that a site's own history is whole after a bulk action."""
    Event.objects.bulk_create(Event(user=str(user), action=action, site=slug, detail=detail) for slug in sites)


def command_user() -> str:
    """The name under which a command acts, as nobody logs in to run one."""
    with suppress(OSError, KeyError):
        return f"{getpass.getuser()} (command)"
    return "command"
