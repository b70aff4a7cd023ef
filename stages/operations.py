"""What people do to runs and jobs, from the admin, the API and commands alike. They only write SQL."""

import time
from collections.abc import Iterable

from crawlmgr.db import database
from crawlmgr.engine.outcomes import Outcome, Reason
from crawlmgr.errors import Refused
from sites import lists
from sites.models import Site
from stages.execution import fates, lifecycle, runs
from stages.execution.contract import Queue, all_stages, stages_of
from stages.execution.jobs import contract as job_contract
from stages.execution.jobs import lifecycle as job_lifecycle
from stages.models import Entry, Job, Run, StageRun

WIND_DOWN_SECONDS = 6


def run_now(sites: Iterable[Site], by: str, *, full: bool = False) -> list[Run]:
    """A run for each site: its unfinished one, let go on if it was paused, or else a new one."""
    started = []
    for chunk in database.chunks(sites):
        with database.writing():
            runs.lock_sites(site.pk for site in chunk)
            unfinished = Run.objects.filter(site__in=chunk, finished_at=None)
            _let_go_on(unfinished.values_list("id", flat=True))
            found = {run.site_id: run for run in unfinished.select_related("site")}
            new = {site.pk: Run(site=site, started_by=by, full=full) for site in chunk if site.pk not in found}
            now = database.now()
            # This is their first run, so the one that a new site gets within the hour would only repeat it.
            for site in Site.objects.filter(id__in=new, state=None, next_run_at__isnull=False):
                Site.objects.filter(pk=site.pk).update(next_run_at=site.schedule.after(now))
            lifecycle.create(list(new.values()), now)
        started += [found.get(site.pk) or new[site.pk] for site in chunk]
    return list(dict.fromkeys(started))


def latest_run(site: Site) -> Run:
    run = site.runs.select_related("site").first()
    if run is None:
        raise Refused(f"{site.slug} has not been crawled yet")
    return run


def rerun(site: Site, stage: str, by: str, *, failed_only: bool = False) -> Run:
    """Repeat a stage of the site's latest run, and the stages after it."""
    with database.writing():
        runs.lock_sites([site.pk])
        run = latest_run(site)
        runs.lock(run.pk)
        run.refresh_from_db()
        previous = run.current_stage_runs()
        repeated = _stages_to_repeat(run, previous, stage, failed_only)
        if stage == "extract" and (expired := expired_pages(run, failed_only=failed_only)):
            raise Refused(
                f"{expired:,} pages of {site.slug} have expired from storage, so extract cannot be repeated; "
                "rerun fetch, which downloads them again"
            )
        for name in repeated:
            attempt = lifecycle.new_attempt(run, name, previous[name].attempt + 1 if name in previous else 1)
            attempt.afresh, attempt.started_by = name == stage and not failed_only, by
            attempt.save()
        asked = repeated[: repeated.index(stage) + 1]
        for name, attempt in run.current_stage_runs().items():
            if name in repeated:
                # After `discover`, "failed only" must spare the pages too, or all would be downloaded again.
                sparing = failed_only and (name in asked or all_stages()[name].queue is Queue.FETCH)
                all_stages()[name].reset(attempt, previous.get(name), failed_only=sparing)
        run.status, run.stage = Run.Status.QUEUED, repeated[0]
        run.finished_at, run.reason, run.detail = None, "", ""
        run.wake_at, run.resends, run.outages, run.crashes = database.now(), 0, 0, 0
        run.save()
    return run


def wind_down(run: Run) -> None:
    """Before `cancel`, and in no transaction: lets a slice commit the pages that it has, so that they are counted."""
    requesting = [name for name, stage in all_stages().items() if stage.queue is Queue.FETCH]
    if Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING, stage__in=requesting).update(status=Run.Status.PAUSED):
        until, slices = time.monotonic() + WIND_DOWN_SECONDS, run.leases.filter(name__startswith="run:")
        while time.monotonic() < until and slices.filter(expires_at__gt=database.now()).exists():
            time.sleep(0.1)


def cancel(run: Run) -> Run:
    with database.writing():
        runs.lock(run.pk)
        run.refresh_from_db()
        if run.is_finished:
            raise Refused(f"{run.site.slug} has no unfinished run")
        lifecycle.end(run, Run.Status.CANCELLED)
    return run


def pause(sites: Iterable[Site]) -> None:
    """Hold the sites' schedules, and their unfinished runs where they stand."""
    for chunk in database.chunks(site.pk for site in sites):
        with database.writing():
            Site.objects.filter(id__in=chunk).update(paused=True)
            unfinished = Run.objects.filter(site__in=chunk, finished_at=None)
            unfinished.update(status=Run.Status.PAUSED, waiting_for="", detail="")


def resume(sites: Iterable[Site]) -> None:
    for chunk in database.chunks(site.pk for site in sites):
        with database.writing():
            Site.objects.filter(id__in=chunk).update(paused=False)
            _let_go_on(Run.objects.filter(site__in=chunk, finished_at=None).values_list("id", flat=True))


def cancel_job(job: Job) -> Job:
    """What it has committed stays done. A routine's next job comes when it is due."""
    with database.writing():
        if (unfinished := job_contract.lock(job.pk)) is None:
            raise Refused(f"{job} has already ended")
        if (kind := job_contract.all_kinds().get(job.kind)) and not kind.can_be_cancelled(unfinished):
            raise Refused(f"{job} is in its last step, which must not be left half done")
        job_lifecycle.end(unfinished, Job.Status.CANCELLED, "it was cancelled")
    return unfinished


def request_routine(name: str) -> None:
    kinds = {name: kind for name, kind in job_contract.all_kinds().items() if kind.is_routine and kind.is_wanted()}
    if name not in kinds and (kind := job_contract.all_kinds().get(name)) and kind.is_routine:
        raise Refused(f"the routine {name} is turned off; see the settings")
    if name not in kinds:
        raise Refused(f"there is no routine {name!r}; there are {', '.join(kinds)}")
    job_lifecycle.request(name)


def apply_import(plan: lists.ImportPlan) -> None:
    """Save a site list. The runs of the sites that it pauses or resumes follow suit."""
    switched = [change.site for change in plan.changed if "paused" in change.fields]
    with database.writing():
        lists.save_import(plan)
        pause(site for site in switched if site.paused)
        resume(site for site in switched if not site.paused)


def _stages_to_repeat(run: Run, previous: dict[str, StageRun], stage: str, failed_only: bool) -> list[str]:
    names = stages_of(run.site)
    if stage not in names:
        raise Refused(f"{run.site.slug} has no stage {stage!r}; its stages are {', '.join(names)}")
    if not run.is_finished:
        raise Refused(f"{run.site.slug} has an unfinished run; wait for it, or cancel it")
    if run.source_import and all_stages()[stage].queue is Queue.FETCH:
        raise Refused(
            f"the pages of {run.site.slug} were imported, so {stage} cannot be repeated; import or crawl again"
        )
    start = names.index(stage)
    if failed_only and stage == "extract" and not run.source_import and previous[stage].reasons[Reason.BOT_CHALLENGE]:
        start = names.index("fetch")  # only a new request can get past one
    if failed_only and stage == "fetch" and previous["discover"].outcomes[Outcome.FAILED]:  # sitemaps are fetched too
        start = names.index("discover")
    for index, name in enumerate(names[:start]):
        if name not in previous or previous[name].status != StageRun.Status.DONE:
            if not failed_only or all_stages()[name].queue != all_stages()[stage].queue:
                raise Refused(
                    f"the latest run of {run.site.slug} did not finish {name}; rerun that stage, or crawl again"
                )
            return names[index:]
    return names[start:]


def _let_go_on(run_ids: Iterable[int]) -> None:
    paused = Run.objects.filter(id__in=list(run_ids), status=Run.Status.PAUSED)
    paused.update(status=Run.Status.RUNNING, wake_at=database.now(), resends=0)


def expired_pages(run: Run, *, failed_only: bool) -> int:
    """How many of the pages that a rerun of `extract` would read are no longer stored."""
    bodiless = run.site.pages.filter(body_file=None, withheld=False)
    wanted = run.entries.filter(batch__isnull=False)
    if failed_only:
        wanted = wanted.filter(fates__stage="extract", fates__reason__in=fates.FAILURES)
    return sum(
        wanted.filter(key__in=[Entry.key_for(run.pk, url) for _, url in rows]).count()
        for rows in database.in_pieces(bodiless, "url", size=500)
    )
