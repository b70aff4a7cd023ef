"""How old the newest backup is."""

from datetime import datetime

from django.db.models import Max

from crawlmgr.storage import Place
from crawlmgr.system.backups import manifests
from stages.models import BackupPlace


def newest_known() -> datetime | None:
    """In any place, as of the last look there. It asks only the database."""
    newest: datetime | None = BackupPlace.objects.aggregate(at=Max("newest_at"))["at"]
    return newest


def newest_in(place: Place) -> datetime | None:
    return max(map(manifests.taken_at, manifests.names(place)), default=None)
