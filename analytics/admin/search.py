"""The Records page: ranked search, and without a question a list."""

from collections import Counter
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from analytics.datasets import operations as datasets
from analytics.search import operations, searches, status
from analytics.search.index import layouts
from analytics.search.searches import Search
from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.web.paging import Window
from crawlmgr.web.views import admin_view, back_with, sentence, show, user_of
from sites.models import Site
from stages.admin import records

HITS_SHOWN = 20


class SearchForm(forms.Form):
    q = forms.CharField(required=False)
    site = forms.CharField(required=False)
    tag = forms.CharField(required=False)
    language = forms.CharField(required=False)
    since = forms.DateField(required=False)
    until = forms.DateField(required=False)
    purpose = forms.ChoiceField(choices=[(one, one) for one in searches.PURPOSES], required=False)
    cursor = forms.IntegerField(required=False, min_value=0, max_value=searches.MAX_OFFSET)


@admin_view("records/", get=Role.VIEWER)
def record_list(request: HttpRequest) -> HttpResponse:
    context = _pickers(request)
    if not request.GET.get("q", "").strip() or "exact" in request.GET:
        return records.record_list(request, index=status.of(), **context)
    try:
        context |= _found(SearchForm(request.GET))
    except (Refused, Unavailable) as error:
        context["notes"] = [sentence(error)]
    return show(request, "records", "Records", is_ranked=True, **context)


@admin_view("records/download/", post=Role.VIEWER)
def records_download(request: HttpRequest) -> HttpResponse:
    """What the list shows, on all its pages."""
    search, form = records.search_of(request), records.ExportForm(request.POST)
    if not form.is_valid():
        return back_with(request, Refused("choose one of the formats"), "admin:record_list")
    asked = {"containing": search.words, "language": [search.language] if search.language else []}
    start = partial(datasets.export, given={name: value for name, value in asked.items() if value})
    return records.start_export(request, records.sites_of(request), form.cleaned_data["format"], start)


@admin_view("search/rebuild/", post=Role.OPERATOR)
def search_rebuild(request: HttpRequest) -> HttpResponse:
    operations.rebuild(str(user_of(request)))
    messages.success(request, "The search index is being built anew.")
    return redirect("admin:record_list")


def _found(form: SearchForm) -> dict[str, Any]:
    from analytics.search.excerpts import excerpt
    from analytics.search.finding import find

    if not form.is_valid():
        raise Refused(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    given = {name: value for name, value in form.cleaned_data.items() if value}
    sites, offset = tuple(filter(None, [given.pop("site", "")])), given.pop("cursor", 0)
    search = Search(given.pop("q"), sites, limit=HITS_SHOWN, offset=offset, **given)
    found, following = find(search), offset + HITS_SHOWN
    window = Window(found.hits, str(following) if found.has_more and following <= searches.MAX_OFFSET else "")
    return {"window": window, "hits": [(hit, excerpt(hit, search.text)) for hit in found.hits], "notes": found.notes}


def _pickers(request: HttpRequest) -> dict[str, Any]:
    """Each also offers what the URL asks for, so that the form shows what was searched."""
    published = list(Site.lasting().filter(state__published__isnull=False).values_list("slug", "tags"))
    table, languages = layouts.current(layouts.CHUNKS), Counter[str]()
    for counts in table.sites.values_list("languages", flat=True) if table else ():
        languages.update(counts)
    choices = {
        "site": sorted(slug for slug, _ in published),
        "tag": sorted({tag for _, tags in published for tag in tags}),
        "language": [language for language, _ in languages.most_common()],
    }
    asked = {name: request.GET.get(name, "").strip() for name in choices}
    offered = {name: list(filter(None, dict.fromkeys([*own, asked[name]]))) for name, own in choices.items()}
    return {
        "pickers": [(name, own, asked[name]) for name, own in offered.items() if own],
        "purposes": searches.PURPOSES,
    }
