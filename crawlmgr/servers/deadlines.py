"""Calls that end on time even if a server is frozen. No client's own timeouts cover every way of hanging."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import NoReturn, TypeVar

from django.db import connection

Result = TypeVar("Result")


def call_all(functions: Sequence[Callable[[], Result]], seconds: float) -> list[Callable[[], Result]]:
    """Call them side by side. Each item gives its function's result, or raises its error or `TimeoutError`."""
    futures = [_start(function) for function in functions]
    wait(futures, seconds)
    return [future.result if future.done() else partial(_too_late, seconds) for future in futures]


def _start(function: Callable[[], Result]) -> Future[Result]:
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)
        finally:
            connection.close()

    threading.Thread(target=run, daemon=True).start()  # an executor's threads would keep the process from ending
    return future


def _too_late(seconds: float) -> NoReturn:
    raise TimeoutError(f"no answer in {seconds:g} s")
