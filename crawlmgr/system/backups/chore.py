"""Backups on a schedule."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.storage import places
from crawlmgr.system.backups import manifests, taking
from sites.models import Site
from stages.execution.chores import Chore
from stages.upkeep import backup_lease

log = logging.getLogger(__name__)

LOOK_AGAIN = timedelta(hours=1)  # so that a change of the settings takes effect


class Backup(Chore):
    name = backup_lease.CHORE

    def run(self, check: Callable[[], None]) -> datetime | None:
        """The destination says when one is due, so a backup by command counts, and a new destination is filled."""
        place, interval = places.at(settings.BACKUP_URL), timedelta(hours=settings.BACKUP_HOURS)
        now, names = database.now(), manifests.names(place)
        due_at = manifests.taken_at(names[-1]) + interval if names else now
        if due_at <= now:
            due_at = now + interval
            # A new system that is yet to be restored must not bury the backups under ones of nothing.
            if Site.objects.exists():
                manifest = taking.take(place, check).manifest
                log.info("Took the backup %s", manifest.name)
                if manifest.files.missing:
                    log.warning(
                        "The backup %s lacks %s files that storage has lost", manifest.name, manifest.files.missing
                    )
                taking.prune(place, settings.BACKUP_KEEP, check)
        return min(due_at, now + LOOK_AGAIN)
