"""The one place that deletes files from storage. It knows that a backup may still need them."""

from collections.abc import Iterable

from django.conf import settings

from crawlmgr.db import database
from stages import files
from stages.execution.jobs import lifecycle
from stages.execution.jobs.contract import JobSlice
from stages.execution.slices import Park
from stages.models import Lease

BACKUP = "backup"  # the kind of job
BACKUP_LEASE = f"chore:{BACKUP}"  # for a program that copies the files itself


def backup_in_progress() -> bool:
    if any(map(lifecycle.is_alive, lifecycle.unfinished().filter(kind=BACKUP))):
        return True
    return Lease.objects.filter(name=BACKUP_LEASE, expires_at__gt=database.now()).exists()


def delete(slice: JobSlice, names: Iterable[str]) -> None:
    """Files whose rows are gone for good, before this is called. Raises `Park` during a backup.

    A backup that begins after the question does not see the rows, and so does not need the files.
    """
    for number, name in enumerate(names):
        if not number:
            wait_for_backup()
        slice.check()
        files.store().delete(name)
        slice.items += 1
        slice.advance()


def wait_for_backup() -> None:
    if backup_in_progress():
        raise Park(settings.RETRY_SECONDS * 5, "a backup is under way, which may need the files")


def delete_unnamed(names: Iterable[str]) -> None:
    """Files that no row has ever named, so that no backup can miss them."""
    for name in names:
        files.store().delete(name)
