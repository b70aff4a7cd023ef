"""Made-up rows and files in the shape of a large installation. Nothing is fetched."""

import io
import uuid
from dataclasses import replace
from datetime import timedelta
from typing import Any

import pyarrow as pa
from django.db import connection, models
from django.db.models import Max
from django.utils import timezone

from crawlmgr.accounts import audit
from crawlmgr.db import database
from crawlmgr.engine.extraction import Signed, empty_record
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply
from sites.models import Site
from stages import files
from stages.execution import fates, lifecycle
from stages.files import manifests, tables
from stages.models import Batch, Entry, Fate, File, Run, SiteState, Snapshot, StageRun, Tally

RECORDS_A_FILE = 200
USUAL_COUNTS = {
    "discover": {Reason.LINKED: 5000, Reason.OTHER_HOST: 700},
    "fetch": {Reason.FETCHED: 4960, Reason.NOT_FOUND: 40},
    "extract": {Reason.EXTRACTED: 4960},
    "dedupe": {Reason.KEPT: 4960},
}


def grow(sites: int, urls: int, records: int) -> dict[str, Any]:
    """Adds sites with a run each, one of them large and in the middle of `fetch`. Returns what paths need to name."""
    with database.writing():
        large, *usual = _add_runs(sites)
        _add_counts(usual)
        url = _add_urls(large, urls)
        _add_batches(large, 5 * sites)
        audit.log("benchmark", "added", sites=(run.site.slug for run in usual))
    manifests_of, empty = {large.pk: _save_manifest(large, records)}, _save_manifest(large, 0)
    published = Snapshot.objects.bulk_create(
        Snapshot(
            site=run.site,
            run=run,
            format=tables.FORMAT,
            manifest=manifests_of.get(run.pk, empty),
            records=records,
            duplicates=0,
        )
        for run in [large, *usual]
    )
    states = [SiteState(site=snapshot.site, latest_run=snapshot.run, published=snapshot) for snapshot in published]
    SiteState.objects.bulk_create(states, update_conflicts=True, unique_fields=["site"], update_fields=["published"])
    last = Fate.objects.filter(run=large, reason=Reason.FETCHED).aggregate(id=Max("id"))["id"]
    return {
        "slug": large.site.slug,
        "run": large.pk,
        "url": url,
        "deep": f"{Reason.FETCHED}.{last - 1000 if last > 1000 else 0}",
        "record": f"{(records - 1) % RECORDS_A_FILE:032x}",
        "last_page": max(1, sites // 50),
    }


def _add_runs(count: int) -> list[Run]:
    """One in a hundred is unfinished, and one in twenty-five has failed."""
    first, now, made = Site.objects.count(), timezone.now(), []
    for n in range(count):
        name, tags = f"site-{first + n}", ["news" if n % 2 else "docs", f"team-{n % 40}"]
        site = Site(slug=name, name=name, start_urls=[f"https://{name}.example/"], tags=tags, frequency="daily")
        status = Run.Status.RUNNING if n % 100 == 0 else Run.Status.FAILED if n % 25 == 1 else Run.Status.SUCCEEDED
        made.append(Run(site=site, status=status, finished_at=None if status == Run.Status.RUNNING else now))
    Site.objects.bulk_create(run.site for run in made)
    for run in made:
        run.site_id = run.site.pk
    lifecycle.create(made, now)
    Run.objects.filter(finished_at=None).update(stage="fetch")
    return made


def _add_counts(usual: list[Run]) -> None:
    for stage, counts in USUAL_COUNTS.items():
        stage_runs = StageRun.objects.filter(run__gte=usual[0].pk, stage=stage)
        stage_runs.update(inputs=sum(counts.values()), status=StageRun.Status.DONE)
        ids = stage_runs.values_list("id", flat=True)
        Tally.objects.bulk_create(Tally(stage_run_id=pk, reason=r, count=n) for pk in ids for r, n in counts.items())


def _add_urls(run: Run, count: int) -> str:
    """Half are fetched, a twentieth have failed, and the rest are still to do. Returns one of them."""
    url, stage_runs, entries = f"{run.site.start_urls[0]}page/", run.current_stage_runs(), Entry.objects.filter(run=run)
    key, kind, status = Entry.key_for(run.pk, url), Entry.Kind.PAGE, Entry.Status
    model = Entry.objects.create(run=run, key=key, url=url, kind=kind, status=status.WAITING, source=Reason.LINKED)
    new_key = "lower(hex(randomblob(16)))" if connection.vendor == "sqlite" else "gen_random_uuid()"
    _copy(model, count - 1, key=new_key, url="url || n")
    fetched, failed = model.pk + count // 2, model.pk + count * 11 // 20
    fates.record_all(stage_runs["discover"], entries, Reason.LINKED)
    fates.record_all(stage_runs["fetch"], entries.filter(id__lt=fetched), Reason.FETCHED)
    fates.record_all(stage_runs["fetch"], entries.filter(id__gte=fetched, id__lt=failed), Reason.NOT_FOUND)
    entries.filter(id__lt=failed).update(status=status.SETTLED)
    entries.filter(id__gte=failed, id__lt=failed + 10).update(status=status.IN_FLIGHT)
    entries.filter(id__gte=model.pk + count - 10).update(attempts=1, available_at=timezone.now())
    for stage in ("discover", "fetch"):
        fates.add_inputs(stage_runs[stage], count)
    return url


def _add_batches(run: Run, count: int) -> None:
    """Over the last week."""
    for hours in range(0, 168, 12):
        at = timezone.now() - timedelta(hours=hours)
        _copy(Batch.objects.create(run=run, pages=200, extracted=True, created_at=at), count // 14)


def _copy(row: models.Model, count: int, **expressions: str) -> None:
    """In SQL, since a million model instances would take minutes. An expression may use the copy's number, `n`."""
    columns = [str(field.column) for field in row._meta.concrete_fields if not field.primary_key]
    names = [connection.ops.quote_name(column) for column in columns]
    values = [expressions.get(column, name) for column, name in zip(columns, names, strict=True)]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {row._meta.db_table} ({', '.join(names)}) "
            "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %s) "
            f"SELECT {', '.join(values)} FROM numbers, {row._meta.db_table} WHERE id = %s",
            [count, row.pk],
        )


def _save_manifest(run: Run, count: int) -> File:
    """Its rows name two files of records by turns, which are read as often as thousands would be."""
    stage_run, record = run.current_stage_runs()["dedupe"], _record(run.site)
    signed = [Signed(replace(record, id=f"{n:032x}", url=f"{record.url}page/{n}"), b"") for n in range(RECORDS_A_FILE)]
    tables.write_records(signed, part := io.BytesIO())
    stored = File.objects.bulk_create(files.save(run, stage_run, File.Kind.RECORDS, part) for _ in range(2))
    rows = [
        {"records_file": stored[n // RECORDS_A_FILE % 2].pk, "records_row": n % RECORDS_A_FILE} for n in range(count)
    ]
    table = pa.Table.from_pylist(rows, manifests.STORED)
    manifest = tables.save(run, stage_run, File.Kind.MANIFEST, [table], manifests.STORED)
    manifest.save()
    return manifest


def _record(site: Site) -> Any:
    record = empty_record(Reply(site.start_urls[0], 200, []), site.slug, PageError(Reason.NO_TEXT))
    record.text = " ".join(uuid.uuid4().hex[:7] for _ in range(600))
    return record
