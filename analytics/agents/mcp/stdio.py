"""MCP over standard input and output, for a client that starts the server itself. No worker need be running."""

import json
import threading
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import IO

from django.db import connection

from analytics.agents.mcp import protocol
from analytics.agents.mcp.tools import Caller
from analytics.search import operations
from crawlmgr.accounts.models import User
from crawlmgr.db import database
from stages.execution import leases, workers
from stages.execution.loop import Loop
from stages.models import Run

INDEX_SECONDS = 15  # that a tool waits for the index, which then goes on behind it


def serve(lines: Iterable[bytes], output: IO[bytes], user: User) -> None:
    background = _Background()
    caller = Caller(user, background.catch_up, background.work_on)
    try:
        for line in filter(bytes.strip, lines):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                answer = protocol.error(None, protocol.PARSE_ERROR, "This is not JSON.")
            else:
                answer = protocol.answer(message, caller) or {}
            database.let_go()
            if answer:
                output.write(f"{json.dumps(answer)}\n".encode())
                output.flush()
    finally:
        background.stop()


class _Background:
    """Does what a worker would, but only for what the client has asked."""

    def __init__(self) -> None:
        self._threads: dict[object, threading.Thread] = {}

    def catch_up(self) -> None:
        if not self._is_served():
            self._start("index", operations.catch_up).join(INDEX_SECONDS)

    def work_on(self, run: Run) -> None:
        if not self._is_served():
            self._start(run.pk, Loop([run.pk]).run)

    def stop(self) -> None:
        """A run goes on from where it stopped when it is next asked about, or when a worker starts."""
        leases.shutdown.set()
        for thread in self._threads.values():
            thread.join(5)

    def _is_served(self) -> bool:
        return workers.alive().exclude(name=leases.process_name()).exists()

    def _start(self, key: object, work: Callable[[], object]) -> threading.Thread:
        def run() -> None:
            with closing(connection), suppress(leases.Stopped):
                work()

        if key not in self._threads or not self._threads[key].is_alive():
            self._threads[key] = threading.Thread(target=run, daemon=True)
            self._threads[key].start()
        return self._threads[key]
