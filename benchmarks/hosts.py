"""100 hosts at the default delay of 1 s, judged by the server's log."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks import websites
from benchmarks.timed_commands import require, show, timed
from benchmarks.web import Served, Web

HOSTS, PAGES, DELAY = 100, 200, 1.0
LOG_RESOLUTION = 0.0015  # nginx counts whole milliseconds


def run(scratch: Path) -> None:
    with Web(scratch / "web", websites.manuals() * (HOSTS // 4)) as web:
        options = ["--allow-private", "--max-pages", PAGES, "--include", websites.ONLY_PAGES]
        timed(f"{PAGES} pages of each", scratch / "home", "crawl", *web.urls, *options)
        log = web.take_log()
    by_host: dict[str, list[Served]] = defaultdict(list)
    for request in log:
        by_host[request.host].append(request)
    require(len(by_host) == HOSTS and min(map(len, by_host.values())) >= PAGES, "a host was not crawled to its limit")
    gaps = [after.started - before.ended for asked in by_host.values() for before, after in pairwise(asked)]
    show(
        "requests a second, from the first to the last", f"{(len(log) - HOSTS) / (log[-1].ended - log[0].started):.1f}"
    )
    show("requests a second, by the mean gap", f"{HOSTS * len(gaps) / sum(gaps):.1f}")
    show("shortest gap", f"{min(gaps):.3f} s")
    require(min(gaps) >= DELAY - LOG_RESOLUTION, "a request came early")
