"""Keeping a process's busy threads on one core of a small machine, where Linux allows it.

Only one of them can run Python at a time. Spread over cores, they hand the interpreter on at every system call, and
each time interrupt the parser that had the other core.
"""

import contextlib
import ctypes
import os

FEW = 2  # with more, the parsers wait for this process, whose native code can then use a second core
_UNSUPPORTED = (AttributeError, OSError, ValueError)


def choose() -> int | None:
    """The calling thread's core, which the system took as the least busy when it last woke. None among many."""
    with contextlib.suppress(*_UNSUPPORTED):
        if len(os.sched_getaffinity(0)) <= FEW:
            return int(ctypes.CDLL(None).sched_getcpu())
    return None


def stay_on(core: int | None) -> None:
    """For the calling thread, which must not be the main one. When it wakes, it now also waits for its turn."""
    with contextlib.suppress(*_UNSUPPORTED):
        if core is not None:
            os.sched_setaffinity(0, {core})
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def set_free(child: int) -> None:
    """A process inherits the core of the thread that started it. This gives it all those of the main thread."""
    with contextlib.suppress(*_UNSUPPORTED):
        os.sched_setaffinity(child, os.sched_getaffinity(os.getpid()))
