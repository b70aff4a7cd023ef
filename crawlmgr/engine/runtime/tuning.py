"""Settings of the interpreter and of libraries, for the processes that crawl and parse."""

import atexit
import contextlib
import ctypes
import gc
import os

from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.runtime import open_files

_ARENA_MAX, _TRIM_THRESHOLD, _MMAP_THRESHOLD = -8, -1, -3  # of glibc's `mallopt`


def tune(kept_bytes: int = 16 * MEBIBYTE, largest_kept: int = 4 * MEBIBYTE) -> None:
    """Call this before numpy and pyarrow are imported. So much of what is freed is kept for the next page."""
    open_files.raise_limit()
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # or numpy starts a thread for each core, for nothing
        os.environ.setdefault(name, "1")
    # With a heap for each thread, what 100 threads have freed adds up to a gigabyte.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with contextlib.suppress(AttributeError, OSError):  # only glibc has this
        for option, value in {_ARENA_MAX: 2, _TRIM_THRESHOLD: kept_bytes, _MMAP_THRESHOLD: largest_kept}.items():
            ctypes.CDLL(None).mallopt(option, value)
    gc.set_threshold(50_000)  # by default, Python looks for cycles after every 700 new objects
    atexit.register(gc.freeze)  # and at the end through all of them, several times
