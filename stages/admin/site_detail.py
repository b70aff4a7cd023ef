"""One site: its history, its buttons, and its preview."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from crawlmgr.accounts.models import Event, Role
from crawlmgr.engine.outcomes import Outcome
from crawlmgr.web.charts import Bar, Chart
from crawlmgr.web.views import admin_view, back, show, user_of
from sites.models import Site
from stages import actions, templates
from stages.admin import bulk
from stages.admin.funnel import counts_of
from stages.advising import keeping
from stages.corpus import export_jobs
from stages.models import Run
from stages.reporting import advice, explain, overview, progress, site_status

RUNS_CHARTED = 30
RUNS_LISTED = 10
EVENTS_SHOWN = 5


@admin_view("sites/<slug:slug>/", get=Role.VIEWER)
def site_detail(request: HttpRequest, slug: str) -> HttpResponse:
    site = get_object_or_404(site_status.with_concern(site_status.with_state(Site.objects.all())), slug=slug)
    runs = list(progress.with_counts(site.runs.all())[:RUNS_CHARTED])
    concern = site_status.concern_of(site)
    fruitless = concern in (site_status.Concern.FAILED, site_status.Concern.NO_RECORDS)
    judged = next((run for run in runs if run.status != Run.Status.CANCELLED), None)
    return show(
        request,
        "site",
        str(site),
        section="sites",
        site=site,
        status=site_status.status_of(site),
        records=site_status.records(site),
        concern=concern,
        held=site.state.held if runs else None,
        cause=advice.reworded(explain.why_nothing(judged)) if fruitless and judged else "",
        judged=judged,
        advice=keeping.all_open().filter(site=site).first(),
        learnt=templates.published(site),
        latest=runs[0] if runs else None,
        rows=overview.queues_of([run for run in runs[:1] if not run.is_finished]),
        runs=[(run, counts_of(run)) for run in runs[:RUNS_LISTED]],
        charts=_charts(runs[::-1]),
        outcomes=list(Outcome),
        formats=export_jobs.FORMATS,
        events=Event.objects.filter(site=slug).order_by("-id")[:EVENTS_SHOWN],
    )


@admin_view("sites/<slug:slug>/run/", post=Role.OPERATOR)
def site_run(request: HttpRequest, slug: str) -> HttpResponse:
    (run,) = actions.run_now(user_of(request), [get_object_or_404(Site, slug=slug)], full="full" in request.POST)
    return redirect("admin:run_detail", run.pk)


@admin_view("sites/<slug:slug>/keep/", post=Role.OPERATOR)
def site_keep(request: HttpRequest, slug: str) -> HttpResponse:
    actions.keep(user_of(request), get_object_or_404(Site, slug=slug))
    messages.success(request, "The site is now a part of the corpus.")
    return redirect("admin:site_detail", slug)


@admin_view("sites/<slug:slug>/pause/", post=Role.OPERATOR)
def site_pause(request: HttpRequest, slug: str) -> HttpResponse:
    actions.pause(user_of(request), [get_object_or_404(Site, slug=slug)])
    messages.success(request, "Paused. No run starts or goes on until you resume the site.")
    return back(request, "admin:site_detail", slug)


@admin_view("sites/<slug:slug>/resume/", post=Role.OPERATOR)
def site_resume(request: HttpRequest, slug: str) -> HttpResponse:
    actions.resume(user_of(request), [get_object_or_404(Site, slug=slug)])
    return back(request, "admin:site_detail", slug)


@admin_view("sites/<slug:slug>/delete/", get=Role.OPERATOR, post=Role.OPERATOR)
def site_delete(request: HttpRequest, slug: str) -> HttpResponse:
    sites = Site.objects.filter(pk=get_object_or_404(Site, slug=slug).pk)
    return bulk.delete_if_confirmed(request, sites) or redirect("admin:crawl_sites_site_changelist")


@admin_view("sites/<slug:slug>/preview/", post=Role.OPERATOR)
def site_preview(request: HttpRequest, slug: str) -> HttpResponse:
    site = get_object_or_404(Site, slug=slug)
    found, address = actions.preview(user_of(request), site), reverse("admin:site_detail", args=[slug])
    return show(request, "preview", f"Preview of {site}", section="sites", found=found, address=address)


@admin_view("preview/", post=Role.OPERATOR)
def form_preview(request: HttpRequest) -> HttpResponse:
    """Of what the site's form holds, saved or not."""
    saved = Site.objects.filter(slug=request.GET.get("site", "")).first()
    kind: Any = admin.site.get_model_admin(Site).get_form(request, saved)
    form = kind(request.POST, request.FILES, instance=saved)
    form.is_for_saving = False
    if not form.is_valid():
        return show(request, "preview", "Preview", section="sites", form=form)
    return show(request, "preview", "Preview", section="sites", found=actions.preview(user_of(request), form.instance))


def _charts(runs: list[Run]) -> dict[str, Chart]:
    bars: dict[str, list[Bar]] = {}
    for run in runs:
        label, link = f"{timezone.localtime(run.created_at):%d %b %H:%M}", reverse("admin:run_detail", args=[run.pk])
        for name, stage_run in run.current_stage_runs().items():
            outcomes = stage_run.outcomes
            told = ", ".join(f"{count:,} {outcome.label}" for outcome, count in outcomes.items() if count)
            parts = {outcome.value: count for outcome, count in outcomes.items()}
            bars.setdefault(name, []).append(Bar(label, parts, f"Run {run.pk}, {label}: {told or 'nothing'}", link))
    return {name: Chart(of_stage, places=10) for name, of_stage in bars.items()}
