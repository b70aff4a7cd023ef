"""Changing sites' options on a user's behalf, one site or thousands."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from crawlmgr.accounts.models import Event, User
from crawlmgr.db import database
from sites import rights, validators
from sites.models import Site
from sites.options import OPTIONS
from sites.schedules import Frequency

NAMES = [option.name for option in OPTIONS]
SECRETS = [option.name for option in OPTIONS if option.secret]
# The others tell one site from the next, or have an action of their own.
BULK_OPTIONS = [option for option in OPTIONS if option.name not in ("start_urls", "name", "slug", "tags", "paused")]


def edited(before: Site | None, values: Mapping[str, Any], user: User | None) -> Site:
    """A checked copy with these values, or a new site. Nothing is saved. A command has no user, and may do all."""
    site = copy.copy(before) if before else Site()
    if before and values.get("slug", before.slug) != before.slug:
        raise ValidationError({"slug": "Record ids derive from it, so it cannot change."})
    for name, value in values.items():
        setattr(site, name, value)
    if values.get("cron") and "frequency" not in values:
        site.frequency = Frequency.CRON
    site.full_clean(exclude=set(NAMES) - {*values, "start_urls"}, validate_unique=not before)
    if user and not user.is_admin and (refused := rights.overstepped(before, site)):
        raise PermissionDenied("; ".join(f"{name}: {why}" for name, why in refused.items()))
    return site


def change_all(ids: Iterable[int], values_for: Callable[[Site], Mapping[str, Any]], user: User) -> int:
    """All or nothing. Returns how many sites it changed."""
    count = 0
    with database.writing():
        for chunk in database.chunks(sorted(ids)):
            changed, events, names = [], [], {"next_run_at"}
            for before in Site.objects.filter(id__in=chunk).order_by("id").select_for_update(no_key=True):
                site = edited(before, values_for(before), user)
                if differing := differences(before, site):
                    site.complete()
                    names.update(differing)
                    changed.append(site)
                    events.append(change_event(user, before, site))
            Site.objects.bulk_create(changed, update_conflicts=True, unique_fields=["id"], update_fields=names)
            Event.objects.bulk_create(events)
            count += len(changed)
    return count


def tag(ids: Iterable[int], user: User, *, add: Iterable[str] = (), remove: Iterable[str] = ()) -> int:
    added, removed = validators.tags(add), validators.tags(remove)
    return change_all(ids, lambda site: {"tags": [t for t in [*site.tags, *added] if t not in removed]}, user)


def differences(before: Site, site: Site) -> list[str]:
    return [name for name in NAMES if getattr(before, name) != getattr(site, name)]


def describe(before: Site | None, site: Site) -> str:
    """For the audit log."""
    if before is None:
        given = [name for name in differences(Site(), site) if name not in ("name", "slug")]
        return "; ".join(f"{name}: {_shown(site, name)}" for name in given)
    return "; ".join(f"{name}: {_shown(before, name)} → {_shown(site, name)}" for name in differences(before, site))


def change_event(user: User, before: Site | None, site: Site) -> Event:
    return Event(user=str(user), action="changed", site=site.slug, detail=describe(before, site))


def _shown(site: Site, name: str) -> str:
    value = getattr(site, name)
    if value and name in SECRETS:
        return "set"
    return (", ".join(value) if isinstance(value, list) else "" if value is None else str(value))[:300] or "none"
