"""Takedowns."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.system.takedown import operations
from crawlmgr.web import paging
from crawlmgr.web.views import admin_view, sentence, show, user_of
from stages.models import Tombstone


class TakedownForm(forms.Form):
    target = forms.CharField()
    note = forms.CharField(required=False)
    sure = forms.BooleanField(error_messages={"required": "Tick the box to confirm."})


@admin_view("takedowns/", get=Role.ADMIN, post=Role.ADMIN)
def takedown_list(request: HttpRequest) -> HttpResponse:
    form = TakedownForm(request.POST or None)
    if form.is_valid():
        try:
            made = operations.take_down(form.cleaned_data["target"], str(user_of(request)), form.cleaned_data["note"])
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
        "Exact duplicates that went with it": tombstone.copies.all(),
        "Exports that still hold it": remains.exports,
        "Backups that still hold it": remains.backups,
    }
    return show(request, "takedown", "Takedown", tombstone=tombstone, lists=lists)
