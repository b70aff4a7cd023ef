"""Carrying out an import plan."""

from typing import Any

from django.db import IntegrityError, connection, connections

from crawlmgr.db import database
from crawlmgr.errors import Refused
from sites.lists.columns import COLUMNS
from sites.lists.planning import ImportPlan
from sites.models import Site

OUTDATED = "the sites were changed while the list was being checked; nothing was imported, so try again"


def save_import(plan: ImportPlan) -> None:
    """All the rows that have no problem, or none. Afterwards the sites in `plan.added` have their ids."""
    if not plan.added and not plan.changed:
        return
    try:
        with database.writing():
            _lock_and_check(plan)
            _write([change.site for change in plan.added], [change.site for change in plan.changed])
            ids = dict(Site.objects.values_list("slug", "id"))
    except IntegrityError:
        raise Refused(OUTDATED) from None
    for change in plan.added:
        change.site.pk, change.site._state.adding = ids[change.site.slug], False


def _lock_and_check(plan: ImportPlan) -> None:
    """Lock the sites, and make sure that the plan overwrites nothing that happened since it was made."""
    current = {site.pk: site for site in Site.objects.select_for_update(no_key=True).order_by("id")}
    if plan.added and current.keys() - plan.known_ids:
        raise Refused(OUTDATED)
    for change in plan.changed:
        now, before = current.get(change.site.pk), change.before
        if not now or not before or any(getattr(now, name) != getattr(before, name) for name in COLUMNS):
            raise Refused(OUTDATED)
        if change.site.next_run_at == before.next_run_at:
            change.site.next_run_at = now.next_run_at  # `tick` may have moved it on


def _write(added: list[Site], changed: list[Site]) -> None:
    """One statement each. On SQLite, `bulk_create` would take one for every 30 sites."""
    fields = [field for field in Site._meta.concrete_fields if not field.primary_key]
    table, *names = map(connection.ops.quote_name, [Site._meta.db_table, *(str(field.column) for field in fields)])
    own = connections[connection.alias]  # the proxy costs more than preparing a value does

    def values(site: Site) -> list[Any]:
        return [field.get_db_prep_save(getattr(site, field.attname), own) for field in fields]

    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join(['%s'] * len(names))})",
            [values(site) for site in added],
        )
        cursor.executemany(
            f"UPDATE {table} SET {', '.join(f'{name} = %s' for name in names)} WHERE id = %s",
            [[*values(site), site.pk] for site in changed],
        )
