"""Things of which a process must have one, however many threads first ask at the same moment."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar

Made = TypeVar("Made")


def once(make: Callable[..., Made]) -> Callable[..., Made]:
    """`functools.cache` alone lets each of those threads make its own."""
    cached, lock = functools.cache(make), threading.Lock()

    @functools.wraps(make)
    def get(*arguments: Any) -> Made:
        with lock:
            return cached(*arguments)

    return get
