"""The forms for a site's options. All derive from `OPTIONS`."""

import copy
from collections.abc import Iterable
from typing import Any

from django import forms
from django.db import models
from django.utils.text import capfirst
from unfold import widgets

from sites import access, editing
from sites.fields import LinesField, LinesFormField
from sites.models import Site
from sites.options import OPTIONS, Group, Option

REMOVE = "none"  # typed in place of a secret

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


class TagsField(LinesFormField):
    widget = widgets.UnfoldAdminTextInputWidget

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value


class WriteOnlyField(forms.CharField):
    widget = widgets.UnfoldAdminTextareaWidget({"rows": 1, "autocomplete": "off", "spellcheck": "false"})

    def prepare_value(self, value: Any) -> str:
        return ""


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
        return WriteOnlyField(label=capfirst(field.verbose_name), help_text=field.help_text, required=False)
    if field.default is True:
        return field.formfield(form_class=OnUnlessSaidField)
    widget = next(widget for kind, widget in _WIDGETS.items() if isinstance(field, kind))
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


class SiteForm(forms.ModelForm[Site]):
    may_move_secrets = False  # to other hosts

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
        for name in self.fields.keys() & editing.SECRETS:
            if getattr(self.instance, name):
                self.fields[name].widget.attrs["placeholder"] = f"Set. Leave this empty to keep it, or type {REMOVE}."

    def clean(self) -> dict[str, Any]:
        super().clean()
        for name in self.cleaned_data.keys() & editing.SECRETS:
            typed = self.cleaned_data[name]
            self.cleaned_data[name] = "" if typed == REMOVE else typed or getattr(self.instance, name)
        return {name: _or_default(name, value) for name, value in self.cleaned_data.items()}

    def _post_clean(self) -> None:
        before = copy.copy(self.instance)
        super()._post_clean()  # type: ignore[misc]
        if not (self.errors or self.may_move_secrets):
            for name, why in access.sent_elsewhere(before, self.instance).items():
                self.add_error(name, why)


class OptionsForm(forms.Form):
    """For many sites at once: only the ticked options change."""

    def __init__(self, options: Iterable[Option], data: Any = None) -> None:
        super().__init__(data)
        self.options = list(options)
        for option in self.options:
            self.fields[option.name] = form_field(option.field)
            self.fields[f"set_{option.name}"] = forms.BooleanField(required=False, widget=widgets.UnfoldBooleanWidget)

    @property
    def rows(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[f"set_{option.name}"], self[option.name]) for option in self.options]

    @property
    def values(self) -> dict[str, Any]:
        ticked = (option.name for option in self.options if self.cleaned_data.get(f"set_{option.name}"))
        return {name: _or_default(name, self.cleaned_data.get(name)) for name in ticked}

    def clean(self) -> None:
        if not self.values:
            raise forms.ValidationError("Tick at least one option to change.")


class TagsForm(forms.Form):
    add = TagsField(label="Add these tags", required=False, help_text="Separated by commas.")
    remove = TagsField(label="Remove these tags", required=False)

    def clean(self) -> None:
        if not any(self.cleaned_data.values()):
            raise forms.ValidationError("Name a tag to add or to remove.")
