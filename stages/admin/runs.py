"""Runs: the list, one run's funnel, and the URLs behind its numbers."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.web import paging
from crawlmgr.web.views import admin_view, back_with, show, user_of
from stages import actions
from stages.admin import funnel
from stages.advising import keeping
from stages.corpus import export_jobs
from stages.execution import workers
from stages.models import Run
from stages.reporting import advice, explain, overview, progress, url_lists
from stages.reporting.filters import RunFilter


@admin_view("runs/", get=Role.VIEWER)
def run_list(request: HttpRequest) -> HttpResponse:
    runs = RunFilter(request.GET, progress.with_counts(Run.objects.all())).qs
    window = paging.newest_first(runs, request.GET.get("cursor", ""))
    rows = [(run, funnel.counts_of(run)) for run in window.items]
    return show(request, "runs", "Runs", window=window, runs=rows, statuses=Run.Status.choices)


@admin_view("runs/<id:pk>/", get=Role.VIEWER)
def run_detail(request: HttpRequest, pk: int) -> HttpResponse:
    run = _run(pk)
    rows = [] if run.is_finished else overview.queues_of([run])
    tiers, counts = funnel.tiers(run, sum(row.progress.uncommitted for row in rows)), funnel.counts_of(run)
    fruitless = run.status == Run.Status.FAILED or (run.status == Run.Status.SUCCEEDED and not counts["records"])
    return show(
        request,
        "run",
        f"Run {run.pk}",
        section="sites",
        above=run.site,
        run=run,
        tiers=tiers,
        widest=max(tier.stage_run.inputs for tier in tiers if tier.stage_run),
        counts=counts,
        is_latest=hasattr(run, "latest_of"),
        is_published=run.snapshots.filter(published_for__isnull=False).exists(),
        held=run.snapshots.filter(held_for__isnull=False).first(),
        rows=rows,
        snapshot=run.snapshots.first(),
        unattended=not run.is_finished and not workers.alive().exists(),
        cause=advice.reworded(explain.why_nothing(run)) if fruitless else "",
        advice=keeping.all_open().filter(run=run).first(),
        formats=export_jobs.FORMATS,
    )


@admin_view("runs/<id:pk>/urls/<slug:stage>/", get=Role.VIEWER)
def run_urls(request: HttpRequest, pk: int, stage: str) -> HttpResponse:
    run = _run(pk)
    tier = next((tier for tier in funnel.tiers(run) if tier.name == stage), None)
    if tier is None or tier.stage_run is None:
        raise Http404("The run has no such stage.")
    outcome, reason, cursor = (request.GET.get(name, "") for name in ("outcome", "reason", "cursor"))
    window = url_lists.urls_of(tier.stage_run, outcome, reason, cursor)
    context = {"run": run, "tier": tier, "window": window, "outcome": outcome, "reason": reason}
    context["unlisted"] = url_lists.unlisted(tier.stage_run, outcome, reason)
    return show(request, "urls", f"URLs in {stage}", section="sites", above=run.site, above_run=run, **context)


@admin_view("runs/<id:pk>/rerun/<slug:stage>/", post=Role.OPERATOR)
def run_rerun(request: HttpRequest, pk: int, stage: str) -> HttpResponse:
    try:
        actions.rerun(user_of(request), _run(pk), stage, failed_only="failed_only" in request.POST)
    except Refused as error:
        return back_with(request, error, "admin:run_detail", pk)
    return redirect("admin:run_detail", pk)


@admin_view("runs/<id:pk>/cancel/", post=Role.OPERATOR)
def run_cancel(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        actions.cancel(user_of(request), _run(pk))
    except Refused as error:
        return back_with(request, error, "admin:run_detail", pk)
    messages.success(request, "Cancelled. The site's published records stay as they were.")
    return redirect("admin:run_detail", pk)


def _run(pk: int) -> Run:
    return get_object_or_404(progress.with_counts(Run.objects.select_related("latest_of")), pk=pk)
