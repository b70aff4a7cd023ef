"""A site's field rules, with a preview that follows the typing."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from crawlmgr.accounts.models import Role
from crawlmgr.engine.library.trials import Trial
from crawlmgr.errors import Refused
from crawlmgr.web.forms import OnlyChanges, doubt
from crawlmgr.web.views import admin_view, back_with, sentence, show, user_of, wants_content_only
from sites.fields import LinesFormField
from sites.models import Site
from stages import actions, operations
from stages.on_demand import rule_previews

_EXAMPLES = {"field_rules": "title = h1\nprice number required = .price\nlink url = a::attr(href)"}

_EMPTY = "These rules give no {} on any page tried, so nothing was saved. Save and extract again if you mean it."


class RulesForm(OnlyChanges, forms.ModelForm[Site]):
    url = forms.CharField(label="Pages", required=False, help_text="A stored page's URL, or a part such as /products/.")

    class Meta:
        model = Site
        fields = rule_previews.OPTIONS

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.widget.attrs |= {"spellcheck": "false", "autocomplete": "off", "placeholder": _EXAMPLES.get(name, "")}
            if isinstance(field, LinesFormField):
                field.widget.attrs["rows"] = 5 if name == "field_rules" else 2


@admin_view("sites/<slug:slug>/rules/", get=Role.OPERATOR, post=Role.OPERATOR)
def site_rules(request: HttpRequest, slug: str) -> HttpResponse:
    site = get_object_or_404(Site, slug=slug)
    form = RulesForm(request.POST if request.method == "POST" else None, instance=site)
    if form.is_valid() and "save" in request.POST:
        return _save(request, form)
    context: dict[str, Any] = {"form": form, "site": site, "only_preview": wants_content_only(request)}
    if not form.errors:
        try:
            found = rule_previews.preview(site, form.cleaned_data["url"] if form.is_bound else "")
            context |= {"found": found, "pages": [(trial, *_table(trial)) for trial in found.pages]}
        except Refused as error:
            context["nothing"] = sentence(error)
    if form.is_valid() and "rerun" in request.POST:
        lacking = _lacking(site, [trial for trial, *_ in context.get("pages", ())])
        if not (lacking and (asked := doubt(request.POST, _EMPTY.format(lacking)))):
            return _save(request, form)
        context["doubt"] = asked
    return show(request, "rules", "Field rules", section="sites", above=site, **context)


def _lacking(site: Site, trials: list[Trial]) -> str:
    """What none of the pages gives. Fields alone make a record, so a selector can lose the text and leave the count."""
    if trials and not any(trial.records for trial in trials):
        return "record"
    selects_text = site.content_selector or site.remove_selectors
    return "text" if trials and selects_text and not any(one.text for trial in trials for one in trial.items) else ""


def _save(request: HttpRequest, form: RulesForm) -> HttpResponse:
    user = user_of(request)
    site = actions.save_site(user, form.instance.pk, {name: form.cleaned_data[name] for name in rule_previews.OPTIONS})
    messages.success(request, "Saved the rules.")
    if "rerun" not in request.POST:
        return redirect("admin:site_rules", site.slug)
    try:
        run = operations.latest_run(site)
        actions.rerun(user, run, "extract", failed_only=False)
    except Refused as error:
        return back_with(request, error, "admin:site_rules", site.slug)
    return redirect("admin:run_detail", run.pk)


def _table(trial: Trial) -> tuple[list[str], list[tuple[Any, list[str]]]]:
    """The names of the fields, and each item with its values."""
    names = list(dict.fromkeys(name for item in trial.items for name in item.fields))
    return names, [(item, [_shown(item.fields.get(name)) for name in names]) for item in trial.items]


def _shown(value: Any) -> str:
    return "" if value in (None, []) else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
