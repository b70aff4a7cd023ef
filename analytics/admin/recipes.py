"""A recipe's form, with a sample that follows the typing."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.text import capfirst, slugify

from analytics.datasets import evaluation, operations, options
from analytics.datasets.options import Group, Option, Options
from analytics.models import SavedRecipe
from crawlmgr.accounts.models import Role
from crawlmgr.errors import Refused
from crawlmgr.web import waiting
from crawlmgr.web.forms import CronInput, TimeZoneInput, faults_of
from crawlmgr.web.views import admin_view, back_with, sentence, show, user_of, wants_content_only

_FIELDS: dict[type, type[forms.Field]] = {bool: forms.BooleanField, int: forms.IntegerField, float: forms.FloatField}
_WIDGETS = {"schedule": CronInput, "time_zone": TimeZoneInput}
_HELP = {"to": "A folder of its own on the server, or s3://bucket/prefix. Without one, it stays here, for download."}


class RecipeForm(forms.Form):
    """Each field carries what it held at first, so that saving changes only what was edited here."""

    name = forms.CharField(max_length=100, required=False, show_hidden_initial=True)

    def __init__(self, data: Any, name: str, given: Options, *, is_admin: bool) -> None:
        super().__init__(data, initial={"name": name})
        for option in options.OPTIONS.values():
            if option.name != "to" or is_admin:
                self.fields[option.name] = field = _field(option)
                is_text = option.kind is list and not isinstance(field, forms.MultipleChoiceField)
                self.initial[option.name] = ", ".join(given.get(option.name, ())) if is_text else given.get(option.name)

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [
            (group, [self[one.name] for one in options.of_groups(group) if one.name in self.fields]) for group in Group
        ]

    def options_on(self, saved: SavedRecipe | None) -> Options:
        edited = {name: self.cleaned_data[name] for name in (self.changed_data if saved else self.fields)}
        return options.cleaned((saved.options if saved else {}) | edited)


def _field(option: Option) -> forms.Field:
    usual: dict[str, Any] = {"label": option.label, "required": False, "show_hidden_initial": True}
    usual["help_text"] = _HELP.get(option.name) or f"{capfirst(option.help)}."
    usual |= {"widget": _WIDGETS[option.name]} if option.name in _WIDGETS else {}
    names = (
        list(evaluation.known().values_list("name", flat=True)) if option.name == "decontaminate" else option.choices
    )
    if option.name == "decontaminate" or (names and option.kind is list):
        return forms.MultipleChoiceField(
            choices=[(one, one) for one in names], widget=forms.CheckboxSelectMultiple, **usual
        )
    if names:
        return forms.ChoiceField(choices=[("", "Default"), *((one, one) for one in names)], **usual)
    return _FIELDS.get(option.kind, forms.CharField)(**usual)


@admin_view("datasets/recipes/new/", get=Role.OPERATOR, post=Role.OPERATOR)
def recipe_add(request: HttpRequest) -> HttpResponse:
    tag, site = (request.GET.get(name, "").strip() for name in ("tag", "site"))
    return _edit(request, None, slugify(tag or site), {"tag": [tag] if tag else [], "sites": [site] if site else []})


@admin_view("datasets/recipes/<id:pk>/", get=Role.OPERATOR, post=Role.OPERATOR)
def recipe_edit(request: HttpRequest, pk: int) -> HttpResponse:
    saved = get_object_or_404(SavedRecipe, pk=pk)
    return _edit(request, saved, saved.name, saved.options)


@admin_view("datasets/recipes/<id:pk>/build/", post=Role.OPERATOR)
def recipe_build(request: HttpRequest, pk: int) -> HttpResponse:
    return _build(request, get_object_or_404(SavedRecipe, pk=pk))


@admin_view("datasets/recipes/<id:pk>/delete/", post=Role.OPERATOR)
def recipe_delete(request: HttpRequest, pk: int) -> HttpResponse:
    saved = get_object_or_404(SavedRecipe, pk=pk)
    operations.permit(user_of(request), saved.options, saved.options)
    try:
        operations.delete_recipe(saved, str(request.user))
    except Refused as error:
        return back_with(request, error, "admin:dataset_list")
    messages.success(
        request, f"Deleted {saved}." + (f" The files in {saved.options['to']} stay." if saved.place else "")
    )
    return redirect("admin:dataset_list")


def _edit(request: HttpRequest, saved: SavedRecipe | None, name: str, initial: Options) -> HttpResponse:
    user, data, context = user_of(request), request.POST.copy() or None, dict[str, Any]()
    faults = _store_uploads(request, data) if data else []
    form = RecipeForm(data, name, initial, is_admin=user.is_admin)
    try:
        if form.is_valid() and not faults:
            operations.permit(user, given := form.options_on(saved), saved.options if saved else None)
            if request.POST.keys() & {"save", "build"}:
                name = form.cleaned_data["name"] if not saved or "name" in form.changed_data else saved.name
                saved = operations.save(name, given, str(user), saved)
                messages.success(request, f"Saved {saved}.")
                return _build(request, saved) if "build" in request.POST else redirect("admin:dataset_list")
            context["sample"] = _sample(given)
    except (Refused, PermissionDenied) as error:
        faults.append(sentence(error))
    faults += faults_of(form)
    template = "analytics/parts/sample" if wants_content_only(request) else "analytics/recipe"
    title = f"Recipe {saved}" if saved else "New recipe"
    return show(request, template, title, section="datasets", form=form, saved=saved, faults=faults, **context)


def _store_uploads(request: HttpRequest, data: Any) -> list[str]:
    """At once, and ticked, since a browser forgets a chosen file when the form comes back with an error."""
    faults = []
    for file in request.FILES.getlist("uploads"):
        try:
            data.appendlist("decontaminate", evaluation.add(file.name or "", file, str(request.user)).name)
        except Refused as error:
            faults.append(sentence(error))
    return faults


def _sample(given: Options) -> Any:
    from analytics.datasets import sample

    with waiting.turn():
        operations.check(given)
        return sample.take(operations.snapshots_for(given), options.recipe_of(given, for_dataset=True))


def _build(request: HttpRequest, saved: SavedRecipe) -> HttpResponse:
    try:
        return redirect("admin:dataset_detail", operations.build(saved, str(request.user)).pk)
    except Refused as error:
        return back_with(request, error, "admin:dataset_list")
