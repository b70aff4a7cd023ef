"""Reading records, and taking them away."""

import re
from collections.abc import Callable

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from unfold.widgets import UnfoldAdminSelectWidget

from crawlmgr.accounts.models import Role
from crawlmgr.engine.training.markdown import plain_text
from crawlmgr.errors import Refused
from crawlmgr.web import markdown, paging
from crawlmgr.web.downloads import attachment
from crawlmgr.web.formatting import as_json
from crawlmgr.web.views import admin_view, back_with, show, user_of
from sites.models import Site
from stages import actions
from stages.corpus import browsing, export_jobs
from stages.models import Export
from stages.reporting import jobs
from stages.reporting.filters import SiteFilter

RECORDS_SHOWN = 25
EXCERPT = 260
PLAIN_CHARACTERS = 20_000  # a match that lies further in, or in the markup, is shown as Markdown


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=[(name, name) for name in export_jobs.FORMATS], widget=UnfoldAdminSelectWidget)


def record_list(request: HttpRequest, **more: object) -> HttpResponse:
    """In the order in which they are stored. Ranked search serves the page, and comes here without a question."""
    search = search_of(request)
    window = browsing.browse(sites_of(request), search, request.GET.get("cursor", ""), RECORDS_SHOWN)
    rows = [(record, _excerpt(record.text, search.words)) for record in window.items]
    context = {"window": window, "rows": rows, "unfinished": window.next and len(rows) < RECORDS_SHOWN}
    return show(request, "records", "Records", formats=export_jobs.FORMATS, **context, **more)


@admin_view("records/<slug:slug>/<slug:record_id>/", get=Role.VIEWER)
def record_detail(request: HttpRequest, slug: str, record_id: str) -> HttpResponse:
    record = browsing.find(get_object_or_404(Site, slug=slug), record_id)
    if record is None:
        raise Http404("The site's published snapshot has no such record.")
    fields = as_json(record.fields) if record.fields else ""
    html = "" if "source" in request.GET else markdown.rendered(record.text, record.url)
    context = {"record": record, "fields": fields, "html": html}
    return show(request, "record", record.title or record.url, section="records", **context)


@admin_view("exports/", get=Role.VIEWER, post=Role.VIEWER)
def export_list(request: HttpRequest) -> HttpResponse:
    form = ExportForm(request.POST or None)
    if form.is_valid():
        return start_export(request, sites_of(request), form.cleaned_data["format"])
    window = paging.newest_first(Export.objects.defer("site_ids", "parts"), request.GET.get("cursor", ""))
    building = [export for export in window.items if export.finished_at is None]
    for export in building:
        export.detail = jobs.of_export(export)
    return show(request, "exports", "Exports", window=window, building=building, form=form, formats=export_jobs.FORMATS)


@admin_view("exports/<id:pk>/download/", get=Role.VIEWER)
def export_download(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    export = get_object_or_404(Export, pk=pk)
    return attachment(str(export), export_jobs.content(export), export.size)


def start_export(
    request: HttpRequest, sites: QuerySet[Site], export_format: str, start: Callable[..., Export] = actions.export
) -> HttpResponse:
    try:
        export = start(user_of(request), sites, export_format)
    except Refused as error:
        return back_with(request, error, "admin:export_list")
    if export.status == Export.Status.READY:
        return redirect(reverse("admin:export_download", args=[export.pk]))
    if export.status == Export.Status.FAILED:
        return back_with(request, Refused(f"{export} failed: {export.detail}"), "admin:export_list")
    messages.success(request, f"{export} is being built. It will be ready for download here.")
    return redirect("admin:export_list")


def search_of(request: HttpRequest) -> browsing.Search:
    return browsing.Search(request.GET.get("q", ""), request.GET.get("language", "").strip().lower())


def sites_of(request: HttpRequest) -> QuerySet[Site]:
    slug = request.GET.get("site", "").strip()
    among = Site.objects.filter(slug=slug) if slug else Site.lasting()
    sites: QuerySet[Site] = SiteFilter({"tag": request.GET.get("tag", "")}, among).qs
    return sites


def _excerpt(text: str, words: list[str]) -> list[str]:
    """The text around the first word found, split so that every second piece is a match."""
    plain = plain_text(text[:PLAIN_CHARACTERS])
    text = plain if not words or any(word.lower() in plain.lower() for word in words) else text
    pattern = re.compile(f"({'|'.join(map(re.escape, words))})", re.IGNORECASE)
    start = max(0, first.start() - EXCERPT // 3) if (first := pattern.search(text)) else 0
    shown = f"{'…' if start else ''}{text[start : start + EXCERPT]}{'…' if len(text) > start + EXCERPT else ''}"
    return pattern.split(shown) if words else [shown]
