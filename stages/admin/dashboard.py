"""The first page."""

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from crawlmgr.accounts.models import Role
from crawlmgr.web.charts import Bar, Chart
from crawlmgr.web.views import admin_view, show
from stages.advising import keeping
from stages.reporting import jobs, overview, site_status

SITES_SHOWN = 6
RUNS_SHOWN = 12
WORKERS_SHOWN = 50


@admin_view("", get=Role.VIEWER)
def index(request: HttpRequest) -> HttpResponse:
    span = request.GET.get("span", "")
    span = span if span in overview.SPANS else "hour"
    steps = overview.throughput(span)
    attention, attention_count = site_status.needing_attention(SITES_SHOWN)
    return show(
        request,
        "dashboard",
        "Dashboard",
        totals=overview.totals(),
        attention=attention,
        attention_count=attention_count,
        advised=keeping.all_open().count(),
        rows=overview.run_queues(RUNS_SHOWN),
        queues=overview.queues(),
        workers=list(overview.known_workers()[:WORKERS_SHOWN]),
        stuck=[progress for progress in jobs.unfinished() if progress.is_stuck],
        span=span,
        spans=list(overview.SPANS),
        pages=sum(step.pages for step in steps),
        chart=Chart([_bar(step, span) for step in steps]),
    )


def _bar(step: overview.Step, span: str) -> Bar:
    label = timezone.localtime(step.start).strftime("%H:%M" if span == "hour" else "%a %H:%M")
    return Bar(label, {"accent": step.pages}, f"{step.pages:,} pages from {label}")
