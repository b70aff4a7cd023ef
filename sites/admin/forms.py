"""The forms for a site's options. All derive from `OPTIONS`."""

import copy
from collections.abc import Iterable
from typing import Any

from django import forms
from django.db import models
from django.utils.text import capfirst
from unfold import widgets

from crawlmgr.engine import urls
from crawlmgr.web.forms import CronInput, Doubt, OnlyChanges, TimeZoneInput, doubt
from sites import access, editing
from sites.admin.secret_fields import REMOVE, ExportFileField, WriteOnlyField
from sites.fields import LinesField, LinesFormField
from sites.models import Site
from sites.options import OPTIONS, Group, Option
from sites.schedules import Frequency

EXPLANATIONS = {
    Group.GENERAL: "How the site is named and found.",
    Group.SCHEDULE: "When runs start by themselves, and which pages a run visits again.",
    Group.SCOPE: "Which URLs belong to the site. Patterns are searched anywhere in the URL, one pattern a line.",
    Group.POLITENESS: "How hard the site's hosts are pressed. robots.txt is always obeyed.",
    Group.EXTRACTION: "How pages become records. After a change, rerun extract: nothing is downloaded again.",
    Group.ACCESS: "For sites on your own network, or behind a login. Secrets are never shown again.",
}

_WIDGETS: dict[type[models.Field[Any, Any]], Any] = {
    models.BooleanField: widgets.UnfoldBooleanSwitchWidget,
    LinesField: widgets.UnfoldAdminTextareaWidget({"rows": 2}),
    models.TextField: widgets.UnfoldAdminTextareaWidget({"rows": 4}),
    models.IntegerField: widgets.UnfoldAdminIntegerFieldWidget,
    models.FloatField: widgets.UnfoldAdminDecimalFieldWidget,
    models.Field: widgets.UnfoldAdminTextInputWidget,
}
_OWN_WIDGETS: dict[str, Any] = {"cron": CronInput, "time_zone": TimeZoneInput}
_UNUSED_CRON = f"It counts only with the frequency “{Frequency.CRON.label}”. Choose that, or leave this empty."


class TagsField(LinesFormField):
    widget = widgets.UnfoldAdminTextInputWidget

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value


class OnUnlessSaidField(forms.TypedChoiceField):
    """A form that lacks a checkbox would turn it off."""

    widget = widgets.UnfoldAdminSelectWidget

    def __init__(self, **kwargs: Any) -> None:
        choices = [(True, "Yes"), (False, "No")]
        super().__init__(choices=choices, coerce=lambda value: value == "True", empty_value=None, **kwargs)


def form_field(field: models.Field[Any, Any]) -> Any:
    """Left empty, an option takes its default."""
    if field.name == "tags":
        return field.formfield(form_class=TagsField)
    if field.name in editing.SECRETS:
        kind = ExportFileField if isinstance(field, access.ExportField) else WriteOnlyField
        return kind(label=capfirst(field.verbose_name), help_text=field.help_text, required=False)
    if field.default is True:
        return field.formfield(form_class=OnUnlessSaidField)
    widget = _OWN_WIDGETS.get(field.name) or next(one for kind, one in _WIDGETS.items() if isinstance(field, kind))
    return field.formfield(
        widget=widgets.UnfoldAdminSelectWidget if field.choices else widget, required=_is_needed(field)
    )


def fieldsets(*, with_secrets: bool) -> list[tuple[str | None, dict[str, Any]]]:
    """What a site needs lies open, and each group of the other options has a tab."""
    needed = [option.name for option in OPTIONS if _is_needed(option.field)]
    others = [option for option in OPTIONS if option.name not in needed and (with_secrets or not option.secret)]
    tabs = [(group, [option.name for option in others if option.group is group]) for group in Group]
    return [
        (None, {"fields": needed, "description": "Only a start URL is needed. The defaults below suit most sites."}),
        *(
            (group.value, {"fields": names, "description": EXPLANATIONS.get(group, ""), "classes": ["tab"]})
            for group, names in tabs
        ),
    ]


def _is_needed(field: models.Field[Any, Any]) -> bool:
    return not field.blank and not field.has_default()


def _or_default(name: str, value: Any) -> Any:
    field: Any = Site._meta.get_field(name)
    return field.get_default() if value in (None, "") else value


class SiteForm(OnlyChanges, forms.ModelForm[Site]):
    may_move_secrets = False  # to other hosts
    is_for_saving = True
    doubt: Doubt | None = None

    class Meta:
        model = Site
        fields = [option.name for option in OPTIONS]
        formfield_callback = staticmethod(form_field)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "start_urls" in self.fields:
            self.fields["start_urls"].widget.attrs |= {
                "placeholder": "https://example.com/docs/",
                "spellcheck": "false",
            }
        for name, field in self.fields.items():
            if isinstance(field, WriteOnlyField) and getattr(self.instance, name):
                field.note_stored()

    def clean(self) -> dict[str, Any]:
        super().clean()
        for name in self.cleaned_data.keys() & editing.SECRETS:
            typed = self.cleaned_data[name]
            self.cleaned_data[name] = "" if typed == REMOVE else typed or getattr(self.instance, name)
        if self.cleaned_data.get("cron") and self.is_edited("cron"):
            if not (self.is_edited("frequency") or "frequency_is_chosen" in self.data):
                self.cleaned_data["frequency"] = Frequency.CRON
            elif self.cleaned_data.get("frequency") != Frequency.CRON:
                self.add_error("cron", _UNUSED_CRON)
        return {name: _or_default(name, value) for name, value in self.cleaned_data.items()}

    def _post_clean(self) -> None:
        before = copy.copy(self.instance)
        super()._post_clean()  # type: ignore[misc]
        if not (self.errors or self.may_move_secrets):
            for name, why in access.sent_elsewhere(before, self.instance).items():
                self.add_error(name, why)
        if self.is_for_saving and not self.errors and (known := _known(before, self.instance)):
            self.doubt = doubt(self.data, f"{known} Save again if you want both.")

    def is_valid(self) -> bool:
        return super().is_valid() and not self.doubt


def _known(before: Site, site: Site) -> str:
    """That another site starts where this one is about to, if one does."""
    for url in (url for url in site.start_urls if url not in before.start_urls):
        keys = {urls.key(url), urls.twin(urls.key(url))}
        nearby = Site.lasting().filter(start_urls__contains=urls.split(url).authority.removeprefix("www."))
        for slug, start_urls in nearby.exclude(pk=site.pk).values_list("slug", "start_urls"):
            if not keys.isdisjoint(map(urls.key, start_urls)):
                return f"The site {slug} starts at {url} already."
    return ""


class OptionsForm(forms.Form):
    """For many sites at once: only the ticked options change."""

    def __init__(self, options: Iterable[Option], data: Any = None, files: Any = None) -> None:
        super().__init__(data, files)
        self.options = list(options)
        for option in self.options:
            self.fields[option.name] = field = form_field(option.field)
            if isinstance(field, ExportFileField):
                field.note_stored()
            self.fields[f"set_{option.name}"] = forms.BooleanField(required=False, widget=widgets.UnfoldBooleanWidget)

    @property
    def rows(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[f"set_{option.name}"], self[option.name]) for option in self.options]

    @property
    def groups(self) -> list[tuple[str, list[tuple[forms.BoundField, forms.BoundField]], bool]]:
        """Each with its rows, and whether any of those is in use."""
        found: dict[Group, list[tuple[forms.BoundField, forms.BoundField]]] = {group: [] for group in Group}
        for option, row in zip(self.options, self.rows, strict=True):
            found[option.group].append(row)
        return [
            (group.value, rows, any(tick.value() or field.errors for tick, field in rows))
            for group, rows in found.items()
            if rows
        ]

    @property
    def values(self) -> dict[str, Any]:
        ticked = (option.name for option in self.options if self.cleaned_data.get(f"set_{option.name}"))
        values = {name: _or_default(name, self.cleaned_data.get(name)) for name in ticked}
        return values | {name: "" for name in values.keys() & editing.SECRETS if values[name] == REMOVE}

    def clean(self) -> None:
        if not self.values:
            raise forms.ValidationError("Tick at least one option to change.")
        for name in self.values.keys() & editing.SECRETS:
            if self.cleaned_data.get(name) == "":
                self.add_error(name, f"Give the new value, or {REMOVE} to remove the stored ones.")
        if self.values.get("cron") and self.values.get("frequency", Frequency.CRON) != Frequency.CRON:
            self.add_error("cron", _UNUSED_CRON)


class TagsForm(forms.Form):
    add = TagsField(label="Add these tags", required=False, help_text="Separated by commas.")
    remove = TagsField(label="Remove these tags", required=False)

    def clean(self) -> None:
        if not any(self.cleaned_data.values()):
            raise forms.ValidationError("Name a tag to add or to remove.")
