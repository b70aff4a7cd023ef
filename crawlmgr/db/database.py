"""What SQLite and PostgreSQL need done differently."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager, nullcontext
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar
from uuid import UUID

from django.db import InterfaceError, OperationalError, connection, connections, transaction
from django.db.models import QuerySet
from django.db.utils import InternalError
from django.utils import timezone

from crawlmgr.engine.runtime import open_files

Item = TypeVar("Item")

OUTAGES = (OperationalError, InterfaceError, InternalError)

# SQLite's own wait for its one writer is a sleep and retry, under which some of 200 threads would starve.
_sqlite_writer = threading.RLock()


def _forget_pools() -> None:
    """A forked child must not use its parent's connections, and the pool's threads did not come with it."""
    getattr(type(connections["default"]), "_connection_pools", {}).clear()


os.register_at_fork(after_in_child=_forget_pools)


def trouble() -> str:
    """What lies behind one of the `OUTAGES`, as words that follow "the database"."""
    return f"cannot be opened, with {shortage}" if (shortage := open_files.shortage()) else "is unreachable"


@contextmanager
def writing() -> Iterator[None]:
    """A transaction. Make no network call inside one."""
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        yield


def let_go() -> None:
    """Give this thread's connection back to the pool before a wait."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()


def now() -> datetime:
    """The database's clock, which all workers share."""
    return timezone.now() if connection.vendor == "sqlite" else query("SELECT clock_timestamp()")[0][0]


def execute(statement: str, *values: object) -> int:
    """The number of rows that it changed. This is for what every slice does: the ORM takes five times as long."""
    with connection.cursor() as cursor:
        cursor.execute(statement, _stored(values))
        return int(cursor.rowcount)


def query(statement: str, *values: object) -> list[Any]:
    """As `execute`, but gives the rows, with their values as the driver reads them."""
    with connection.cursor() as cursor:
        cursor.execute(statement, _stored(values))
        return list(cursor.fetchall())


def marks(values: Sized) -> str:
    return f"({', '.join(['%s'] * len(values))})"


def _stored(values: Iterable[object]) -> list[Any]:
    moment = connection.ops.adapt_datetimefield_value
    return [one.hex if isinstance(one, UUID) else moment(one) if isinstance(one, datetime) else one for one in values]


def chunks(items: Iterable[Item], size: int = 500) -> Iterator[list[Item]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def in_pieces(rows: QuerySet[Any, Any], *fields: str, size: int = 2000) -> Iterator[list[Any]]:
    """Rows as `(id, *fields)` in bounded memory, with no cursor left open between pages."""
    last = 0
    while page := list(rows.filter(id__gt=last).order_by("id").values_list("id", *fields)[:size]):
        yield page
        last = page[-1][0]


def delete_in_pieces(rows: QuerySet[Any], check: Callable[[], None] = lambda: None) -> None:
    """SQLite has one writer, and other runs' leases must not expire behind it."""
    while True:
        check()
        with writing():
            if not rows.model.objects.filter(id__in=rows.values("id")[:20_000]).delete()[0]:
                return
