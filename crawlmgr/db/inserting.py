"""Inserting many rows. `bulk_create` prepares each value on its own, which costs several times the database's work."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

from crawlmgr.db.database import chunks, marks

_MAX_PARAMETERS = 10_000
_PLAIN = (models.IntegerField, models.FloatField, models.BooleanField, models.CharField, models.TextField)


def insert_values(
    model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]], tail: str = ""
) -> list[Any]:
    """Rows of values for these fields, which must have the fields' own types. Gives the rows that `tail` returns."""
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    converters = [(place, convert) for place, field in enumerate(fields) if (convert := _converter(field))]
    returned: list[Any] = []
    head = f'INSERT INTO "{model._meta.db_table}" ({", ".join(_column(model, name) for name in names)}) VALUES '
    with connection.cursor() as cursor:
        for chunk in chunks(rows, _MAX_PARAMETERS // len(fields)):
            values = [value for row in chunk for value in row]
            for place, convert in converters:
                column = slice(place, None, len(fields))
                values[column] = [None if value is None else convert(value) for value in values[column]]
            cursor.execute(f"{head}{', '.join([marks(fields)] * len(chunk))} {tail}", values)
            returned += cursor.fetchall() if cursor.description else []
    return returned


def insert_keyed(
    model: type[models.Model], names: Sequence[str], rows: Sequence[Sequence[Any]], update: Sequence[str] = ()
) -> list[int]:
    """The first field is a unique key. A row that has it already gets the fields in `update`. Gives the ids."""
    key, *changed = (_column(model, name) for name in (names[0], *update))
    changes = ", ".join(f"{column} = excluded.{column}" for column in changed)
    tail = f"ON CONFLICT ({key}) DO UPDATE SET {changes}" if update else ""
    ids = dict(insert_values(model, names, rows, f"{tail} RETURNING {key}, id"))  # in no promised order
    stored = _converter(model._meta.get_field(names[0])) or str
    return [ids[stored(row[0])] for row in rows]


def insert(objects: Sequence[models.Model], key: str, update: Sequence[str] = ()) -> None:
    """The same for objects, each of which gets its id."""
    if objects:
        meta = objects[0]._meta
        names = [key, *(field.attname for field in meta.concrete_fields if field.name not in (key, "id"))]
        ids = insert_keyed(meta.model, names, list(map(attrgetter(*names), objects)), update)
        for saved, pk in zip(objects, ids, strict=True):
            saved.pk, saved._state.adding = pk, False


def _column(model: type[models.Model], name: str) -> str:
    field: Any = model._meta.get_field(name)
    return f'"{field.column}"'


def _converter(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, (*_PLAIN, models.ForeignKey)):
        return None
    if isinstance(field, models.UUIDField) and not connection.features.has_native_uuid_field:
        return attrgetter("hex")
    return partial(field.get_db_prep_save, connection=connections[DEFAULT_DB_ALIAS])
