"""Runs parsers in child processes, so that a page that crashes, hangs or exhausts memory fails alone."""

import atexit
import contextlib
import os
import pickle
import resource
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar

from crawlmgr.engine.limits import MEBIBYTE, Limits
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.runtime import cores
from crawlmgr.engine.runtime.batching import batches
from crawlmgr.engine.runtime.tuning import tune

Item = TypeVar("Item")
Result = TypeVar("Result")

START_SECONDS = 60  # for imports on a busy machine, which are not the first page's fault
BATCH_BYTES = 8 * MEBIBYTE  # sent to a child at once, where they count against its memory limit
STEP_SECONDS = 0.25
_POLL_SECONDS = 0.25
_NO_MEMORY = 71  # the exit status of a child that could not even receive its items
_TOO_LARGE = "it needs too much memory to parse"
_ROOT = str(Path(__file__).parents[3])  # a prompt finds it as its working folder, which a child does not search

# By the module that they serve: one that only reads links need never load the extractor.
_idle: defaultdict[str, list["_Child"]] = defaultdict(list)
_parent: list[Connection] = []  # in a child


class _Progress(NamedTuple):
    seconds: float


def each(
    function: Callable[[Item], Result], items: Sequence[Item], limits: Limits, check: Callable[[], None] = lambda: None
) -> Iterator[Result | PageError]:
    """Yield `function(item)` or its error for each item, in order. `check` may raise to give up.

    A child can also die of causes outside it, so an item is blamed only after it has failed alone in a fresh one.
    """
    for batch in [items] if len(items) == 1 else batches(items, lambda item: len(pickle.dumps(item)), BATCH_BYTES):
        yield from _each_of_batch(function, batch, limits, check)


def _each_of_batch(
    function: Callable[[Item], Result], items: Sequence[Item], limits: Limits, check: Callable[[], None]
) -> Iterator[Result | PageError]:
    done = 0
    while done < len(items):
        try:
            for result in _take(limits, _idle[_module_of(function)]).run(function, items[done:], check):
                done += 1
                yield result
        except PageError:
            try:
                (result,) = _Child(limits).run(function, items[done : done + 1], check)
            except PageError as error:
                result = error
            done += 1
            yield result


def prepare(rehearse: Callable[[], object], limits: Limits) -> None:
    """Start a child for the functions of this one's module, without waiting while it loads what they will need."""
    if not (idle := _idle[_module_of(rehearse)]):
        idle.append(_Child(limits, f"{rehearse.__module__}:{rehearse.__name__}"))


def progress(seconds: float = STEP_SECONDS) -> None:
    """A long job calls this before each of its steps, such as a PDF's pages, and gets so much more time for it."""
    if _parent:
        _parent[0].send(_Progress(seconds))


def attempt(function: Callable[[Item], Result], item: Item) -> Result | PageError:
    """In this process: any exception becomes the page's own failure."""
    try:
        return function(item)
    except PageError as error:
        return error
    except RecursionError:
        return PageError(Reason.TOO_NESTED)
    except MemoryError:
        return PageError(Reason.TOO_LARGE, _TOO_LARGE)
    except Exception as error:
        return PageError(Reason.UNPARSEABLE, f"{type(error).__name__}: {error}"[:200])


class _Child:
    """Started with `subprocess`, because `multiprocessing` cannot be used inside a Celery prefork worker."""

    def __init__(self, limits: Limits, rehearsal: str = "") -> None:
        self.limits = limits
        self._has_started = False
        code = f"from {__name__} import serve; serve({limits.parse_bytes}, {rehearsal!r})"
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-Wignore", "-c", code],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [*sys.path, _ROOT]))},
                process_group=0,  # Ctrl-C is for the parent, which knows how to stop cleanly
            )
        cores.set_free(self.process.pid)
        self.connection = Connection(ours.detach())
        self._poll = select.poll()
        self._poll.register(self.connection, select.POLLIN)

    def run(self, function: Callable[[Any], Any], items: Sequence[Any], check: Callable[[], None]) -> Iterator[Any]:
        try:
            self.connection.send((function, list(items)))
            if not self._has_started:
                self._has_started = self._receive(START_SECONDS, check)
            for _ in items:
                yield self._receive(self.limits.parse_seconds, check)
        except (EOFError, OSError):
            self.close()
            if self.process.returncode == _NO_MEMORY:
                raise PageError(Reason.TOO_LARGE, _TOO_LARGE) from None
            raise PageError(Reason.CRASHED, f"exit status {self.process.returncode}") from None
        except BaseException:
            self.close()
            raise
        _idle[_module_of(function)].append(self)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()

    def _receive(self, seconds: float, check: Callable[[], None]) -> Any:
        # Counted in polls rather than by the clock, so that the time for which this process was frozen is left out.
        left, steps = max(seconds, _POLL_SECONDS), 0
        while left > 0:
            check()
            if not self._poll.poll(_POLL_SECONDS * 1000):
                left -= _POLL_SECONDS
            elif isinstance(message := self.connection.recv(), _Progress):
                left, steps = min(left, seconds) + message.seconds, steps + 1
            else:
                return message
        raise PageError(
            Reason.HUNG, f"no result in {seconds:g} s" + " and the time allowed for its pages" * (steps > 0)
        )


def _module_of(function: Callable[..., Any]) -> str:
    return (function.func if isinstance(function, partial) else function).__module__


def _take(limits: Limits, idle: list[_Child]) -> _Child:
    with contextlib.suppress(IndexError):
        while True:
            child = idle.pop()
            if child.limits == limits and child.process.poll() is None:
                return child
            child.close()
    return _Child(limits)


@atexit.register
def close_idle() -> None:
    for idle in list(_idle.values()):
        while idle:
            idle.pop().close()


os.register_at_fork(after_in_child=_idle.clear)


def serve(memory_bytes: int, rehearsal: str = "") -> None:
    """The child's side."""
    with contextlib.suppress(ValueError, OSError):  # a lower limit is in force already, or the system has none
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune(32 * MEBIBYTE, 32 * MEBIBYTE)
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    if rehearsal:
        with contextlib.suppress(Exception):  # the first page meets the same, and reports it
            resolve_name(rehearsal)()
    connection = Connection(sys.stdin.fileno())
    try:
        function, items = connection.recv()
        connection.send(True)  # it has the function's module, and from here on the pages' own time limit holds
        _parent.append(connection)
        while True:
            items.reverse()
            while items:  # each is let go when it is done
                connection.send(attempt(function, items.pop()))
            function, items = connection.recv()
    except (EOFError, OSError, pickle.UnpicklingError):
        os._exit(0)
    except MemoryError:
        os._exit(_NO_MEMORY)


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
