"""What went wrong: across all sites, and for one URL."""

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from crawlmgr.accounts.models import Role
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.records import record_id
from crawlmgr.errors import Refused
from crawlmgr.web.views import admin_view, sentence, show
from stages.execution import fates
from stages.reporting import explain, failures

STORIES_SHOWN = 30


@admin_view("failures/", get=Role.VIEWER)
def failure_list(request: HttpRequest) -> HttpResponse:
    groups = failures.by_reason()
    return show(request, "failures", "Failures", groups=groups, most=max((group.urls for group in groups), default=0))


@admin_view("failures/<slug:reason>/", get=Role.VIEWER)
def failure_sites(request: HttpRequest, reason: str) -> HttpResponse:
    if reason not in fates.FAILURES:
        raise Http404("There is no such reason for a failure.")
    known = Reason(reason)
    window = failures.by_site(known, request.GET.get("cursor", ""))
    return show(request, "failure_sites", known.label, section="failures", reason=known, window=window)


@admin_view("why/", get=Role.VIEWER)
def why(request: HttpRequest) -> HttpResponse:
    url, stories, error = request.GET.get("url", "").strip(), [], ""
    try:
        stories = explain.why(url) if url else []
    except Refused as refusal:
        error = sentence(refusal)
    shown = [(story, _record_link(story)) for story in stories[:STORIES_SHOWN]]
    context = {"url": url, "stories": shown, "more": len(stories[STORIES_SHOWN:]), "error": error}
    return show(request, "why", "What happened to this URL?", **context)


def _record_link(story: explain.Story) -> str:
    is_kept = story.is_published
    if is_kept is None:
        is_kept = any(fate.reason in (Reason.KEPT, Reason.KEPT_FROM_BEFORE) for fate in story.fates)
    if not (story.entry and is_kept) or story.is_taken_down:
        return ""
    site, url = story.run.site, story.entry.url
    if site.linkedin_export:  # its posts have URLs of their own, and it need not hold a profile
        return reverse("admin:record_list", query={"site": site.slug})
    if site.item_selector:  # the URL alone does not give an item's id
        return reverse("admin:latest_content", query={"url": url})
    return reverse("admin:record_detail", args=[site.slug, record_id(site.slug, url)])
