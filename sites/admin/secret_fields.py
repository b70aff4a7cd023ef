"""Fields that never show a secret, and yet keep one that was typed when the form comes back with an error."""

from contextlib import suppress
from typing import Any

from django import forms
from django.utils.html import format_html
from unfold import widgets

from sites import secrets
from sites.models import Site

REMOVE = "none"  # typed in place of a secret


class Typed(str):
    """Sent with this form, as opposed to stored."""


class SecretInput(widgets.UnfoldAdminTextareaWidget):  # type: ignore[misc]
    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        with suppress(secrets.Unreadable):
            return str(data.get(name, "").strip() or secrets.reveal(data.get(f"{name}-typed", "")))
        return ""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> str:
        if not value:
            return str(super().render(name, "", attrs, renderer))
        hint = "To be removed" if value == REMOVE else "Typed, and kept for saving"
        box = super().render(name, "", {**(attrs or {}), "placeholder": f"{hint}. Or type another."}, renderer)
        return format_html("{}{}", box, _carried(name, secrets.seal(value)))


class WriteOnlyField(forms.CharField):
    widget: Any = SecretInput({"rows": 1, "autocomplete": "off", "spellcheck": "false", "data-secret": True})
    is_secret = True

    def bound_data(self, data: Any, initial: Any) -> Any:
        return "" if self.disabled else Typed(data)

    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, Typed) else ""

    def note_stored(self) -> None:
        self.widget.attrs["placeholder"] = f"Set. Leave this empty to keep it, or type {REMOVE}."


class ExportInput(forms.FileInput):
    is_stored = False

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        given = REMOVE if data.get(f"{name}-remove") else data.get(name) or data.get(f"{name}-typed", "")
        return files.get(name) or given

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        box = super().render(name, None, attrs, renderer)
        if value and value != REMOVE:
            return format_html("{}<small>A file is chosen, and kept for saving.</small>{}", box, _carried(name, value))
        remove = '{}<label class="cm-row"><input type="checkbox" name="{}-remove"{}>Remove the stored one</label>'
        return format_html(remove, box, name, " checked" if value else "") if self.is_stored else box


class ExportFileField(WriteOnlyField):
    """Its value is sealed at once, as the page can carry only the part of the file that is kept."""

    widget = ExportInput({"accept": ".zip", "class": "cm-input cm-file"})

    def to_python(self, value: Any) -> str:
        field: Any = Site._meta.get_field("linkedin_export")
        return REMOVE if value == REMOVE else str(field.clean(value, None))

    def bound_data(self, data: Any, initial: Any) -> Any:
        with suppress(forms.ValidationError):
            return super().bound_data(self.to_python(data), initial)
        return ""

    def note_stored(self) -> None:
        self.widget.is_stored = True


def _carried(name: str, sealed: str) -> str:
    return format_html('<input type="hidden" name="{}-typed" value="{}">', name, sealed)
