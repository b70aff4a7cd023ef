"""Processes that share a job's units with this one, so that one machine puts all its cores to it."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

from django.conf import settings

from stages.execution.jobs import contract
from stages.models import Job

RESTART_SECONDS = 5  # so that one which dies at once is not started again and again
STOP_SECONDS = 10

_CODE = "import django; django.setup(); from stages.execution.jobs.foreground import assist; assist({job}, {parent})"


class Helpers:
    """Each ends with its job, or with this process."""

    def __init__(self) -> None:
        self._processes: dict[subprocess.Popen[bytes], int] = {}  # with the id of the job
        self._started_at: dict[int, float] = {}

    def give_to(self, jobs: Iterable[Job]) -> None:
        """The first job that wants them gets the cores that are free."""
        self._processes = {one: pk for one, pk in self._processes.items() if one.poll() is None}
        self._started_at = {pk: at for pk, at in self._started_at.items() if time.monotonic() < at + RESTART_SECONDS}
        for job in jobs:
            kind = contract.all_kinds().get(job.kind)
            if kind and kind.wants_all_cores(job) and job.pk not in self._started_at:
                for _ in range(settings.PROCESSES - 1 - len(self._processes)):
                    self._processes[_start(job.pk)] = job.pk
                    self._started_at[job.pk] = time.monotonic()

    def close(self) -> None:
        """They hand their units back."""
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            process.kill()
            process.wait()


def _start(job_id: int) -> "subprocess.Popen[bytes]":
    path = os.pathsep.join(filter(None, [*sys.path, str(settings.PACKAGES_FOLDER)]))
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _CODE.format(job=job_id, parent=os.getpid())],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": path},
        process_group=0,  # Ctrl-C is for the parent
    )
