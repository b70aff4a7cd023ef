"""Crawls one site each day of a year, on a clock that jumps. It runs in the installation's shell."""

import json
import random
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.models import Sum
from django.utils import timezone

from analytics.mongo.connection import connected
from benchmarks import websites
from sites import operations as site_operations
from stages import operations
from stages.execution.jobs import foreground
from stages.execution.loop import Loop
from stages.models import File, Run


class _Clock(datetime):
    offset = timedelta()

    @classmethod
    def now(cls, tz: tzinfo | None = UTC) -> datetime:  # type: ignore[override]
        return datetime.now(tz) + cls.offset


def simulate(url: str, folder: str, pages: int, days: int) -> None:
    timezone.datetime = _Clock  # type: ignore[attr-defined]
    site = site_operations.define(url, {"allow_private": True, "delay": 0, "analytics": True})
    pick, changed = random.Random(0), 0
    for day in range(days + 1):
        for number in pick.sample(range(pages // 10 + 1, pages), pages // 100) if day else ():
            websites.write_article(Path(folder), f"p{number}", [], edition=day)
            changed += Path(folder, f"p{number}.html").stat().st_size
        [run] = operations.run_now([site], "benchmark")
        Loop([run.pk]).run()
        assert Run.objects.get(pk=run.pk).snapshots.get().records == pages
        _Clock.offset += timedelta(days=1)
        for routine in ("compaction", "retention"):
            foreground.do(routine)
        if day in (0, 7, days):
            print(json.dumps({"day": day, "changed": changed} | _sizes()))


def _sizes() -> dict[str, object]:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with connected() as db:
        mongo = sum(db.command("collStats", name)["size"] for name in db.list_collection_names())
    by_kind = dict(File.objects.values_list("kind").annotate(Sum("size")))
    return {"files": by_kind, "sql": Path(settings.DATABASES["default"]["NAME"]).stat().st_size, "mongodb": mongo}
