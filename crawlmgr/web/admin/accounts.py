"""Tokens, the audit log, and the first administrator."""

from typing import Any

from django import forms
from django.contrib import auth, messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from crawlmgr.accounts import tokens, users
from crawlmgr.accounts.filters import EventFilter
from crawlmgr.accounts.forms import AdministratorForm
from crawlmgr.accounts.models import Event, Role
from crawlmgr.db import database
from crawlmgr.web import paging
from crawlmgr.web.views import ANYONE, admin_view, show, user_of

_NEW_TOKEN = "new_token"


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, required=False)


@admin_view("tokens/", get=Role.VIEWER, post=Role.VIEWER)
def token_list(request: HttpRequest) -> HttpResponse:
    user, form = user_of(request), TokenForm(request.POST)
    if request.method == "POST" and form.is_valid():
        _, secret = tokens.create(user, form.cleaned_data["name"], user)
        # The next page shows it, so that a reload makes no second one. The session is stored, and so gets no secret.
        response = redirect("admin:token_list")
        cookie: dict[str, Any] = {"max_age": 60, "path": request.path, "secure": request.is_secure(), "httponly": True}
        response.set_signed_cookie(_NEW_TOKEN, secret, str(user.pk), samesite="Strict", **cookie)
        return response
    secret = request.get_signed_cookie(_NEW_TOKEN, "", str(user.pk), max_age=60)
    window = paging.newest_first(tokens.managed_by(user), request.GET.get("cursor", ""))
    page = show(request, "tokens", "API tokens", window=window, secret=secret, form=form)
    if secret:
        page.delete_cookie(_NEW_TOKEN, request.path, samesite="Strict")
    return page


@admin_view("tokens/<id:pk>/revoke/", post=Role.VIEWER)
def token_revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(tokens.managed_by(user_of(request)), pk=pk)
    tokens.revoke(token, user_of(request))
    messages.success(request, f"The token {token} no longer works.")
    return redirect("admin:token_list")


@admin_view("log/", get=Role.OPERATOR)
def event_list(request: HttpRequest) -> HttpResponse:
    events = EventFilter(request.GET, Event.objects.all()).qs
    return show(request, "events", "Audit log", window=paging.newest_first(events, request.GET.get("cursor", "")))


@admin_view("setup/<str:key>/", get=ANYONE, post=ANYONE)
def setup(request: HttpRequest, key: str) -> HttpResponse:
    form = AdministratorForm(request.POST or None)
    with database.writing():
        if not users.opens_setup(key):
            raise Http404("This link has expired, or there is an administrator already.")
        if form.is_valid():
            auth.login(request, form.save(), "django.contrib.auth.backends.ModelBackend")
            return redirect("admin:index")
    return show(request, "setup", "Create the administrator", form=form)
