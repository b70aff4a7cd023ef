"""Requests that wait for another server get only a share of a web process's threads, so the rest stay quick."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.errors import Overloaded

PATIENCE = 3  # seconds in the queue


@functools.cache
def _places(threads: int) -> tuple[threading.Semaphore, threading.Semaphore]:
    """For those at work, and for them with those in the queue, who also hold a thread each."""
    return threading.Semaphore(max(1, threads // 2)), threading.Semaphore(max(1, threads * 3 // 4))


@contextmanager
def turn(patience: float = PATIENCE) -> Iterator[None]:
    working, admitted = _places(settings.WEB_THREADS)
    if not admitted.acquire(blocking=False):
        raise Overloaded
    try:
        database.let_go()
        if not working.acquire(timeout=patience):
            raise Overloaded
        try:
            yield
        finally:
            working.release()
    finally:
        admitted.release()
