"""Bringing the database up to date without making every command pay for Django's migration machinery."""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection


def is_migrated() -> bool:
    if "django_migrations" not in connection.introspection.table_names():
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(_migration_files()) <= set(cursor.fetchall())


def migrate() -> None:
    with _locked("migrate.lock"):
        if connection.vendor == "sqlite" and not connection.introspection.table_names():
            _create_from_models()
        elif not is_migrated():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def opening() -> AbstractContextManager[None]:
    """Every command on this machine holds this lock for its first look at the database."""
    return _locked("open.lock")


@contextmanager
def _locked(name: str) -> Iterator[None]:
    with (settings.HOME / name).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _create_from_models() -> None:
    """A tenth of the time that replaying the migrations takes. A test checks that the two give the same database."""
    from django.db.migrations.recorder import MigrationRecorder

    applied = MigrationRecorder.Migration
    with connection.schema_editor() as editor:
        editor.create_model(applied)
        for model in apps.get_models():
            if model._meta.managed and not model._meta.proxy:
                editor.create_model(model)
        applied.objects.bulk_create(applied(app=app, name=name) for app, name in _migration_files())


def _migration_files() -> list[tuple[str, str]]:
    return [
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in sorted(Path(app.path, "migrations").glob("[0-9]*.py"))
    ]
