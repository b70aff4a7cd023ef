"""Starting a backup, for the command, the admin, the API and programs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.conf import settings

from crawlmgr.accounts import audit
from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.storage import Place, places
from crawlmgr.system.backups import job, manifests, pool, pruning
from crawlmgr.system.backups.manifests import Manifest
from stages.execution import disposal
from stages.execution.jobs import foreground, lifecycle
from stages.models import Job

PATIENCE_RETRIES = 30  # how long a command outwaits an outage, in `RETRY_SECONDS`


@dataclass(frozen=True)
class Taken:
    manifest: Manifest
    copied: int  # files that were not there yet
    deleted: list[str] = field(default_factory=list)  # older backups


def start(by: str, keep: int | None = None, *, afresh: bool = False) -> Job:
    """A backup to the configured place, which any worker may share."""
    if not settings.BACKUP_URL:
        raise Refused("no place for backups is set; set CRAWLMGR_BACKUP_URL")
    lifecycle.end_orphans()
    url = places.without_keys(settings.BACKUP_URL)
    with database.writing():
        lifecycle.lock_routine(disposal.BACKUP)
        if disposal.backup_in_progress():
            raise Refused("another backup is in progress; try again when it has ended")
        audit.log(by, "started a backup", url)
        return lifecycle.start(job.Backup(), requested_by=by, arguments={"url": url, "keep": keep, "afresh": afresh})


def take(
    place: Place,
    check: Callable[[], None],
    *,
    afresh: bool = False,
    keep: int | None = None,
    url: str = "",
    by: str = "",
) -> Taken:
    """A backup to any place, by this process alone. With the place's URL, takedowns will reach it."""
    arguments = {"url": url and places.without_keys(url), "keep": keep, "afresh": afresh}
    with foreground.tied(job.Backup(), arguments=arguments, requested_by=by) as (started, keep_alive):

        def watch() -> None:
            keep_alive()
            check()

        job.own_places[started.pk] = place
        try:
            ended = foreground.finish(started, watch, PATIENCE_RETRIES * settings.RETRY_SECONDS)
        finally:
            del job.own_places[started.pk]
        return outcome(ended, place)


def outcome(ended: Job | None, place: Place) -> Taken:
    assert ended
    if ended.status != Job.Status.SUCCEEDED:
        raise Refused(ended.detail if ended.is_finished else foreground.waiting_for(ended))
    return Taken(manifests.read(place, ended.arguments["name"]), ended.arguments["copied"], ended.arguments["deleted"])


def prune(place: Place, keep: int, check: Callable[[], None]) -> list[str]:
    """Keep the newest backups, and delete the other whole ones, whose names are returned, and all that were cut off."""
    deleted = []
    for name in pruning.delete_backups(place, keep):
        check()
        deleted += [name] if name else []
    pool.sweep(place, pruning.kept(place), check)
    return deleted
