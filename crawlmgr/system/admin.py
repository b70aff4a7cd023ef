"""Takedowns and backups."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.system.backups import listing, taking
from crawlmgr.system.takedown import operations, plans, wording
from crawlmgr.system.takedown.plans import Plan, Relation
from crawlmgr.web import paging
from crawlmgr.web.formatting import counted
from crawlmgr.web.views import admin_view, back_with, sentence, show, user_of
from stages.corpus.tombstones import PURGE
from stages.execution import disposal
from stages.models import Routine, Tombstone
from stages.reporting import jobs

MOST_BOXES = 200  # with more copies on other sites than this, there is a box for each site and kind


class TakedownForm(forms.Form):
    target = forms.CharField()
    note = forms.CharField(required=False)
    sure = forms.BooleanField(required=False)
    reviewed = forms.BooleanField(required=False)  # the copies on other sites were shown, so only ticked ones go


class _Box(NamedTuple):
    value: str
    label: str
    site: str
    relation: str


@admin_view("takedowns/", get=Role.ADMIN, post=Role.ADMIN)
def takedown_list(request: HttpRequest) -> HttpResponse:
    form = TakedownForm(request.POST or None)
    if form.is_valid():
        try:
            spared = set(request.POST.getlist("alias")) - set(request.POST.getlist("follow"))
            plan = plans.make(form.cleaned_data["target"], operations.WEB_SECONDS, spared)
            if not form.cleaned_data["sure"]:
                return _confirmation(request, plan, form.cleaned_data["note"])
            choice = (
                _ticked(plan, request.POST.getlist("also"))
                if form.cleaned_data["reviewed"]
                else operations.choose(plan)
            )
            made = operations.carry_out(plan, choice, str(user_of(request)), form.cleaned_data["note"])
            return redirect("admin:takedown_detail", made.pk)
        except Refused as error:
            form.add_error(None, sentence(error))
    window = paging.newest_first(Tombstone.objects.select_related("copy_of"), request.GET.get("cursor", ""))
    return show(request, "takedowns", "Takedowns", form=form, window=window)


@admin_view("takedowns/<id:pk>/", get=Role.ADMIN)
def takedown_detail(request: HttpRequest, pk: int) -> HttpResponse:
    tombstone = get_object_or_404(Tombstone, pk=pk)
    remains = operations.remains(tombstone)
    lists = {
        "Other addresses and copies that went with it": tombstone.copies.all(),
        "Exports that still hold it": remains.exports,
        "Backups that still hold it": remains.backups,
    } | ({"The bucket may still hold it": remains.versions} if remains.versions else {})
    context = {
        "outcome": wording.outcome(tombstone),
        "progress": next((one for one in jobs.unfinished() if one.job.kind == PURGE), None),
        "error": Routine.objects.filter(name=PURGE).values_list("error", flat=True).first(),
    }
    return show(request, "takedown", "Takedown", tombstone=tombstone, lists=lists, **context)


@admin_view("backups/", get=Role.ADMIN, post=Role.ADMIN)
def backup_list(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        try:
            return redirect("admin:job_detail", taking.start(str(user_of(request)), settings.BACKUP_KEEP).pk)
        except Refused as error:
            return back_with(request, error, "admin:backup_list")
    context = {"hours": settings.BACKUP_HOURS, "keep": settings.BACKUP_KEEP, "place": "", "backups": [], "error": ""}
    if settings.BACKUP_URL:
        try:
            context["place"] = (place := listing.chosen_place(None)).label
            context["backups"] = listing.in_place(place)[::-1]
        except Refused as error:
            context["error"] = sentence(error)
    progress = next((one for one in jobs.unfinished() if one.job.kind == disposal.BACKUP), None)
    return show(request, "backups", "Backups", progress=progress, **context)


def _confirmation(request: HttpRequest, plan: Plan, note: str) -> HttpResponse:
    """A domain may have copied from others, so there nothing is ticked."""
    boxes = list(dict.fromkeys(_Box(copy.url, copy.url, copy.site, copy.relation) for copy in plan.elsewhere))
    if len(boxes) > MOST_BOXES:
        groups = Counter((copy.group, copy.site, copy.relation) for copy in plan.elsewhere)
        boxes = [_Box(group, counted(count, "record"), *rest) for (group, *rest), count in groups.items()]
    context = {
        "by_site": wording.records_by_site(plan),
        "notes": wording.notes(replace(plan, aliases=[])),
        "boxes": boxes,
        "note": note,
    }
    return show(request, "takedown_plan", f"Take down {wording.subject(plan)}", plan=plan, **context)


def _ticked(plan: Plan, ticked: list[str]) -> operations.Choice:
    """What has gone since the page was shown is passed over, and what has come is spared."""
    listed = {name for copy in plan.elsewhere for name in (copy.url, copy.group)}
    choice = operations.choose(plan, spare_copies=True, also=listed.intersection(ticked))
    spares_exact = any(copy.relation == Relation.EXACT for copy in choice.spared)
    return operations.Choice(choice.taken, choice.spared, everywhere=not (spares_exact or plan.is_domain))
