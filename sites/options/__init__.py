"""A site option is a model field wrapped in `option`. Forms, API, command flags and site lists all derive from that."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeVar

from django.db import models

from sites.secrets import SecretField

FieldType = TypeVar("FieldType", bound=models.Field[Any, Any])


class Group(Enum):
    GENERAL = "General"
    SCHEDULE = "Schedule"
    SCOPE = "Scope"
    POLITENESS = "Politeness"
    EXTRACTION = "Extraction"
    ACCESS = "Access"


@dataclass(frozen=True)
class Option:
    field: models.Field[Any, Any]
    group: Group
    flag: str = ""  # of `crawl`, with the name of its value
    aliases: tuple[str, ...] = ()  # other headings that it has in site lists
    admin_only: bool = False

    @property
    def secret(self) -> bool:
        """Encrypted at rest, and write-only everywhere. A site's attribute holds the ciphertext."""
        return isinstance(self.field, SecretField)

    @property
    def name(self) -> str:
        return self.field.name


OPTIONS: list[Option] = []


def option(
    group: Group, field: FieldType, flag: str = "", aliases: tuple[str, ...] = (), admin_only: bool = False
) -> FieldType:
    OPTIONS.append(Option(field, group, flag, aliases, admin_only))
    return field
