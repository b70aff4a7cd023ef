"""Reading a site's rows, or the tables that all sites share, as they are at one moment, while others go on writing."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from django.db import Error, connection
from django.db.models import AutoField, BinaryField, JSONField, Model

from crawlmgr.system.backups import parts
from crawlmgr.system.backups.manifests import Table
from sites.models import Site

BATCH_ROWS = 2000
BULKY_BATCH_ROWS = 50


@contextmanager
def one_moment() -> Iterator[None]:
    """Not `atomic`, which on SQLite would take the write lock and so stop every crawl."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")
        else:
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    try:
        if connection.vendor != "sqlite":
            connection.guard_transaction()  # type: ignore[attr-defined]
        yield
    finally:
        with suppress(Error), connection.cursor() as cursor:  # a lost connection has ended it already
            cursor.execute("ROLLBACK")


def dump(model: type[Model], file: IO[bytes], check: Callable[[], None], site_id: int | None = None) -> Table:
    """All rows, or one site's. In plain SQL, since making a model instance of each would take most of the time."""
    fields = _fields(model)
    size = BULKY_BATCH_ROWS if any(isinstance(field, BinaryField | JSONField) for field in fields) else BATCH_ROWS
    wanted = model._base_manager.filter(**({} if site_id is None else {str(way_to_site(model)): site_id}))
    query = wanted.order_by().values_list(*(field.attname for field in fields)).query.sql_with_params()

    def batches() -> Iterator[parts.Batch]:
        with connection.chunked_cursor() as cursor:
            cursor.execute(*query)
            while batch := cursor.fetchmany(size):
                check()
                yield batch

    return Table(model._meta.db_table, [str(field.column) for field in fields], parts.write(batches(), file), None)


def describe(model: type[Model], rows: int) -> Table:
    """Call this after the rows were read."""
    return Table(model._meta.db_table, [str(field.column) for field in _fields(model)], rows, _last_id(model))


def way_to_site(model: type[Model]) -> str | None:
    """The lookup from a row to the id of the site that it belongs to, if every row belongs to one."""
    ways = deque([(model, "")])
    while ways:
        at, way = ways.popleft()
        if at._meta.label == Site._meta.label:
            return f"{way}pk"
        for field in at._meta.local_concrete_fields:
            if field.is_relation and not field.null and field.related_model is not at:
                ways.append((cast(type[Model], field.related_model), f"{way}{field.name}__"))
    return None


def _fields(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.local_concrete_fields if not field.generated]


def _last_id(model: type[Model]) -> int | None:
    table, key = model._meta.db_table, model._meta.pk
    if not isinstance(key, AutoField):
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            sequence = [connection.ops.quote_name(table), key.column]
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s)::regclass)", sequence)
        last: int | None = cursor.fetchone()[0]
    return last
