"""Filling an empty system from a backup. Whatever step is cut off, the whole can be repeated."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from typing import IO

from django.apps import apps
from django.core.management import call_command
from django.db import connection

from crawlmgr.db import database, migrating
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.version import __version__
from crawlmgr.errors import Refused
from crawlmgr.storage import Place, places
from crawlmgr.system.backups import loading, manifests, parts, pool, schema, takedowns
from crawlmgr.system.backups.manifests import Manifest
from stages.execution import workers
from stages.models import Entry, Run, StageRun, Worker

# Tables that have rows in a system that nobody has used yet, by prefix. Add any that a migration fills.
SELF_FILLED = (
    "django_migrations",
    "django_content_type",
    "auth_permission",
    "auth_group",
    "django_celery_beat_",
    "axes_",
)
# It exists from the commit of the rows until the last step, and names the backup that they came from.
MARK = "unfinished_restore"


def restore(place: Place, manifest: Manifest, say: Callable[[str], None] = lambda step: None) -> None:
    with migrating.opening():  # or another command would migrate the tables under us
        if (loaded := _loaded()) is None:
            _fill(place, manifest, say)
        elif loaded == manifest.name:
            say("An earlier attempt has loaded the rows and files")
        else:
            raise Refused(f"a restore of another backup is unfinished here; end it with --backup {loaded}")
        if not migrating.is_migrated():
            say("Bringing the database up to date")
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        takedowns.take_in(place)
        with database.writing(), connection.cursor() as cursor:
            _hand_back_work()
            cursor.execute(f"DROP TABLE {MARK}")


def verify(place: Place, manifest: Manifest) -> None:
    """Raises `Refused` unless this version could restore the backup. It reads every byte, and writes nothing."""
    _schema_of(manifest)
    for part in manifest.row_parts:
        parts.fetch(place, manifests.part_path(manifest.name, part.name), part.sha256).close()
    pool.verify(place, manifest)


def _fill(place: Place, manifest: Manifest, say: Callable[[str], None]) -> None:
    """The database is touched only when all else has proved sound, and gets its rows in one transaction."""
    then = _schema_of(manifest)
    models = then.models()
    _require_empty(models)
    _require_idle()
    tables = [table for table in manifest.tables if table.name in models]
    with ExitStack() as stack:
        say(f"Checking {len(tables)} tables")
        dumps = {table.name: stack.enter_context(parts.Scratch()) for table in tables}
        _gather(place, manifest, dumps)
        say(f"Copying {manifest.files.count:,} files")
        pool.restore(place, manifest, places.own_storage())

        say(f"Loading {manifest.rows:,} rows")
        _require_empty(models)  # copying may have taken hours
        then.build(replacing=schema.own_tables(also=models))
        with loading.in_bulk([table.name for table in tables]), connection.cursor() as cursor:
            for table in tables:
                loading.load(models[table.name], table, dumps[table.name])
            cursor.execute(f"CREATE TABLE {MARK} (backup text)")
            cursor.execute(f"INSERT INTO {MARK} VALUES (%s)", [manifest.name])


def _gather(place: Place, manifest: Manifest, dumps: Mapping[str, IO[bytes]]) -> None:
    """Each table's rows from all parts. Zstandard frames can simply be joined."""
    for dump in dumps.values():
        parts.write([], dump)
    for part in manifest.row_parts:
        with parts.fetch(place, manifests.part_path(manifest.name, part.name), part.sha256) as file:
            for table, (start, end) in (part.spans or {part.name: [0, file.seek(0, os.SEEK_END)]}).items():
                file.seek(start)
                for at in range(start, end, MEBIBYTE) if table in dumps else ():
                    dumps[table].write(file.read(min(MEBIBYTE, end - at)))


def _schema_of(manifest: Manifest) -> schema.Schema:
    then = schema.Schema(manifest.migrations)
    installed = {app.label for app in apps.get_app_configs()}
    # An app that an older version had was dropped on purpose. One that a newer version has must not be lost.
    is_older = _numbers(manifest.version) < _numbers(__version__)
    if unknown := [name for name in then.unknown if name.partition(".")[0] in installed or not is_older]:
        raise Refused(
            f"crawlmgr {__version__} does not have the backup's migration {unknown[0]}; "
            f"restore it with crawlmgr {manifest.version}, which made it"
        )
    return then


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _require_empty(tables: Collection[str]) -> None:
    with connection.cursor() as cursor:
        for table in schema.own_tables(also=tables):
            if table not in schema.LEFT_OUT and not table.startswith(SELF_FILLED):
                cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
                if cursor.fetchone():
                    raise Refused(
                        f"this system is not empty (the table {table} has rows); "
                        "restore into a new CRAWLMGR_HOME or a new database"
                    )


def _require_idle() -> None:
    has_workers = Worker._meta.db_table in connection.introspection.table_names()
    if has_workers and (name := workers.alive().values_list("name", flat=True).first()):
        raise Refused(f"the worker {name} is running; stop all of crawlmgr's processes before a restore")


def _loaded() -> str | None:
    if MARK not in connection.introspection.table_names():
        return None
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT backup FROM {MARK}")
        name: str = cursor.fetchone()[0]
    return name


def _hand_back_work() -> None:
    """No worker died of the pages that were in flight, so they are not to be suspected."""
    unfinished = Run.objects.filter(finished_at=None)
    Entry.objects.filter(run__in=unfinished, status=Entry.Status.IN_FLIGHT).update(status=Entry.Status.WAITING)
    unfinished.filter(status__in=Run.ACTIVE).update(wake_at=database.now(), resends=0)
    StageRun.objects.filter(run__in=unfinished).update(cursor={})  # the files that it names are in no backup
