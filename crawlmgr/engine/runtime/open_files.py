"""The limit on a process's open files, which counts sockets too. Many systems start a process with 256 or 1,024."""

import contextlib
import errno
import os
import resource

WANTED = 65_536
ADVICE = "Raise the hard limit: `ulimit -Hn`, systemd's LimitNOFILE or Docker's ulimits."

_MACOS_MOST = 10_240  # it may call its hard limit unlimited, and yet refuse more than this
_RESERVED, _PER_RUN = 96, 5  # a socket, a batch's file, SQLite's two, and one that SQLite has put off closing


def raise_limit() -> None:
    """Any process may raise its soft limit up to the hard one, and its children inherit that."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for most in (_MACOS_MOST, WANTED):
        if (wanted := most if hard == resource.RLIM_INFINITY else min(most, hard)) > limit():
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def limit() -> int:
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return WANTED if soft == resource.RLIM_INFINITY else soft


def room_for_runs() -> int:
    """How many runs this process can fetch at once."""
    return max(1, (limit() - _RESERVED) // _PER_RUN)


def warning(runs: int) -> str:
    """Empty if this process can fetch so many runs at once."""
    room = room_for_runs()
    return f"the limit of {limit():,} open files allows {room:,} runs at once, not {runs:,}" if room < runs else ""


def shortage() -> str:
    """Says so if nearly all are in use. SQLite and the resolver report that as failures of their own.

    Nearly, as other threads may have closed some since the failure.
    """
    try:
        is_short = len(os.listdir("/dev/fd")) >= 0.9 * limit()  # noqa: PTH208
    except OSError as error:
        is_short = error.errno == errno.EMFILE
    return f"too many open files: this process may have {limit():,} (`ulimit -n`)" if is_short else ""
