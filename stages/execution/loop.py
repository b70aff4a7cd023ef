"""The embedded loop: it calls `tick`, and gives each active run and job a thread for its next slice."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise

from django.conf import settings
from django.db import connection

from crawlmgr.db import database
from crawlmgr.engine.runtime import cores
from stages.execution import leases, workers
from stages.execution.contract import Queue, all_stages
from stages.execution.jobs import runner as job_runner
from stages.execution.jobs.helpers import Helpers
from stages.execution.leases import Holder
from stages.execution.runner import Result, run_slice
from stages.execution.tick import tick
from stages.models import Job, Run

log = logging.getLogger(__name__)

STOP_SECONDS = 15
FEW_WORKERS = 8
MAX_JOBS = 8
LOOK_SECONDS = 1.0  # how soon it notices what other processes have changed


@dataclass
class _Worker:
    holder: Holder
    stage: str
    done: threading.Event = field(default_factory=threading.Event)


class Loop:
    """Extraction runs in the sandbox's processes, so threads are enough to use every core."""

    def __init__(self, only: Collection[int] | None = None) -> None:
        self.only = only
        self._workers: list[_Worker] = []
        self._jobs: dict[int, threading.Thread] = {}
        self._helpers = Helpers()
        self._changed = threading.Event()
        self._rests: dict[tuple[int | None, str], float] = {}  # until when a stage that had nothing to do is left alone
        self._served: dict[int, float] = {}
        self._core: int | None = None  # of the slices' threads
        self._core_until = 0.0

    def run(self, on_round: Callable[[], None] = lambda: None) -> None:
        """Until the given runs have ended or are paused; with none given, until the process is shut down."""
        if connection.vendor == "sqlite":
            leases.expire_those_of_dead_processes()
        if self.only:
            for stage in all_stages().values():
                stage.prepare(Run.objects.filter(id__in=self.only))
        try:
            with workers.presence(list(Queue)):
                while not leases.shutdown and self._round():
                    on_round()
        finally:
            self._stop()

    def _round(self) -> bool:
        self._changed.clear()
        started, pause = time.monotonic(), min(settings.TICK_SECONDS, LOOK_SECONDS)
        self._workers = [worker for worker in self._workers if not worker.done.is_set() and not worker.holder.is_hung]
        if started > self._core_until:  # so that two loops on a machine do not stay on the same one
            self._core, self._core_until = cores.choose(), started + settings.SLICE_SECONDS
        try:
            for run in tick(self.only):
                self._rests.pop((run.pk, run.stage), None)
            if self.only is None:
                self._start_jobs()
            runs = Run.objects.all() if self.only is None else Run.objects.filter(id__in=self.only)
            columns = ("id", "stage", "slot", "site__priority", "status", "wake_at")
            going = list(runs.filter(status__in=[*Run.ACTIVE, Run.Status.PARKED]).values_list(*columns))
            active = [run[:4] for run in going if run[4] != Run.Status.PARKED]
            if wake_at := min((run[5] for run in going if run[4] == Run.Status.PARKED), default=None):
                pause = min(pause, (wake_at - database.now()).total_seconds())
            elif self.only is not None and not active and not self._workers:
                return False
            # Runs that a person started go first; among equals, the one that has waited longest.
            active.sort(key=lambda run: (run[2] is not None, -run[3], self._served.get(run[0], 0), run[0]))
            self._served = {run_id: self._served.get(run_id, 0) for run_id, *_ in active}
            self._start([(run_id, stage) for run_id, stage, _, _ in active])
            earlier: set[str] = set()
            for name, stage in all_stages().items():
                if ids := [run_id for run_id, at, _, _ in active if at in earlier]:
                    self._start([(run_id, name) for run_id in stage.can_begin_early(Run.objects.filter(id__in=ids))])
                earlier.add(name)
        except database.OUTAGES as error:
            log.warning("The database %s: %s", database.trouble(), error)
        database.let_go()
        if len(self._workers) > FEW_WORKERS:  # each that ends starts a round, and those must not crowd out the work
            time.sleep(min(3 * (time.monotonic() - started), 0.25))
        self._changed.wait(pause)
        return True

    def _start(self, active: list[tuple[int, str]]) -> None:
        capacity = {Queue.FETCH: settings.FETCH_THREADS, Queue.PROCESS: settings.PROCESSES}
        now, stages = time.monotonic(), all_stages()
        # A shared stage has places of its own: its work is in other processes, which must not idle during a `dedupe`.
        busy = Counter((stages[worker.stage].queue, stages[worker.stage].shared) for worker in self._workers)
        working = Counter((worker.holder.run_id, worker.stage) for worker in self._workers)
        # Each run gets one slice, and only then may a shared stage take the cores that are left.
        for share in range(1, settings.PROCESSES + 1):
            for run_id, name in active:
                stage = stages[name]
                pool = stage.queue, stage.shared
                wanted = working[run_id, name] < (share if stage.shared else 1)
                if wanted and busy[pool] < capacity[stage.queue] and self._rests.get((run_id, name), 0) < now:
                    worker = _Worker(Holder(run_id), name)
                    self._workers.append(worker)
                    self._rests.pop((run_id, name), None)
                    self._served[run_id] = now
                    busy[pool] += 1
                    working[run_id, name] += 1
                    threading.Thread(target=self._work, args=[worker], daemon=True).start()

    def _work(self, worker: _Worker) -> None:
        result, started = Result.NOTHING, time.monotonic()
        cores.stay_on(self._core)
        try:
            result = run_slice(worker.holder, worker.stage, early=True)
            # A small site's slices are shorter than the wait for the next round.
            while following := _following(worker, result, time.monotonic() - started):
                frees_a_place = following != worker.stage and all_stages()[worker.stage].shared
                worker.holder, worker.stage = Holder(worker.holder.run_id), following
                if frees_a_place:
                    self._changed.set()
                result = run_slice(worker.holder, worker.stage, early=True)
        finally:
            connection.close()
            if result is Result.NOTHING:
                self._rests[worker.holder.run_id, worker.stage] = time.monotonic() + min(
                    settings.TICK_SECONDS, LOOK_SECONDS
                )
            else:
                self._rests.pop((worker.holder.run_id, worker.stage), None)
            worker.done.set()
            self._changed.set()

    def _start_jobs(self) -> None:
        """One thread each: more would only share this interpreter, so a job that wants more cores gets processes."""
        self._jobs = {pk: thread for pk, thread in self._jobs.items() if thread.is_alive()}
        if due := job_runner.due():
            self._helpers.give_to(Job.objects.filter(id__in=due).order_by("id"))
        for job_id in due:
            if job_id not in self._jobs and len(self._jobs) < MAX_JOBS:
                self._jobs[job_id] = threading.Thread(target=self._do_job, args=[job_id], daemon=True)
                self._jobs[job_id].start()

    def _do_job(self, job_id: int) -> None:
        with closing(connection), closing(Holder()) as holder:
            if job_runner.run_slice(holder, job_id):
                self._changed.set()

    def _stop(self) -> None:
        for worker in self._workers:
            worker.holder.called_off = True
        deadline = time.monotonic() + STOP_SECONDS
        self._helpers.close()
        for worker in self._workers:
            worker.done.wait(max(0, deadline - time.monotonic()))
        for thread in self._jobs.values():
            thread.join(max(0, deadline - time.monotonic()))


def _following(worker: _Worker, result: Result, seconds: float) -> str | None:
    """The stage with which a thread may go straight on."""
    stages = all_stages()
    if result is Result.NOTHING or worker.holder.called_off:
        return None
    if result is Result.MORE:
        return worker.stage if seconds < LOOK_SECONDS / 4 else None
    later = dict(pairwise(stages)).get(worker.stage)
    return later if later and stages[later].queue is stages[worker.stage].queue else None
