"""Giving advice after a run, and closing it."""

import logging
import shlex
from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet

from crawlmgr.db import database
from crawlmgr.errors import Refused
from sites.models import Site
from sites.options import OPTIONS
from stages.advising import evidence, rules
from stages.models import Advice, Run

log = logging.getLogger(__name__)

Status = Advice.Status

_OPTIONS = {option.name: option for option in OPTIONS}


def consider(run: Run, records: int) -> Callable[[], None]:
    """Reads the run's fates, and gives the function that saves the result in the run's last transaction."""
    new = None if run.site.expires_at else _most_pressing(run, evidence.of_run(run, records))

    def save() -> None:
        earlier = all_open().filter(site=run.site_id)
        # The same change keeps its id, so that a page that was opened before this run can still apply it.
        same = [
            one.pk for one in earlier if new and (one.kind, one.option, one.value) == (new.kind, new.option, new.value)
        ]
        earlier.exclude(id__in=same).delete()
        if new and same:
            earlier.update(text=new.text, run=run)
        elif new and not run.site.advice.filter(status=Status.DISMISSED, kind=new.kind).exists():
            new.site, new.run = run.site, run
            new.save()

    return save


def _most_pressing(run: Run, seen: evidence.Evidence) -> Advice | None:
    dismissed = set(run.site.advice.filter(status=Status.DISMISSED).values_list("kind", flat=True))
    try:
        return next((one for one in rules.all_for(seen) if one.kind not in dismissed and is_news(run.site, one)), None)
    except database.OUTAGES:
        raise
    except Exception:  # a fault in a rule must not cost the run its records
        log.exception("No advice could be given")
        return None


def all_open() -> QuerySet[Advice]:
    return Advice.objects.filter(status=Status.OPEN).select_related("site")


def values(site: Site, advice: Advice) -> dict[str, Any]:
    """The option as it would be. A list keeps what it has now."""
    now = getattr(site, advice.option)
    return {advice.option: list(dict.fromkeys([*now, *advice.value])) if isinstance(now, list) else advice.value}


def is_news(site: Site, advice: Advice) -> bool:
    return bool(values(site, advice)[advice.option] != getattr(site, advice.option))


def close(advice: Advice, status: Advice.Status, by: str) -> None:
    """Call this in the transaction that acts on it."""
    if not all_open().filter(pk=advice.pk).update(status=status, closed_by=by):
        raise Refused(f"this advice for {advice.site.slug} is no longer open")
    advice.status, advice.closed_by = status, by


def change(advice: Advice) -> str:
    """As the admin and the API name it."""
    name = _OPTIONS[advice.option].field.verbose_name
    if isinstance(advice.value, list):
        return f"Add {' and '.join(advice.value)} to “{name}”"
    if advice.value is True:
        return f"Turn on “{name}”"
    return f"Set “{name}” to {advice.value:,}" if isinstance(advice.value, int) else f"Set “{name}” to {advice.value}"


def as_flags(advice: Advice) -> str:
    """As a command names it."""
    if not (flag := _OPTIONS[advice.option].flag):
        return change(advice)
    if advice.value is True:
        return flag
    given = advice.value if isinstance(advice.value, list) else [advice.value]
    return " ".join(f"{flag.split()[0]} {shlex.quote(str(value))}" for value in given)
