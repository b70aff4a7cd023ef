"""What can be done to the ticked sites. An action that needs more input shows a form, which posts back to the list."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from crawlmgr.web.formatting import counted
from crawlmgr.web.views import show, user_of
from sites import downloads, editing
from sites.admin.forms import OptionsForm, TagsForm
from sites.models import Site
from sites.options import Group, Option
from stages import actions
from stages.admin import records
from stages.upkeep import deletion

NAMES_SHOWN = 8

ACTIONS: list[Callable[..., Any]] = []


def _action(description: str, permission: str = "change") -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def add(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def act(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> Any:
            return function(model_admin, request, _confirmed(request, sites))

        ACTIONS.append(admin.action(description=description, permissions=[permission])(act))
        return function

    return add


@_action("Run now")
def run_now(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> None:
    runs = actions.run_now(user_of(request), _plain(sites))
    messages.success(request, f"Queued {counted(len(runs), 'run')}.")


@_action("Pause")
def pause(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> None:
    actions.pause(user_of(request), chosen := _plain(sites))
    messages.success(request, f"Paused {counted(len(chosen), 'site')}.")


@_action("Resume")
def resume(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> None:
    actions.resume(user_of(request), chosen := _plain(sites))
    messages.success(request, f"Resumed {counted(len(chosen), 'site')}.")


@_action("Tag…")
def tag(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> HttpResponse | None:
    form = TagsForm(_answer(request))
    return _change(request, sites, "Tag", form, lambda ids: editing.tag(ids, user_of(request), **form.cleaned_data))


@_action("Reschedule…")
def reschedule(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> HttpResponse | None:
    options = [option for option in editing.BULK_OPTIONS if option.group is Group.SCHEDULE]
    return _set_options(request, sites, "Reschedule", options)


@_action("Change other options…")
def change(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> HttpResponse | None:
    return _set_options(request, sites, "Change", [o for o in editing.BULK_OPTIONS if o.group is not Group.SCHEDULE])


@_action("Export records…", "view")
def export(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> HttpResponse:
    form = records.ExportForm(_answer(request))
    if form.is_valid():
        return records.start_export(request, sites, form.cleaned_data["format"])
    return _ask(request, sites, "Export", form=form)


@_action("Download as a site list", "view")
def download_list(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> HttpResponseBase:
    return downloads.site_list(_plain(sites), "csv")


@_action("Delete…")
def delete(model_admin: Any, request: HttpRequest, sites: QuerySet[Site]) -> HttpResponse | None:
    return delete_if_confirmed(request, sites)


def delete_if_confirmed(request: HttpRequest, sites: QuerySet[Site]) -> HttpResponse | None:
    if not _answer(request):
        return _ask(request, sites, "Delete", holdings=deletion.holdings(sites))
    actions.delete(user_of(request), chosen := _plain(sites))
    messages.success(request, f"Deleted {counted(len(chosen), 'site')}. The files are removed in the background.")
    return None


def _set_options(request: HttpRequest, sites: QuerySet[Site], verb: str, options: list[Option]) -> HttpResponse | None:
    user = user_of(request)
    offered = [option for option in options if user.is_admin or not option.admin_only]
    form = OptionsForm(offered, _answer(request), request.FILES if _answer(request) else None)
    return _change(request, sites, verb, form, lambda ids: editing.change_all(ids, lambda site: form.values, user))


def _change(
    request: HttpRequest, sites: QuerySet[Site], verb: str, form: BaseForm, apply: Callable[[list[int]], int]
) -> HttpResponse | None:
    if form.is_valid():
        try:
            changed = apply(list(sites.values_list("id", flat=True)))
        except ValidationError as error:
            form.add_error(None, error.messages)
        else:
            messages.success(request, f"Changed {counted(changed, 'site')}.")
            return None
    return _ask(request, sites, verb, form=form)


def _ask(request: HttpRequest, sites: QuerySet[Site], verb: str, **context: Any) -> HttpResponse:
    kept = ("action", "select_across", ACTION_CHECKBOX_NAME)
    selection = [(name, value) for name in kept for value in request.POST.getlist(name)]
    ids = list(sites.values_list("id", flat=True))
    selection.append(("ids", ",".join(map(str, ids))))
    count, named = len(ids), list(sites[:NAMES_SHOWN])
    title = f"{verb} {named[0] if count == len(named) == 1 else counted(count, 'site')}"
    context |= {"verb": verb, "selection": selection, "named": named, "more": count - len(named)}
    return show(request, "bulk", title, section="sites", **context)


def _confirmed(request: HttpRequest, sites: QuerySet[Site]) -> QuerySet[Site]:
    """Those that the question named. The list's filter may match others by the time of the answer."""
    if "ids" not in request.POST:
        return sites
    return Site.objects.filter(id__in=[int(pk) for pk in re.findall("[0-9]{1,18}", request.POST["ids"])])


def _answer(request: HttpRequest) -> Any:
    return request.POST if "confirmed" in request.POST else None


def _plain(sites: QuerySet[Site]) -> list[Site]:
    return list(sites.select_related(None))
