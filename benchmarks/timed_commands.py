"""Runs commands, crawlmgr's in a home of their own, and measures them."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from tests.support.environment import ROOT, SETTINGS
from tests.support.servers.server import free_port

CRAWLMGR = [sys.executable, str(ROOT / "manage.py")]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float  # with that of its children
    megabytes: float  # the peak of its largest process

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.cpu:7.2f} s of CPU {self.megabytes:5.0f} MB"


def measure(command: list[object], environment: dict[str, str] | None = None) -> Cost:
    started, arguments = time.monotonic(), list(map(str, command))
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        errors = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    require(status == 0, errors)
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def environment_of(home: Path, **settings: str) -> dict[str, str]:
    return os.environ | dict.fromkeys([*SETTINGS, "CRAWLMGR_BACKUP_URL"], "") | {"CRAWLMGR_HOME": str(home)} | settings


def run(home: Path, *arguments: object, **settings: str) -> Cost:
    return measure([*CRAWLMGR, *arguments], environment_of(home, **settings))


def timed(label: str, home: Path, *arguments: object, **settings: str) -> Cost:
    cost = run(home, *arguments, **settings)
    show(label, cost)
    return cost


@contextmanager
def serving(home: Path, user: str, **settings: str) -> Iterator[tuple[requests.Session, str]]:
    """Runs `up`, and gives a session with the user's token, and the server's URL."""
    environment, port = environment_of(home, CRAWLMGR_API_REQUESTS_PER_MINUTE="100000", **settings), free_port()
    token = subprocess.check_output([*CRAWLMGR, "create_token", user], env=environment, text=True)
    command, nothing = [*CRAWLMGR, "up", "--port", str(port)], subprocess.DEVNULL
    up = subprocess.Popen(command, env=environment, stdin=nothing, stdout=nothing, stderr=nothing)
    with up, requests.Session() as session:
        try:
            session.headers["Authorization"] = f"Token {token.strip()}"
            session.mount("http://", HTTPAdapter(max_retries=Retry(connect=10, backoff_factor=0.2)))
            session.get(f"http://127.0.0.1:{port}/healthz")
            yield session, f"http://127.0.0.1:{port}"
        finally:
            up.terminate()


def show(label: str, figure: object) -> None:
    print(f"  {label:<46} {figure}", flush=True)


def require(condition: object, otherwise: str) -> None:
    if not condition:
        sys.exit(f"error: {otherwise}")
