"""What people do to recipes and datasets, from the admin, the API and the commands alike."""

import json
from collections.abc import Callable
from contextlib import suppress

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils.text import slugify

from analytics.datasets import evaluation, options
from analytics.datasets.build import attempts, destination, job, starting
from analytics.datasets.options import Options
from analytics.models import CachedWork, Dataset, SavedRecipe
from analytics.queries import scope
from crawlmgr.accounts import audit
from crawlmgr.accounts.models import Role, User
from crawlmgr.config import s3_urls
from crawlmgr.db import database
from crawlmgr.engine.training.hub import HUB_NAME
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.storage import places
from sites import operations as site_operations
from sites import secrets
from sites.models import Site
from stages import actions
from stages import operations as job_operations
from stages.corpus import export_jobs, exports
from stages.execution.jobs import foreground, lifecycle
from stages.models import Export, Snapshot

UNFILTERABLE = "a WARC file holds pages as they were fetched, so filters, masking and chunks do not apply"
WITHDRAWN = "A takedown has touched its sites since it was built, so it is no longer given out. Build it again."


def permit(user: User, given: Options, before: Options | None = None) -> None:
    """Only an admin may point crawlmgr at a folder or a bucket, or change what goes there."""
    before = before or {}
    tokenizer, earlier = (
        given.get(name, "") if given.get(name) != before.get(name) else "" for name in ("tokenizer", "not_in")
    )
    if tokenizer and not user.has_role(Role.OPERATOR):
        raise PermissionDenied("Naming a tokenizer needs the operator role, as it may be downloaded.")
    if user.has_role(Role.ADMIN):
        return
    if tokenizer and not HUB_NAME.fullmatch(tokenizer):
        raise PermissionDenied("Only an admin may name a tokenizer by its path.")
    if given.get("to") or before.get("to"):
        raise PermissionDenied("Only an admin may make or change a recipe that has a place of its own.")
    if earlier and not _is_known(earlier):
        raise PermissionDenied("Only an admin may name an earlier dataset by its place. Give its number or recipe.")


def permit_deleting(user: User, dataset: Dataset) -> None:
    if not (dataset.is_stored_here or user.has_role(Role.ADMIN)):
        raise PermissionDenied(
            "Only an admin may forget a dataset in a place of its own, since takedowns then miss it."
        )


def check(given: Options) -> None:
    """All that can be known to be wrong without a build."""
    evaluation.named(options.recipe_of(given, for_dataset=True).evaluation_sets)
    options.shards_of(given)
    options.next_build("", given, database.now())
    for reference in given.get("sites", ()):
        site_operations.get(reference)
    if given.get("to"):
        places.for_dataset(given["to"])


def save(name: str, given: Options, by: str, before: SavedRecipe | None = None) -> SavedRecipe:
    """A new recipe, or all the options of one."""
    if (
        not (name := name.strip())
        or len(name) > 100
        or slugify(name) != name.lower()
        or name.isdecimal()
        or name == "sample"
    ):
        raise Refused("a recipe's name is up to 100 letters, digits and dashes, such as manuals-2026, and not 'sample'")
    check(given)
    saved, stored = before or SavedRecipe(created_by=by), dict(given)
    if sites := given.get("sites"):
        stored["sites"] = [site_operations.get(reference).slug for reference in sites]
    if (earlier := given.get("not_in")) and not _is_known(earlier):
        stored["not_in"] = places.without_keys(earlier)
    if stored.get("not_in") == name:
        raise Refused("a recipe cannot leave out its own dataset, which each build replaces")
    if url := given.get("to", ""):
        stored["to"] = places.without_keys(url)
    if url != saved.options.get("to", ""):  # else the stored keys still hold
        saved.place = secrets.seal(url and absolute(url))
    if any(stored.get(key) != saved.options.get(key) for key in ("schedule", "time_zone")):
        saved.next_build_at = options.next_build(name, stored, database.now())
    saved.name, saved.options = name, stored
    try:
        with database.writing():
            saved.save()
            audit.log(by, "changed a recipe" if before else "added a recipe", f"{name}: {json.dumps(stored)}"[:2000])
            lifecycle.request(job.UPKEEP)
    except IntegrityError:
        raise Refused(f"there is a recipe {name} already") from None
    return saved


def recipe_named(name: str) -> SavedRecipe:
    if found := SavedRecipe.objects.filter(name=name if name.isprintable() else "").first():
        return found
    raise Refused(f"there is no recipe {name!r}; `crawlmgr recipes` lists them")


def delete_recipe(saved: SavedRecipe, by: str) -> None:
    """With its datasets in crawlmgr's storage. Those in a place of their own stay, and stay listed."""
    with database.writing():
        for dataset in saved.datasets.all():
            if dataset.status == Dataset.Status.BUILDING:
                cancel(dataset, by)
        saved.datasets.filter(place="").delete()
        CachedWork.objects.filter(owner=f"recipe {saved.pk}").delete()
        audit.log(by, "deleted a recipe", saved.name)
        saved.delete()
        lifecycle.request(job.UPKEEP)


def snapshots_for(given: Options) -> list[Snapshot]:
    return exports.published(scope.chosen_sites(given.get("sites", ()), given.get("tag", ())))


def build(saved: SavedRecipe, by: str, *, is_here: bool = False) -> Dataset:
    """It replaces the dataset that is in its place."""
    try:
        url = secrets.reveal(saved.place)
    except secrets.Unreadable as error:
        raise Refused(f"the place of {saved} must be given again, as {error}") from None
    shards = starting.Shards(*options.shards_of(saved.options), url, overwrite=True, is_here=is_here)
    recipe = options.recipe_of(saved.options, for_dataset=True)

    def log(dataset: Dataset) -> None:
        audit.log(by or "the schedule", "built a recipe", saved.name)

    return starting.start(snapshots_for(saved.options), recipe, by, shards, saved, log=log)


def build_unsaved(given: Options, by: str, *, overwrite: bool = False, is_here: bool = False) -> Dataset:
    shards = starting.Shards(*options.shards_of(given), absolute(given.get("to", "")), overwrite, is_here)

    def log(dataset: Dataset) -> None:
        audit.log(by, "built a dataset", dataset.destination)

    return starting.start(snapshots_for(given), options.recipe_of(given, for_dataset=True), by, shards, log=log)


def export(user: User, sites: QuerySet[Site], export_format: str, given: Options) -> Export:
    """A single file for download. A small one is built at once, unless something fails."""
    if not given:
        return actions.export(user, sites, export_format)
    if f".{export_format}" == exports.WARC:
        raise Refused(UNFILTERABLE)
    recipe, by = options.recipe_of(given, for_dataset=False), str(user)
    started, is_small = export_jobs.create(sites, export_format, by)

    def log(dataset: Dataset) -> None:
        audit.log(by, "exported", f"{started}: {json.dumps(dataset.settings)}"[:2000])

    try:
        chosen = exports.published(Site(pk=pk) for pk in started.site_ids)
        dataset = starting.start(chosen, recipe, by, export=started, log=log)
    except BaseException:
        started.delete()
        raise
    if is_small and not recipe.vectors and (building := job.job_of(dataset)):
        foreground.finish(building, patience=0.5)
    return Export.objects.get(pk=started.pk)


def finish(dataset: Dataset, watch: Callable[[], None] = lambda: None) -> Dataset:
    """Works on its build here until that ends, and raises unless it succeeded."""
    if building := job.job_of(dataset):
        foreground.finish_on_all_cores(building, watch)
    if not (ended := Dataset.objects.filter(pk=dataset.pk).first()):
        raise Unavailable(f"{dataset} was deleted while it was being built")
    if ended.status in (Dataset.Status.FAILED, Dataset.Status.CANCELLED):
        with suppress(Refused):
            if ended.marker:
                destination.clear(ended)
        raise (
            Refused(ended.detail)
            if ended.detail.startswith("no record")
            else Unavailable(f"the build {ended.status}: {ended.detail}")
        )
    return ended


def cancel(dataset: Dataset, by: str) -> None:
    with database.writing():
        if dataset.status != Dataset.Status.BUILDING or not (building := job.job_of(dataset)):
            raise Refused(f"{dataset} is not being built")
        job_operations.cancel_job(building)
        audit.log(by, "cancelled a build", dataset.destination)


def delete(dataset: Dataset, by: str = "") -> None:
    """Its files go if they are in crawlmgr's storage. Those in a user's place stay, and are no longer known."""
    with database.writing():
        if (building := job.job_of(dataset)) and not building.is_finished:
            job_operations.cancel_job(building)
        Dataset.objects.filter(pk=dataset.pk).delete()
        lifecycle.request(job.UPKEEP)
        if by:
            audit.log(by, "deleted a dataset", dataset.destination)
    with suppress(Refused):
        if dataset.marker:
            destination.clear(dataset)


def is_withdrawn(dataset: Dataset) -> bool:
    """From the moment of a takedown, before any job has marked it."""
    counts = attempts.takedowns_on(dataset.takedowns) if dataset.status == Dataset.Status.READY else {}
    return dataset.status == Dataset.Status.WITHDRAWN or any(dataset.takedowns[pk] != counts[pk] for pk in counts)


def absolute(url: str) -> str:
    """A place's URL that means the same to a worker in another folder."""
    return url if not url or s3_urls.parse(url) else places.for_dataset(url).label


def _is_known(earlier: str) -> bool:
    is_number = earlier.isdecimal() and len(earlier) < 18
    return (Dataset.listed().filter(pk=earlier) if is_number else SavedRecipe.objects.filter(name=earlier)).exists()
