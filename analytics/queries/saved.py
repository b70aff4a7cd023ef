"""Saved queries."""

from analytics.models import SavedQuery
from analytics.queries import running, scope
from analytics.queries.query import Query
from crawlmgr.accounts import audit
from crawlmgr.db import database
from crawlmgr.errors import Refused


def save(name: str, query: Query, by: str) -> SavedQuery:
    """Replaces any query of that name."""
    running.check(query)
    values = {"query": scope.settled(query).given(), "created_by": by, "created_at": database.now()}
    SavedQuery(name=name.strip(), **values).clean_fields(exclude=["query"])
    with database.writing():
        audit.log(by, "saved a query", name.strip())
        return SavedQuery.objects.update_or_create(name=name.strip(), defaults=values)[0]


def delete(kept: SavedQuery, by: str) -> None:
    with database.writing():
        audit.log(by, "deleted a query", kept.name)
        kept.delete()


def get(name: str) -> Query:
    found = SavedQuery.objects.filter(name=name).first() if name.isprintable() else None
    if found is None:
        names = ", ".join(SavedQuery.objects.values_list("name", flat=True)[:30])
        raise Refused(f"there is no saved query {name!r}; {f'choose from {names}' if names else 'none is saved yet'}")
    return Query(**found.query)
