"""Background work that belongs to no run, such as building an export. Like a slice, it runs under a lease."""

import functools
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from typing import ClassVar

from django.conf import settings
from django.db.models import F
from django.utils.module_loading import import_string

from crawlmgr.config import logs
from crawlmgr.db import database
from stages.execution import fates
from stages.execution.leases import Claim, Holder, LeaseLost, Stopped
from stages.models import ChoreState, Lease

log = logging.getLogger(__name__)

RETRY = timedelta(minutes=1)


class Chore(ABC):
    """List a subclass in the `CHORES` setting. One worker at a time runs it: at first, when due, and on `request`."""

    name: ClassVar[str]
    follows_commands: ClassVar[bool] = False  # so that it also gets done for a user who never runs `up`

    @abstractmethod
    def run(self, check: Callable[[], None]) -> datetime | None:
        """Do what is to be done, and say when to come again, if at all. It may be cut off at any point and repeated.

        Call `check` every few seconds: it raises when the work must stop.
        """


@functools.cache
def all_chores() -> dict[str, Chore]:
    chores = (import_string(path)() for path in settings.CHORES)
    return {chore.name: chore for chore in chores}


def request(name: str) -> None:
    """Have a chore run soon. In a transaction, this takes effect with it."""
    ChoreState.objects.filter(name=name).update(due_at=database.now(), requests=F("requests") + 1)


def do_due() -> None:
    """After a command that did the work itself."""
    for name in take_due([name for name, chore in all_chores().items() if chore.follows_commands]):
        do(name)


def take_due(among: Collection[str] | None = None) -> list[str]:
    """The chores to hand to a worker now. If none takes one up, it is due again a little later."""
    now, known = database.now(), dict(ChoreState.objects.values_list("name", "due_at"))
    due = [
        name
        for name in (all_chores() if among is None else among)
        if name not in known or ((at := known[name]) and at <= now)
    ]
    if due:
        with database.writing():
            ChoreState.objects.bulk_create((ChoreState(name=name) for name in due), ignore_conflicts=True)
            ChoreState.objects.filter(name__in=due).update(due_at=now + timedelta(seconds=settings.LEASE_SECONDS))
            at_work = set(
                Lease.objects.filter(name__startswith="chore:", expires_at__gt=now).values_list("name", flat=True)
            )
        due = [name for name in due if f"chore:{name}" not in at_work]
    return due


def do(name: str) -> None:
    holder, lease = Holder(), f"chore:{name}"
    try:
        with database.writing():
            if holder.claim(lease) is Claim.REFUSED:
                return
            state, _ = ChoreState.objects.get_or_create(name=name)
        outcome = _attempt(name, holder)
        with database.writing():
            if holder.release(lease):
                ChoreState.objects.filter(name=name).update(**outcome)
                ChoreState.objects.filter(name=name, requests__gt=state.requests).update(due_at=database.now())
    except (LeaseLost, *database.OUTAGES) as error:
        log.warning("The chore %s was cut off: %s", name, error)
    finally:
        holder.close()
        database.let_go()


def _attempt(name: str, holder: Holder) -> dict[str, object]:
    with logs.about(chore=name):
        try:
            return {"due_at": all_chores()[name].run(holder.carry_on), "done_at": database.now(), "error": ""}
        except Stopped:
            return {"due_at": database.now()}
        except (LeaseLost, *database.OUTAGES):
            raise
        except Exception as error:
            log.exception("The chore failed")
            return {"due_at": database.now() + RETRY, "error": fates.storable(f"{type(error).__name__}: {error}")}
