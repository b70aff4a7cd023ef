"""A recipe's options as fields of the API."""

from collections.abc import Iterable
from typing import Any

from django.utils.text import capfirst
from rest_framework import serializers

from analytics.datasets.options import Option

_FIELDS: dict[type, Any] = {
    bool: serializers.BooleanField,
    int: serializers.IntegerField,
    float: serializers.FloatField,
    str: serializers.CharField,
}


class _Texts(serializers.ListField):
    """A list, or one text with commas."""

    def to_internal_value(self, data: Any) -> list[Any]:
        return super().to_internal_value([data] if isinstance(data, str) else data)


class Strict(serializers.Serializer[Any]):
    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """A misspelt filter would let through what it was meant to drop."""
        if unknown := sorted(self.initial_data.keys() - self.fields.keys()):
            raise serializers.ValidationError(dict.fromkeys(unknown, "There is no such field."))
        return attrs


def with_fields(name: str, base: type[serializers.Serializer[Any]], options: Iterable[Option]) -> Any:
    """A serializer that has a field for each option. Null unsets one."""
    return type(name, (base,), {option.name: _field(option) for option in options})


def _field(option: Option) -> serializers.Field[Any, Any, Any, Any]:
    usual: dict[str, Any] = {"required": False, "allow_null": True, "help_text": f"{capfirst(option.help)}."}
    if option.kind is list:
        return _Texts(child=serializers.CharField(), **usual)
    if option.choices:
        return serializers.ChoiceField(option.choices, allow_blank=True, **usual)
    return _FIELDS[option.kind](**usual, **{"allow_blank": True} if option.kind is str else {})  # type: ignore[no-any-return]
