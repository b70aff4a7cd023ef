"""Starting a build."""

import io
import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Q

from analytics.datasets import evaluation
from analytics.datasets.build import attempts, destination, job
from analytics.datasets.build.destination import MANIFEST, Location
from analytics.datasets.build.job import BuildDataset
from analytics.datasets.recipe import Recipe
from analytics.models import Dataset, SavedRecipe
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.errors import Refused
from crawlmgr.storage import places
from sites import secrets
from stages import operations
from stages.execution.jobs import foreground, lifecycle
from stages.models import Export, Snapshot

OWN_STORAGE = "crawlmgr's storage"


@dataclass(frozen=True)
class Shards:
    format: str
    size: int  # in bytes, before compression
    url: str = ""  # of their place. Without one, they stay in crawlmgr's storage
    overwrite: bool = False
    is_here: bool = False  # this process checks the place, and so a folder is the one on its machine


def start(
    chosen: Sequence[Snapshot],
    recipe: Recipe,
    by: str,
    shards: Shards | None = None,
    saved: SavedRecipe | None = None,
    export: Export | None = None,
    log: Callable[[Dataset], None] = lambda dataset: None,
) -> Dataset:
    """Without shards, it only settles the records' fates. The same build, if under way, is given instead.

    `log` is called in the transaction that starts the build.
    """
    from analytics.datasets.build import parts

    url = shards.url if shards else ""
    label = places.for_dataset(url).label if url else f"{saved or 'an unsaved recipe'} in {OWN_STORAGE}"
    evaluation.named(recipe.evaluation_sets)
    recipe, earlier = _with_earlier(recipe, url, label)
    settings = recipe.settings() | ({"format": shards.format, "shard_bytes": shards.size} if shards else {})
    if same := _make_way(chosen, settings, label if url else "", saved):
        return same
    if shards and url and shards.is_here:
        destination.check(places.for_dataset(url), overwrite=shards.overwrite)
    dataset = Dataset(recipe=saved, destination=label, settings=settings, is_listed=shards is not None, created_by=by)
    dataset.status, dataset.place, dataset.marker = Dataset.Status.BUILDING, secrets.seal(url), url and uuid.uuid4().hex
    arguments = {
        "settings": settings,
        "earlier": earlier,
        "owner": f"recipe {saved.pk}" if saved else urls.digest(label),
        "compares": recipe.likeness is not None,
        "bands": len(parts.bands_of(recipe)),
        "has_place": bool(url),
        "unprepared": bool(shards and url and not shards.is_here),
        "overwrite": bool(shards and shards.overwrite),
    }
    if shards and url and shards.is_here:
        destination.mark(Location(dataset.place), dataset.marker)
    with database.writing():
        lifecycle.lock_routine(job.UPKEEP)  # so that two builds of one place cannot both find it free
        if rival := _rival(label if url else "", saved):
            raise Refused(f"{rival} is being built already")
        dataset.save()
        if export:
            Export.objects.filter(pk=export.pk).update(dataset_id=dataset.pk)
        title = f"Export of {export}" if export else f"Dataset {saved or label}" if shards else "Choosing records"
        fields = {"key": str(dataset.pk), "title": title[:300], "requested_by": by}
        lifecycle.start(BuildDataset(), arguments=arguments | attempts.begin(dataset, chosen), **fields)
        log(dataset)
    return dataset


def manifest_at(location: Location) -> dict[str, Any]:
    location.download(MANIFEST, content := io.BytesIO())
    return dict(json.loads(content.getvalue()))


def _rival(label: str, saved: SavedRecipe | None) -> Dataset | None:
    building = Dataset.objects.filter(status=Dataset.Status.BUILDING).defer("manifest", "pieces")
    return building.filter(Q(destination=label) | Q(recipe=saved.pk if saved else 0)).first()


def _make_way(
    chosen: Sequence[Snapshot], settings: dict[str, Any], label: str, saved: SavedRecipe | None
) -> Dataset | None:
    """A build that a killed command has left is gone on with if it is the same, and else cancelled."""
    foreground.tidy()
    if not (rival := _rival(label, saved)):
        return None
    if not (under_way := job.job_of(rival)) or under_way.is_finished:  # as after a restore
        job.give_up(rival.pk, Dataset.Status.FAILED, "its job was lost")
        return None
    is_same = (rival.settings, rival.recipe_id) == (settings, saved and saved.pk) and (
        rival.destination == label or not label
    )
    if is_same and under_way.arguments["sources"] == [list(one) for one in attempts.sources(chosen)]:
        return rival
    if foreground.is_at_work(under_way.pk) or not BuildDataset().can_be_cancelled(under_way):
        raise Refused(
            f"{rival} is being built; `crawlmgr jobs {under_way.pk}` with --wait or --cancel sees that to its end"
        )
    operations.cancel_job(under_way)
    return None


def _with_earlier(recipe: Recipe, url: str, label: str) -> tuple[Recipe, dict[str, Any] | None]:
    """Finds the dataset whose rows are to be left out: by its number, its recipe's name or its place."""
    if not (name := recipe.not_in):
        return recipe, None
    ready = Dataset.listed().filter(finished_at__isnull=False, records__gt=0)
    is_number = name.isdecimal() and len(name) < 18
    found = ready.filter(pk=name).first() if is_number else ready.filter(recipe__name=name).first()
    location = destination.of(found) if found else Location(secrets.seal(places.with_keys(name, url)))
    shown = name if found else location.place.label
    if location.sealed_url and location.place.label == label:
        raise Refused(f"{shown} is the dataset that this one would replace, so it cannot be the earlier one too")
    try:
        shards = {shard["path"]: shard["sha256"] for shard in manifest_at(location)["shards"]}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise Refused(
            f"{shown} is not a whole dataset: give a dataset's number, a recipe that was built, or a place"
        ) from None
    return replace(recipe, not_in=shown), {"location": location, "shards": shards}
