"""`tick` starts due sites, wakes parked runs and finds stalled ones. Any number may run at once, or be skipped."""

import logging
import random
from collections.abc import Collection
from datetime import datetime

from django.conf import settings
from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet, Value
from django.db.models.functions import Concat

from crawlmgr.db import database
from sites.models import Site
from stages import live
from stages.execution import lifecycle, runs
from stages.models import Lease, Run

log = logging.getLogger(__name__)

_ADVISORY_LOCK = 0x6372_6177_6C6D


def tick(only: Collection[int] | None = None) -> list[Run]:
    """The runs that need a message now. Given run ids, it sees to those alone and starts no others."""
    if only is None:
        live.note_tick()
    elif not _may_need_waking(only):
        return []
    with database.writing():
        if not _alone():
            return []
        now = database.now()
        unfinished = Run.objects.filter(status__in=Run.UNFINISHED)
        if only is None:
            _start_due(now)
        else:
            unfinished = unfinished.filter(id__in=only)
        _wake(unfinished, now)
        return _unattended(unfinished, now)


def _may_need_waking(run_ids: Collection[int]) -> bool:
    """A command's loop asks after every slice, and building `tick`'s queries costs more than a small slice does."""
    waiting = f"SELECT id FROM {Run._meta.db_table} WHERE status = %s OR (status IN (%s, %s) AND wake_at <= %s)"
    found = database.query(waiting, Run.Status.PARKED.value, *(one.value for one in Run.ACTIVE), database.now())
    return not {pk for (pk,) in found}.isdisjoint(run_ids)


def _alone() -> bool:
    return connection.vendor == "sqlite" or database.query("SELECT pg_try_advisory_xact_lock(%s)", _ADVISORY_LOCK)[0][0]


def _start_due(now: datetime) -> None:
    """A site that finds no place, or is still running, stays due. So a missed run happens once, when it can."""
    places = settings.MAX_ACTIVE_RUNS - Run.objects.filter(status__in=Run.ACTIVE, slot__isnull=False).count()
    due = Site.objects.filter(next_run_at__lte=now, paused=False).order_by("-priority", "next_run_at")
    idle = due.exclude(Exists(Run.objects.filter(site=OuterRef("pk"), finished_at=None)))
    # "Run now" locks the site too. What it committed just before the lock was taken shows only in a second look.
    sites = list(idle.select_for_update(skip_locked=True, no_key=True)[: max(places, 0)])
    if not sites:
        return
    earlier = Run.objects.filter(site__in=sites)
    running = set(earlier.filter(finished_at=None).values_list("site_id", flat=True))
    used = set(earlier.filter(slot__in={site.next_run_at for site in sites}).values_list("site_id", "slot"))
    sites = [site for site in sites if site.pk not in running]
    fresh = [Run(site=site, slot=site.next_run_at) for site in sites if (site.pk, site.next_run_at) not in used]
    lifecycle.create(fresh, now)
    for site in sites:
        Site.objects.filter(pk=site.pk).update(next_run_at=site.schedule.after(now))


def _wake(unfinished: QuerySet[Run], now: datetime) -> None:
    parked = unfinished.filter(status=Run.Status.PARKED)
    woken = list(parked.filter(wake_at__lte=now).values_list("id", flat=True))
    leased = Lease.objects.filter(name=Concat(Value("host:"), OuterRef("waiting_for")), expires_at__gt=now)
    wanted = parked.filter(waiting_for__gt="").order_by().values_list("waiting_for", flat=True).distinct()
    for host in wanted.exclude(Exists(leased)):
        woken += next_in_line(host).values_list("id", flat=True)[:1]
    for ids in database.chunks(woken):
        Run.objects.filter(id__in=_free(Run.objects.filter(id__in=ids, status=Run.Status.PARKED))).update(
            status=Run.Status.RUNNING, wake_at=now, resends=0
        )


def next_in_line(host: str) -> QuerySet[Run]:
    waiting = Run.objects.filter(waiting_for=host, status__in=[*Run.ACTIVE, Run.Status.PARKED])
    return waiting.order_by("waiting_since", "id")


def _unattended(unfinished: QuerySet[Run], now: datetime) -> list[Run]:
    """A queued message cannot be told from a lost one, so each resend waits longer and outdates those before it."""
    at_work = Lease.objects.filter(run=OuterRef("pk"), name__startswith="run:", expires_at__gt=now)
    overdue = unfinished.filter(status__in=Run.ACTIVE, wake_at__lte=now).exclude(Exists(at_work))
    found = list(Run.objects.filter(id__in=_free(overdue)).select_related("site"))
    chain = random.getrandbits(30)
    for resends in {run.resends for run in found}:
        for ids in database.chunks(run.pk for run in found if run.resends == resends):
            wake_at = now + runs.stall_time(resends)
            Run.objects.filter(id__in=ids).update(chain=chain, resends=resends + 1, wake_at=wake_at)
    for run in found:
        run.chain = chain
    return sorted(found, key=lambda run: (run.slot is not None, -run.site.priority, run.pk))


def _free(chosen: QuerySet[Run]) -> list[int]:
    """Locked, leaving out those that a slice has locked: a frozen worker must not hold up `tick`."""
    return list(chosen.select_for_update(skip_locked=True).order_by().values_list("id", flat=True))
