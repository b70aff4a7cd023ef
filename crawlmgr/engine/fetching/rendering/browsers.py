"""The few browsers of a process, each driven by a child process that is ended if it takes too much time or memory."""

import atexit
import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

from crawlmgr.engine.fetching.rendering.messages import IDLE_SECONDS, Needed, Shown, ToRender
from crawlmgr.engine.limits import MEBIBYTE, Limits
from crawlmgr.engine.net.politeness import Busy
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply, Request
from crawlmgr.engine.runtime import cores
from crawlmgr.engine.runtime.once import once

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
PAGES = 200  # after which a browser is replaced, whatever it has leaked
START_SECONDS = 60
QUEUE_SECONDS = 20
_POLL_SECONDS = 0.25

_idle: list["Browser"] = []


@contextlib.contextmanager
def borrowed(check: Callable[[], None]) -> Iterator["Browser"]:
    deadline = time.monotonic() + QUEUE_SECONDS
    while not _places().acquire(timeout=_POLL_SECONDS):
        check()
        if time.monotonic() > deadline:
            raise Busy(QUEUE_SECONDS, "waiting for a browser")
    try:
        browser = _take()
        try:
            yield browser
        except BaseException:
            browser.close()
            raise
        browser.idle_since = time.monotonic()
        _idle.append(browser)
    finally:
        _places().release()


class Browser:
    def __init__(self) -> None:
        named = os.environ.get("CRAWLMGR_CHROMIUM", "").strip()
        program = next(filter(None, map(shutil.which, [named] if named else PROGRAMS)), None)
        if not (find_spec("playwright") and find_spec("psutil")):
            raise PageError(Reason.NO_BROWSER, f"install playwright and psutil for {sys.executable}")
        if program is None:
            raise PageError(Reason.NO_BROWSER, f"{named or 'chromium'} is not on PATH; CRAWLMGR_CHROMIUM can name it")
        self.pages, self.idle_since = 0, time.monotonic()
        self.folder = tempfile.mkdtemp(prefix="crawlmgr-browser-")
        ours, theirs = socket.socketpair()
        # The environment holds the database's password and the secret key, which a browser has no use for.
        names = ("PATH", "HOME", "LANG", "LD_LIBRARY_PATH", "CRAWLMGR_CHROMIUM_SANDBOX")
        environment = {name: os.environ[name] for name in names if name in os.environ}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "crawlmgr.engine.fetching.rendering.chromium", program, self.folder],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=environment | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "TMPDIR": self.folder},
                process_group=0,
            )
        cores.set_free(self.process.pid)
        self.connection = Connection(ours.detach())

    def show(
        self,
        url: str,
        html: str,
        user_agent: str,
        load: Callable[[Request, bool], Reply | None],
        limits: Limits,
        check: Callable[[], None],
    ) -> Shown:
        with self._within(limits.render_bytes):
            try:
                if not self.pages and (problem := self._receive(START_SECONDS, limits, check)):
                    raise PageError(Reason.NO_BROWSER, problem)
                self.pages += 1
                self.connection.send(ToRender(url, html, user_agent, limits.body_bytes))
                return self._serve(load, limits, check)
            except (EOFError, OSError):
                raise PageError(Reason.RENDER_FAILED, "the browser crashed") from None

    def close(self) -> None:
        self._kill()
        self.process.wait()
        self.connection.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _serve(self, load: Callable[[Request, bool], Reply | None], limits: Limits, check: Callable[[], None]) -> Shown:
        seconds = limits.render_seconds  # the time that loading takes is not the page's fault
        while True:
            started = time.monotonic()
            message: Needed | Shown | PageError = self._receive(seconds, limits, check)
            seconds -= time.monotonic() - started
            if isinstance(message, PageError):
                raise message
            if isinstance(message, Shown):
                return message
            request = Request(message.url, message.method, message.headers, body=message.body)
            self.connection.send(load(request, message.is_script))

    @contextlib.contextmanager
    def _within(self, most_bytes: int) -> Iterator[None]:
        """Watches from a thread, since a page's scripts run on while this one waits for a host."""
        done, exceeded = threading.Event(), threading.Event()

        def watch() -> None:
            while not done.wait(_POLL_SECONDS):
                if self._memory() > most_bytes:
                    exceeded.set()
                    self._kill()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        except PageError:
            if not exceeded.is_set():
                raise
        finally:
            done.set()
            watcher.join()
        if exceeded.is_set():
            raise PageError(Reason.RENDER_FAILED, f"it needs more than {most_bytes // MEBIBYTE:,} MiB")

    def _kill(self) -> None:
        import psutil

        for process in self._family():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.kill()

    def _receive(self, seconds: float, limits: Limits, check: Callable[[], None]) -> Any:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            check()
            if self.connection.poll(_POLL_SECONDS):
                return self.connection.recv()
        raise PageError(Reason.RENDER_FAILED, f"not finished in {limits.render_seconds:g} s")

    def _memory(self) -> int:
        """Without the program's own code, which all its processes share."""
        import psutil

        total = 0
        for process in self._family():
            with contextlib.suppress(psutil.Error):
                used = process.memory_info()
                total += used.rss - getattr(used, "shared", 0)
        return total

    def _family(self) -> list[Any]:
        import psutil

        with contextlib.suppress(psutil.Error):
            if self.process.poll() is None:
                return list(psutil.Process(self.process.pid).children(recursive=True))
        return []


@once
def _places() -> threading.Semaphore:
    count = os.environ.get("CRAWLMGR_BROWSERS", "").strip() or "2"
    if not count.isdecimal() or int(count) < 1:
        raise PageError(Reason.NO_BROWSER, f"CRAWLMGR_BROWSERS must be a whole number above 0, not {count!r}")
    return threading.Semaphore(int(count))


def _take() -> Browser:
    with contextlib.suppress(IndexError):
        while True:
            browser = _idle.pop()
            is_fresh = browser.pages < PAGES and time.monotonic() - browser.idle_since < IDLE_SECONDS - 5
            if is_fresh and browser.process.poll() is None:
                return browser
            browser.close()
    return Browser()


@atexit.register
def close_idle() -> None:
    while _idle:
        _idle.pop().close()


os.register_at_fork(after_in_child=_idle.clear)
