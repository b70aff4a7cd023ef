"""From a cell to a site's value and back, by the type of the column's field."""

import re
from datetime import UTC, datetime
from typing import Any

from django.db import models

from sites.fields import LinesField, to_lines
from sites.lists import notation
from sites.lists.columns import Column, plain
from sites.lists.rows import Cell, Unreadable, is_empty
from sites.models import Site

YES = {"yes", "y", "true", "t", "1", "1.0", "on", "x", "✓", "✔"}
NO = {"no", "n", "false", "f", "0", "0.0", "off"}
# A spreadsheet saves TRUE and FALSE in its own language.
YES |= {
    "wahr",
    "ja",
    "vrai",
    "oui",
    "verdadero",
    "sí",
    "vero",
    "verdadeiro",
    "waar",
    "sant",
    "sand",
    "prawda",
    "истина",
}
NO |= {"falsch", "nein", "faux", "non", "falso", "onwaar", "falskt", "falsk", "fałsz", "ложь"}
NOTHING = {"none", "null", "unlimited", "nolimit"}
INVISIBLE = " \t\r\n\xa0\u200b\u2060\ufeff"

# People put several of these on one line. Patterns may hold any character, so only a line break parts those.
_SEPARATORS = {
    "start_urls": re.compile(r"\s*[,;|]\s+|[,;|\s]+(?=https?://)", re.IGNORECASE),
    "further_hosts": re.compile(r"[,;|\s]+"),
}


def to_value(column: Column, cell: Cell) -> Any:
    """Raises `ValueError` with a message for the user. An empty cell means the default."""
    field = column.field
    if isinstance(cell, Unreadable):
        raise ValueError(cell.reason)
    if is_empty(cell):
        return field.get_default()
    if isinstance(field, LinesField):
        return _lines(column, cell)
    if isinstance(cell, list):
        raise ValueError("this takes one value, not a list")
    if isinstance(field, models.TextField):
        return str(cell)
    text = str(cell).strip(INVISIBLE)
    if field.null and plain(text) in NOTHING:
        return None
    if field.choices:
        return _choice(field, text)
    match field:
        case models.BooleanField():
            return _truth(text)
        case models.IntegerField():
            return notation.whole_number(cell if isinstance(cell, float) else text)
        case models.FloatField():
            return notation.number(text)
        case models.DateTimeField():
            return notation.moment(text)
    return text


def to_cell(column: Column, site: Site) -> Cell:
    value = getattr(site, column.name)
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()  # as text, since a spreadsheet's dates have no zone
    if value is None or isinstance(value, bool | int | float | list):
        return value
    return column.field.value_to_string(site)


def to_flat_cell(column: Column, site: Site) -> str | bool | int | float | None:
    """For tables, where a list is lines in one cell."""
    cell = to_cell(column, site)
    if isinstance(cell, list):
        text = "\n".join(cell)
        return text if _lines(column, text) == cell else f"{text}\n"
    assert not isinstance(cell, datetime | Unreadable)
    return cell


def _lines(column: Column, cell: Cell) -> list[str]:
    """A cell that has a line break is parted by line breaks alone."""
    if isinstance(cell, list):
        return to_lines(cell)
    text = str(cell)
    if not (separator := _SEPARATORS.get(column.name)):
        return to_lines(text)
    lines = to_lines(text if re.search("[\r\n]", text) else separator.split(text))
    lines = to_lines(line.strip(INVISIBLE) for line in lines)
    if spaced := next((line for line in lines if re.search(r"\s", line)), None):
        raise ValueError(f"{spaced[:80]!r} is not a URL or domain: it holds a space, which a URL writes as %20")
    return lines


def _choice(field: models.Field[Any, Any], text: str) -> Any:
    for value, label in field.flatchoices:
        if plain(text) in (plain(str(value)), plain(str(label))):
            return value
    raise ValueError(f"{text[:40]!r} is not one of {', '.join(str(value) for value, _ in field.flatchoices)}")


def _truth(text: str) -> bool:
    if text.casefold() not in YES | NO:
        raise ValueError(f"{text[:40]!r} is neither yes nor no")
    return text.casefold() in YES
