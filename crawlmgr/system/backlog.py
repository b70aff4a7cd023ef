"""Work that waits, and the workers that could take it, as SQL has them."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Exists, Min, OuterRef

from crawlmgr.db import database
from sites.models import Site
from stages.execution import runs, workers
from stages.execution.contract import Queue, all_stages
from stages.models import Lease, Run


@dataclass(frozen=True)
class Waiting:
    count: int = 0
    oldest_seconds: float = 0


def workers_by_queue() -> Counter[str]:
    return Counter(queue for queues in workers.alive().values_list("queues", flat=True) for queue in queues.split(","))


def runs_by_queue() -> dict[Queue, Waiting]:
    """Active runs on which no slice is at work. The broker does not tell the age of its messages."""
    now, stages = database.now(), all_stages()
    at_work = Lease.objects.filter(run=OuterRef("pk"), name__startswith="run:", expires_at__gt=now)
    idle = Run.objects.filter(status__in=Run.ACTIVE, stage__in=stages).exclude(Exists(at_work))
    waiting = dict.fromkeys(Queue, Waiting())
    for stage, resends, count, wake_at in idle.values_list("stage", "resends").annotate(Count("id"), Min("wake_at")):
        # Each message that `tick` sent has put `wake_at` off by one stall time.
        since = wake_at - sum(map(runs.stall_time, range(resends)), timedelta())
        others = waiting[stages[stage].queue]
        age = max(others.oldest_seconds, (now - since).total_seconds())
        waiting[stages[stage].queue] = Waiting(others.count + count, age)
    return waiting


def due_sites() -> Waiting:
    """Those whose time has come, and that have no run yet."""
    now = database.now()
    running = Run.objects.filter(site=OuterRef("pk"), finished_at=None)
    due = Site.objects.filter(next_run_at__lte=now, paused=False).exclude(Exists(running))
    found = due.aggregate(count=Count("id"), since=Min("next_run_at"))
    return Waiting(found["count"], (now - (found["since"] or now)).total_seconds())
