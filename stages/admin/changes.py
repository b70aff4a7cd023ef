"""What changed between two snapshots of a site, and approving one that was held back."""

from collections import Counter

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.web import paging
from crawlmgr.web.views import admin_view, back_with, show, user_of
from sites.models import Site
from stages import actions
from stages.corpus import changes
from stages.reporting import word_changes

SNAPSHOTS_OFFERED = 200


class Comparison(forms.Form):
    before = forms.IntegerField(required=False)
    after = forms.IntegerField(required=False)


class Approval(forms.Form):
    snapshot = forms.IntegerField(required=False)


@admin_view("sites/<slug:slug>/changes/", get=Role.VIEWER)
def site_changes(request: HttpRequest, slug: str) -> HttpResponse:
    site = get_object_or_404(Site, slug=slug)
    feed, kind = _feed(request, site), request.GET.get("change", "")
    counts = Counter(change.kind for change in feed.changes)
    chosen = [change for change in feed.changes if kind in ("", change.kind)]
    return show(
        request,
        "changes",
        f"Changes of {site}",
        section="sites",
        site=site,
        feed=feed,
        counts={kind.value: counts[kind] for kind in changes.Kind},
        window=paging.of_list(chosen, request.GET.get("cursor", "")),
        snapshots=site.snapshots.defer("figures")[:SNAPSHOTS_OFFERED],
    )


@admin_view("sites/<slug:slug>/changes/<slug:record_id>/", get=Role.VIEWER)
def site_change(request: HttpRequest, slug: str, record_id: str) -> HttpResponse:
    site = get_object_or_404(Site, slug=slug)
    feed = _feed(request, site)
    before, after = feed.versions(record_id)
    if (record := after or before) is None:
        raise Http404("Neither snapshot has such a record.")
    styles = {"+": "added", "-": "removed", "@": "gap"}
    marked = word_changes.marked(changes.difference(before, after))
    lines = [(styles.get(pieces[0][0], ""), pieces) for pieces in marked]
    return show(
        request, "change", record.title or record.url, section="sites", site=site, feed=feed, record=record, lines=lines
    )


@admin_view("sites/<slug:slug>/approve/", post=Role.OPERATOR)
def site_approve(request: HttpRequest, slug: str) -> HttpResponse:
    try:
        if not (form := Approval(request.POST)).is_valid():
            raise Refused("snapshots are named by their numbers")
        snapshot = actions.approve(user_of(request), get_object_or_404(Site, slug=slug), form.cleaned_data["snapshot"])
    except Refused as error:
        return back_with(request, error, "admin:site_detail", slug)
    messages.success(request, f"Published {snapshot.records:,} records.")
    return redirect("admin:site_detail", slug)


def _feed(request: HttpRequest, site: Site) -> changes.Feed:
    form = Comparison(request.GET)
    if not form.is_valid():
        raise Refused("snapshots are named by their numbers")
    return changes.between(site, **form.cleaned_data)
