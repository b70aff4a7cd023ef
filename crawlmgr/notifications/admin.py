"""Who is notified, and what was sent."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from crawlmgr.accounts.models import Role
from crawlmgr.notifications import operations
from crawlmgr.notifications.models import Delivery, Recipient
from crawlmgr.web import paging
from crawlmgr.web.forms import doubt
from crawlmgr.web.views import admin_view, show, user_of


class RecipientForm(forms.Form):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields = forms.fields_for_model(Recipient, operations.OPTIONS)


@admin_view("notifications/", get=Role.ADMIN, post=Role.ADMIN)
def recipient_list(request: HttpRequest) -> HttpResponse:
    form, asked = RecipientForm(request.POST or None), None
    if form.is_valid() and (earlier := operations.known(form.cleaned_data["address"])):
        what, whose = "every run" if earlier.every_run else "trouble", earlier.tag and f"the tag {earlier.tag}"
        asked = doubt(
            request.POST, f"{earlier} already hears of {what} of {whose or 'all sites'}. Add it again to replace that."
        )
    if form.is_valid() and not asked:
        try:
            operations.add(by=str(user_of(request)), **form.cleaned_data)
            return redirect("admin:recipient_list")
        except ValidationError as error:
            form.add_error(None, error)
    window = paging.newest_first(Delivery.objects.select_related("recipient"), request.GET.get("cursor", ""))
    context = {"form": form, "doubt": asked, "recipients": Recipient.objects.all(), "window": window}
    return show(request, "recipients", "Notifications", **context)


@admin_view("notifications/<id:pk>/test/", post=Role.ADMIN)
def recipient_test(request: HttpRequest, pk: int) -> HttpResponse:
    if error := operations.send_test(get_object_or_404(Recipient, pk=pk)).error:
        messages.error(request, f"The test did not arrive: {error}")
    else:
        messages.success(request, "The test was sent.")
    return redirect("admin:recipient_list")


@admin_view("notifications/<id:pk>/remove/", post=Role.ADMIN)
def recipient_remove(request: HttpRequest, pk: int) -> HttpResponse:
    operations.remove(get_object_or_404(Recipient, pk=pk), str(user_of(request)))
    return redirect("admin:recipient_list")
