"""The processes that `up` starts."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from django.conf import settings

from crawlmgr.errors import Refused

STOP_SECONDS = 30
THREADS = 32

_PR_SET_PDEATHSIG = 1


def listen(port: int) -> socket.socket:
    """On loopback only. Bound here and handed to gunicorn, so that a port in use is an error of one line."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        why = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else "there is no such port"
        raise Refused(f"cannot listen on port {port} ({why}); choose another with --port") from None


def procfile() -> dict[str, str]:
    lines = (line.partition(":") for line in settings.PROCFILE.read_text().splitlines() if not line.startswith("#"))
    return {name.strip(): command.strip() for name, _, command in lines if command}


class Children:
    """Leaving the block stops them all, gently at first."""

    def __init__(self) -> None:
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for process in self._processes.values():
            process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            process.kill()

    def start_web(self, listener: socket.socket) -> None:
        threads = os.environ.setdefault("CRAWLMGR_WEB_THREADS", str(THREADS))
        options = f"--bind fd://{listener.fileno()} --threads {int(threads)} --graceful-timeout 2 --log-level warning"
        self._start("web", f"gunicorn crawlmgr.wsgi {options} --no-control-socket", listener.fileno())

    def start_fleet(self) -> None:
        for name, command in procfile().items():
            if name not in ("release", "web"):
                self._start(name, command)

    def ended(self) -> list[str]:
        return [name for name, process in self._processes.items() if process.poll() is not None]

    def _start(self, name: str, command: str, *descriptors: int) -> None:
        own = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(settings.PACKAGES_FOLDER), os.environ.get("PYTHONPATH")])),
        }
        self._processes[name] = subprocess.Popen(
            f"exec {command}",
            shell=True,
            env=os.environ | own,
            stdin=subprocess.DEVNULL,
            pass_fds=descriptors,
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )


def _end_with_parent() -> None:
    """If `up` is killed, no orphan must keep its port."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
