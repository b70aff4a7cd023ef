"""For programs that copy the files themselves: a lease that keeps backups and the deletion of files away."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import connection

from crawlmgr.db import database
from crawlmgr.errors import Refused
from stages.execution import disposal, leases

CHORE = disposal.BACKUP
NAME = disposal.BACKUP_LEASE

in_progress = disposal.backup_in_progress


@contextmanager
def taken() -> Iterator[Callable[[], None]]:
    """Gives the check to call every few seconds."""
    holder = leases.Holder()
    if connection.vendor == "sqlite":
        leases.expire_those_of_dead_processes()
    with database.writing():
        if in_progress() or holder.claim(NAME) is leases.Claim.REFUSED:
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
