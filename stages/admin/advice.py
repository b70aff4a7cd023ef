"""The list of open advice, and its buttons on a site's page."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from crawlmgr.accounts.models import Role
from crawlmgr.web import paging
from crawlmgr.web.formatting import counted
from crawlmgr.web.views import admin_view, sentence, show, user_of
from stages.advising import applying, keeping
from stages.models import Advice
from stages.reporting import site_status
from stages.reporting.filters import AdviceFilter

REFUSALS_SHOWN = 10


@admin_view("advice/", get=Role.VIEWER, post=Role.OPERATOR)
def advice_list(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _act(request)
    matching = AdviceFilter(request.GET, keeping.all_open()).qs
    counts = dict(keeping.all_open().values_list("kind").annotate(Count("id")))
    return show(
        request,
        "advice",
        "Advice",
        window=paging.newest_first(matching, request.GET.get("cursor", "")),
        ids=list(map(str, matching.values_list("id", flat=True))),  # so that "all" is what was on the page
        kinds=[(kind, counts[kind]) for kind in Advice.Kind if kind in counts],
        tags=site_status.tags(),
    )


def _act(request: HttpRequest) -> HttpResponse:
    action, _, reach = request.POST.get("action", "").partition(" ")
    ids = set(request.POST.get("all", "").split() if reach == "all" else request.POST.getlist("id"))
    chosen = [advice for advice in keeping.all_open().order_by("id") if str(advice.pk) in ids]
    if len(chosen) < len(ids) or not ids:
        late = f"The advice for {counted(len(ids) - len(chosen), 'site')} was no longer open."
        messages.warning(request, late if ids else "Tick some advice first.")
    if chosen and action == "dismiss":
        messages.success(request, f"Dismissed for {counted(applying.dismiss(chosen, user_of(request)), 'site')}.")
    elif chosen and action == "apply":
        applied = applying.apply(chosen, user_of(request))
        for slug, why in list(applied.refused.items())[:REFUSALS_SHOWN]:
            messages.error(request, sentence(f"Not applied to {slug}: {why}"))
        if (more := len(applied.refused) - REFUSALS_SHOWN) > 0:
            messages.error(request, f"Nor to {counted(more, 'more site')}.")
        if applied.runs and reach == "one":
            return redirect("admin:run_detail", applied.runs[0].pk)
        if applied.runs:
            messages.success(request, f"Changed {counted(len(applied.runs), 'site')}, and started a run of each.")
    return (
        redirect("admin:site_detail", chosen[0].site.slug)
        if chosen and reach == "one"
        else redirect(request.get_full_path())
    )
