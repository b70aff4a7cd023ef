"""robots.txt, tdmrep.json and what a platform recalls, between slices. Each run reads them anew, and once a day."""

from collections.abc import Callable
from datetime import timedelta

from crawlmgr.db import database
from stages.execution.slices import Slice
from stages.models import SiteFile

MAX_AGE = timedelta(hours=24)


def remembered(slice: Slice, url: str, download: Callable[[], bytes]) -> bytes:
    fresh_since = max(slice.run.created_at, database.now() - MAX_AGE)
    fresh = f"SELECT body FROM {SiteFile._meta.db_table} WHERE url = %s AND fetched_at >= %s"
    if stored := database.query(fresh, url, fresh_since):
        return bytes(stored[0][0])
    body = download()
    with slice.transaction():
        SiteFile.objects.bulk_create(
            [SiteFile(url=url, body=body, fetched_at=database.now())],
            update_conflicts=True,
            unique_fields=["url"],
            update_fields=["body", "fetched_at"],
        )
    return body
