"""/healthz and the dashboard under `up`, while 64 reads of slow sites are under way."""

import re
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import requests

from benchmarks import timed_commands
from benchmarks.timed_commands import environment_of, require, show
from tests.support.web import WebSite, page

READS, LATENCY, SECONDS = 64, 4, 20
PASSWORD = "a long mooring line"


def run(scratch: Path) -> None:
    home = scratch / "home"
    command = [
        *timed_commands.CRAWLMGR,
        "createsuperuser",
        "--no-input",
        "--username",
        "keeper",
        "--email",
        "keeper@example.com",
    ]
    subprocess.run(
        command, env=environment_of(home, DJANGO_SUPERUSER_PASSWORD=PASSWORD), check=True, capture_output=True
    )
    with ExitStack() as stack, timed_commands.serving(home, "keeper") as (api, url), requests.Session() as browser:
        sites = [WebSite({"*": page("a slow page")}, latency=LATENCY) for _ in range(READS)]
        for site in sites:
            stack.callback(site.stop)
        form = {"username": "keeper", "password": PASSWORD}
        browser.post(
            f"{url}/admin/login/",
            form | {"csrfmiddlewaretoken": browser.get(f"{url}/admin/login/").cookies["csrftoken"]},
        )
        require(re.search("first site", browser.get(f"{url}/admin/").text), "the login failed")

        def longest(seconds: float) -> dict[str, float]:
            worst, until = dict.fromkeys(["/healthz", "/admin/"], 0.0), time.monotonic() + seconds
            while time.monotonic() < until:
                for path in worst:
                    started = time.monotonic()
                    require(browser.get(url + path).ok, f"{path} failed")
                    worst[path] = max(worst[path], time.monotonic() - started)
                time.sleep(0.1)
            return worst

        def keep_reading(site: WebSite) -> list[int]:
            """Sooner again than Retry-After asks, as careless clients do."""
            statuses = []
            asked: dict[str, Any] = {"urls": [site.url], "allow_private": True, "max_age": 0}
            while time.monotonic() < end:
                statuses.append(requests.post(f"{url}/api/v1/read/", json=asked, headers=api.headers).status_code)
                time.sleep(1)
            return statuses

        idle, end = longest(3), time.monotonic() + SECONDS
        with ThreadPoolExecutor(READS) as pool:
            answers = pool.map(keep_reading, sites)
            for path, seconds in longest(SECONDS).items():
                show(f"the slowest {path}: idle, busy", f"{idle[path]:.2f} s, {seconds:.2f} s")
            counts = Counter(status for statuses in answers for status in statuses)
    require(counts.keys() == {200, 429}, f"the reads ended with {counts}")
    show("reads that were done, and turned away", f"{counts[200]}, {counts[429]}")
