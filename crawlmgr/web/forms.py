"""What the admin's forms share, so that each saves what was typed into it and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.urls import reverse_lazy
from django.utils.html import format_html, format_html_join
from unfold.widgets import UnfoldAdminTextInputWidget

from crawlmgr.engine import urls


class OnlyChanges(forms.BaseForm):
    """The page carries what each field held at first. One that was left so keeps what has been stored since."""

    instance: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = bool(self.instance.pk and not (field.disabled or hasattr(field, "is_secret")))

    def is_edited(self, name: str) -> bool:
        if name not in self.fields:
            return False
        if self._has_first(name):
            return name in self.changed_data
        return self.fields[name].has_changed(self[name].initial, self[name].data)

    def full_clean(self) -> None:
        left = [field for name, field in self.fields.items() if self._has_first(name) and not self.is_edited(name)]
        for field in left:
            field.disabled = True  # so Django takes the stored value
        try:
            super().full_clean()
        finally:
            for field in left:
                field.disabled = False

    def _has_first(self, name: str) -> bool:
        return self.fields[name].show_hidden_initial and self.add_initial_prefix(name) in self.data


@dataclass(frozen=True)
class Doubt:
    """Asked in the form, by `parts/doubt.html`. Sending the form again answers it."""

    text: str

    @property
    def key(self) -> str:
        return urls.digest(self.text)


def doubt(data: Mapping[str, Any], text: str) -> Doubt | None:
    """None once the user has seen just this."""
    return None if data.get("sure") == Doubt(text).key else Doubt(text)


def faults_of(form: forms.BaseForm) -> list[str]:
    """For an answer that is shown apart from the fields."""
    of_fields = [f"{field.label}: {field.errors[0]}" for field in form if field.errors]
    return [*map(str, form.non_field_errors()), *of_fields]


class TimeZoneInput(UnfoldAdminTextInputWidget):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__({"list": "time-zones", "autocomplete": "off"})

    def render(self, *args: Any, **kwargs: Any) -> str:
        return format_html('{}<datalist id="time-zones">{}</datalist>', super().render(*args, **kwargs), _zones())


class CronInput(UnfoldAdminTextInputWidget):  # type: ignore[misc]
    """The script shows the next times under it."""

    def __init__(self) -> None:
        super().__init__({"data-times": reverse_lazy("admin:cron_times"), "spellcheck": "false", "autocomplete": "off"})


@cache
def _zones() -> str:
    names = ["UTC", *sorted(name for name in available_timezones() if "/" in name)]
    return format_html_join("", '<option value="{}">', ([name] for name in names))
