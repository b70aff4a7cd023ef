"""Every backup holds one lease, which keeps a second backup and the collection of files away."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import connection

from crawlmgr.db import database
from crawlmgr.errors import Refused
from stages.execution import leases
from stages.models import Lease

CHORE = "backup"
NAME = f"chore:{CHORE}"  # the one that `stages.execution.chores` takes for the scheduled backup


def in_progress() -> bool:
    """Ask after the rows that name some files are deleted for good, and before deleting those files.

    A backup that starts after the answer does not see the rows, and so does not need the files.
    """
    return Lease.objects.filter(name=NAME, expires_at__gt=database.now()).exists()


@contextmanager
def taken() -> Iterator[Callable[[], None]]:
    """Gives the check to call every few seconds."""
    holder = leases.Holder()
    if connection.vendor == "sqlite":
        leases.expire_those_of_dead_processes()
    with database.writing():
        if holder.claim(NAME) is leases.Claim.REFUSED:
            raise Refused("another backup is in progress; try again when it has ended")
    try:
        yield holder.carry_on
    except leases.LeaseLost:
        raise Refused(
            "the backup stalled and lost its lease, so files may be gone that it needs; run it again"
        ) from None
    finally:
        holder.close()
        with suppress(*database.OUTAGES), database.writing():
            holder.release(NAME)
