"""Which snapshots analytics may see: for each run, the last that was published."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.conf import settings

from crawlmgr.db import database
from sites.models import Site
from stages.models import Snapshot


def published(sites: Iterable[Site], *, all_runs: bool) -> list[Snapshot]:
    by_id = {site.pk: site for site in sites}
    by_run: dict[int, Snapshot] = {}
    for ids in database.chunks(by_id):
        found = Snapshot.objects.filter(site__in=ids, published_at__isnull=False)
        found = found if all_runs else found.filter(published_for__isnull=False)
        for snapshot in found.select_related("manifest", "run").defer("figures", "concerns").order_by("id"):
            snapshot.site = by_id[snapshot.site_id]
            by_run[snapshot.run_id] = snapshot
    return list(by_run.values())


def expiry(snapshot: Snapshot) -> datetime:
    """When it leaves MongoDB."""
    return (snapshot.published_at or snapshot.created_at) + timedelta(days=settings.ANALYTICS_DAYS)
