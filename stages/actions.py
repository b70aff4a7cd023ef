"""What a logged-in user does, in the admin and the API alike: an operation, and its line in the audit log."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from django.db.models import QuerySet

from crawlmgr.accounts import audit
from crawlmgr.accounts.models import Event, User
from crawlmgr.db import database
from crawlmgr.engine.library.readings import Reading
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy.opt_outs import Purpose
from crawlmgr.errors import Refused
from sites import editing, lists
from sites.models import Site
from stages import operations
from stages.corpus import export_jobs, publishing
from stages.models import Export, Job, Run, Snapshot
from stages.on_demand import previews, reads
from stages.upkeep import deletion

Result = TypeVar("Result")


def save_site(user: User, pk: int | None, values: Mapping[str, Any]) -> Site:
    """Add a site, or set options on the one with this id."""
    with database.writing():
        before = Site.objects.select_for_update(no_key=True).filter(pk=pk).first() if pk else None
        if pk and before is None:
            raise Refused("the site has just been deleted")
        site = editing.edited(before, values, user)
        site.save()
        if before and before.paused != site.paused:
            (operations.pause if site.paused else operations.resume)([site])
        if detail := editing.describe(before, site):
            audit.log(user, "changed" if before else "added", detail, [site.slug])
    return site


def run_now(user: User, sites: list[Site], *, full: bool = False) -> list[Run]:
    start = partial(operations.run_now, by=str(user), full=full)
    started = _in_chunks(start, sites, user, "started a run", "downloading every page" if full else "")
    return list(dict.fromkeys(run for runs in started for run in runs))


def keep(user: User, site: Site) -> Site:
    """A temporary site joins the corpus."""
    with database.writing():
        if Site.objects.filter(pk=site.pk, expires_at__gt=database.now()).update(expires_at=None):
            audit.log(user, "kept a temporary site", sites=[site.slug])
        elif site.expires_at:
            raise Refused(f"{site.slug} has expired, and is being deleted")
    return site


def pause(user: User, sites: list[Site]) -> None:
    _in_chunks(operations.pause, sites, user, "paused")


def resume(user: User, sites: list[Site]) -> None:
    _in_chunks(operations.resume, sites, user, "resumed")


def delete(user: User, sites: list[Site]) -> None:
    for site in sites:
        deletion.delete(site, partial(audit.log, user, "deleted", ", ".join(site.start_urls), [site.slug]))


def rerun(user: User, run: Run, stage: str, *, failed_only: bool) -> None:
    with database.writing():
        if operations.latest_run(run.site) != run:
            raise Refused(f"only a site's latest run can be rerun, and {run} is not that of {run.site.slug}")
        operations.rerun(run.site, stage, str(user), failed_only=failed_only)
        audit.log(user, "reran a stage", f"{stage} of {run}{', failed only' if failed_only else ''}", [run.site.slug])


def cancel(user: User, run: Run) -> None:
    operations.wind_down(run)
    with database.writing():
        if run.is_finished:
            raise Refused(f"{run} has already ended")
        operations.cancel(run)
        audit.log(user, "cancelled a run", str(run), [run.site.slug])


def cancel_job(user: User, job: Job) -> Job:
    with database.writing():
        audit.log(user, "cancelled a job", f"{job}, {job.title}")
        return operations.cancel_job(job)


def request_routine(user: User, name: str) -> None:
    with database.writing():
        operations.request_routine(name)
        audit.log(user, "started a routine", name)


def approve(user: User, site: Site, snapshot_id: int | None = None) -> Snapshot:
    with database.writing():
        snapshot = publishing.approve(site, str(user), snapshot_id)
        audit.log(user, "approved a snapshot", f"{snapshot.records:,} records of {snapshot.run}", [site.slug])
    return snapshot


def export(user: User, sites: QuerySet[Site], export_format: str) -> Export:
    def log(started: Export) -> None:
        audit.log(user, "exported", str(started), [started.label if len(started.site_ids) == 1 else ""])

    return export_jobs.start(sites, export_format, str(user), log)


def preview(user: User, site: Site) -> previews.Preview:
    """It sends requests in the installation's name, so it is logged like a run."""
    audit.log(user, "previewed", site.start_urls[0], [site.slug if site.pk else ""])
    site.complete()
    return previews.preview(site)


def read(user: User, urls: list[str], site: Site | None, max_age: float, options: Mapping[str, Any]) -> list[Reading]:
    """With a saved site's options or the default ones, and `options` on top."""
    base = site or Site(start_urls=["https://unused.invalid/"], purpose=Purpose.RETRIEVAL.value)
    readings = reads.read(urls, editing.edited(base, options, user), max_age)
    if asked := [reading.url for reading in readings if not reading.cached and reading.reason is not Reason.BAD_URL]:
        audit.log(user, "read", ", ".join(asked)[:2000], [base.slug])
    return readings


def import_list(
    data: bytes, filename: str, user: User, *, dry_run: bool, skip_errors: bool
) -> tuple[lists.ImportPlan, bool]:
    """The plan, and whether it was carried out."""
    plan = lists.plan_import(lists.read_list(data, filename), as_admin=user.is_admin)
    if dry_run or (plan.problems and not skip_errors):
        return plan, False
    with database.writing():
        operations.apply_import(plan)
        audit.log(user, "added", f"from {filename}", (change.site.slug for change in plan.added))
        Event.objects.bulk_create(editing.change_event(user, change.before, change.site) for change in plan.changed)
    return plan, True


def _in_chunks(
    operation: Callable[[list[Site]], Result], sites: list[Site], user: User, action: str, detail: str = ""
) -> list[Result]:
    """Each chunk commits with its lines of the audit log, so that a kill cannot part them."""
    results = []
    for chunk in database.chunks(sites):
        with database.writing():
            results.append(operation(chunk))
            audit.log(user, action, detail, (site.slug for site in chunk))
    return results
