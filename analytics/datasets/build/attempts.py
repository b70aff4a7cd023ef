"""An attempt at a build: the snapshots that it reads. A takedown voids it, and the next takes over what was judged."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Any

from analytics.datasets.build.pieces import Source, sources_of
from analytics.models import Dataset
from crawlmgr.db import database
from sites.models import Site
from stages.corpus import export_jobs, exports
from stages.execution.jobs.contract import JobFailed
from stages.models import Export, Job, SiteState, Snapshot

MAX_ATTEMPTS = 20


def takedowns_on(site_ids: Iterable[int | str]) -> dict[str, int]:
    """By the id of each site that is still there, as JSON has it."""
    chunks = (
        SiteState.objects.filter(site__in=ids).values_list("site", "takedowns")
        for ids in database.chunks(map(int, site_ids))
    )
    return {str(pk): count for chunk in chunks for pk, count in chunk}


def sources(chosen: Sequence[Snapshot]) -> list[Source]:
    counts = takedowns_on(snapshot.site_id for snapshot in chosen)
    return [
        Source(
            *(one.site_id, one.site.slug, one.pk, one.manifest.name, one.records),
            *(counts.get(str(one.site_id), 0), one.site.priority, list(one.site.prefer)),
        )
        for one in chosen
    ]


def begin(dataset: Dataset, chosen: Sequence[Snapshot]) -> dict[str, Any]:
    """Gives the job's arguments that belong to the attempt. Call this in a transaction."""
    planned = sources(chosen)
    dataset.folder, dataset.takedowns = uuid.uuid4().hex, {str(one.id): one.takedowns for one in planned}
    dataset.sites, dataset.snapshots = [one.slug for one in planned], [one.snapshot for one in planned]
    dataset.save(update_fields=["folder", "takedowns", "sites", "snapshots"])
    dataset.pages.all().delete()
    arguments = {"attempt": dataset.folder, "sources": planned, "records": sum(one.records for one in planned)}
    export = Export.objects.filter(dataset_id=dataset.pk).first()
    return arguments | ({"folder": export_jobs.new_folder(export), "format": export.format} if export else {})


def again(job: Job, dataset: Dataset) -> dict[str, Any]:
    """With what its sites have published by now."""
    attempts = job.arguments.get("attempts", 1) + 1
    chosen = exports.published(Site(pk=source.id) for source in sources_of(job).values())
    if not chosen:
        raise JobFailed("its sites have been deleted")
    if attempts > MAX_ATTEMPTS:
        raise JobFailed(f"it had to begin again {MAX_ATTEMPTS} times, as its records kept being taken down or moved")
    return begin(dataset, chosen) | {"attempts": attempts}


def is_void(job: Job, dataset: Dataset) -> bool:
    return dataset.folder != str(job.arguments["attempt"]) or takedowns_on(dataset.takedowns) != dataset.takedowns


def has_lost_a_snapshot(job: Job) -> bool:
    """To retention, or to a purge, which gives it another manifest."""
    names = database.chunks(source.manifest for source in sources_of(job).values())
    return any(Snapshot.objects.filter(manifest__name__in=chunk).count() < len(set(chunk)) for chunk in names)
