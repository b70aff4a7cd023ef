"""The tables that a set of migrations makes, and building them again in a later version."""

from collections.abc import Collection, Iterable
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.models import Model

Key = tuple[str, str]

# These describe the processes, feed, index and caches of one installation, and would mislead another.
LEFT_OUT = {
    "stages_capture",
    "stages_lease",
    "stages_worker",
    "stages_job",
    "stages_unit",
    "stages_routine",
    "stages_chorestate",  # its name in earlier versions
    "analytics_agentcrawl",
    "analytics_cachedwork",
    "analytics_epoch",
    "analytics_feedentry",
    "analytics_searchtable",
    "analytics_indexedsite",
    "django_session",
    "axes_accessattempt",
    "axes_accessattemptexpiration",
}


class _Loader(MigrationLoader):
    """Sees a backup's migrations as the applied ones, and so takes a squashed migration only where it fits them."""

    def __init__(self, applied: Iterable[Key]) -> None:
        self._applied: dict[Key, Any] = dict.fromkeys(applied)
        super().__init__(None)

    @property
    def applied_migrations(self) -> dict[Key, Any]:
        return self._applied

    @applied_migrations.setter
    def applied_migrations(self, from_database: object) -> None:
        pass


class Schema:
    def __init__(self, migrations: Iterable[str]) -> None:
        self._given = {(app, name) for app, _, name in (migration.partition(".") for migration in migrations)}
        self._loader = _Loader(self._given)
        graph = self._loader.graph
        ordered = dict.fromkeys(key for leaf in graph.leaf_nodes() for key in graph.forwards_plan(leaf))
        self._plan: list[Migration] = [
            self._loader.get_migration(*key) for key in ordered if key in self._loader.applied_migrations
        ]

    @classmethod
    def of_database(cls) -> "Schema":
        return cls(_names(MigrationRecorder(connection).applied_migrations()))

    @property
    def migrations(self) -> list[str]:
        """With those that a squashed one stands for."""
        return _names(key for step in self._plan for key in [(step.app_label, step.name), *step.replaces])

    @property
    def unknown(self) -> list[str]:
        """The given migrations that this version cannot apply."""
        return sorted(set(_names(self._given)) - set(self.migrations))

    def models(self) -> dict[str, type[Model]]:
        """By table, as the migrations left them."""
        state = ProjectState(real_apps=self._loader.unmigrated_apps)
        for step in self._plan:
            step.mutate_state(state, preserve=False)
        return {
            model._meta.db_table: model
            for model in state.apps.get_models(include_auto_created=True)
            if model._meta.managed and not model._meta.proxy and model._meta.app_label in self._loader.migrated_apps
        }

    def build(self, replacing: Collection[str]) -> None:
        """Drop some tables and migrate from nothing, since not every migration can be undone."""
        with connection.schema_editor() as editor:
            for table in replacing:
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
        executor = MigrationExecutor(connection)
        executor.recorder.ensure_schema()
        state = ProjectState(real_apps=self._loader.unmigrated_apps)
        for step in self._plan:
            state = executor.apply_migration(state, step)


def own_tables(also: Collection[str]) -> list[str]:
    """Those in the database that belong to crawlmgr, in this or another version."""
    current = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    current |= {"django_migrations", *also}
    prefixes = tuple(f"{app.label}_" for app in apps.get_app_configs())
    return [table for table in connection.introspection.table_names() if table in current or table.startswith(prefixes)]


def _names(keys: Iterable[Key]) -> list[str]:
    return sorted(f"{app}.{name}" for app, name in keys)
