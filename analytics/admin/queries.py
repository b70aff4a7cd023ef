"""The query tool, saved queries, and a URL's latest content."""

from dataclasses import replace

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from analytics.admin import answers, query_form
from analytics.models import SavedQuery
from analytics.queries import lookup, running, saved
from analytics.queries.query import Query
from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.web.formatting import as_json
from crawlmgr.web.forms import doubt
from crawlmgr.web.views import admin_view, sentence, show, user_of

MAX_ADDRESS = 3500  # web servers refuse longer ones


@admin_view("query/", get=Role.VIEWER, post=Role.VIEWER)
def query_tool(request: HttpRequest) -> HttpResponseBase:
    query, fault = query_form.read(request.POST or request.GET)
    return _tool(request, query, fault, run=(request.method == "POST" or "run" in request.GET) and not fault)


@admin_view("query/save/", post=Role.OPERATOR)
def saved_query_add(request: HttpRequest) -> HttpResponseBase:
    query, fault = query_form.read(request.POST)
    try:
        if fault:
            raise fault
        name = request.POST.get("name", "").strip()
        earlier = SavedQuery.objects.filter(name=name).first() if name.isprintable() else None
        if earlier and (asked := doubt(request.POST, f"There is a query {earlier} already. Save again to replace it.")):
            return _tool(request, query, None, run=False, doubt=asked)
        kept = saved.save(name, query, str(user_of(request)))
    except (Refused, ValidationError) as error:
        cause = f"name: {error.messages[0]}" if isinstance(error, ValidationError) else error
        return _tool(request, query, Refused(cause), run=False)
    messages.success(request, f"Saved {kept}.")
    return redirect("admin:saved_query", kept.pk)


@admin_view("query/<id:pk>/", get=Role.VIEWER)
def saved_query(request: HttpRequest, pk: int) -> HttpResponseBase:
    kept = get_object_or_404(SavedQuery, pk=pk)
    return _tool(request, Query(**kept.query), None, run=True, name=kept.name)


@admin_view("query/<id:pk>/delete/", post=Role.OPERATOR)
def saved_query_delete(request: HttpRequest, pk: int) -> HttpResponse:
    saved.delete(kept := get_object_or_404(SavedQuery, pk=pk), str(user_of(request)))
    messages.success(request, f"Deleted {kept}.")
    return redirect("admin:query_tool")


@admin_view("query/content/", get=Role.VIEWER)
def latest_content(request: HttpRequest) -> HttpResponseBase:
    url, found, error = request.GET.get("url", "").strip(), [], ""
    try:
        found = lookup.latest(url) if url else []
    except Refused as refusal:
        error = sentence(refusal)
    rows = [(each, each.record.fields and as_json(each.record.fields)) for each in found]
    return show(request, "analytics/content", "Query", url=url, rows=rows, error=error, modes=query_form.MODES)


def _tool(
    request: HttpRequest, query: Query, fault: Refused | None, *, run: bool, name: str = "", **more: object
) -> HttpResponseBase:
    data = request.POST or request.GET
    mode = data["mode"] if data.get("mode") in query_form.MODES else query_form.mode_of(query)
    return answers.respond(
        request,
        "query",
        "Query",
        (lambda: running.run(replace(query, limit=answers.limit(request, query.limit)))) if run else None,
        **query_form.context(query, str(mode)) | query_form.as_typed(data),
        modes=query_form.MODES,
        error=fault and sentence(fault),
        name=name or data.get("name", ""),
        saved=SavedQuery.objects.defer("query"),
        address=_address(request, run=run),
        **more,
        has_mongodb=bool(settings.MONGODB_URL),
    )


def _address(request: HttpRequest, *, run: bool) -> str:
    """Of a form that was sent, so that Back and a bookmark lead to the same page."""
    if request.method != "POST":
        return ""
    sent = {name: values for name, values in request.POST.lists() if name not in ("csrfmiddlewaretoken", "sure")}
    address = reverse("admin:query_tool", query=sent | ({"run": ["1"]} if run else {}))
    return address if len(address) <= MAX_ADDRESS else reverse("admin:query_tool")
