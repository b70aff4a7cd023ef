"""2,000 sites of five pages, all due at once under `up`, and `tick` with 20,000 sites."""

import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks import timed_commands, websites
from benchmarks.timed_commands import CRAWLMGR, environment_of, require, show
from benchmarks.web import Web, pages_in
from tests.support.processes import wait_until

SITES, PAGES, SITES_FOR_TICK = 2000, 5, 20_000

_MAKE_DUE = "UPDATE crawl_sites_site SET next_run_at = datetime('now', '-1 second')"
_TIME_TICK = """
import time
from stages.execution.tick import tick
for _ in range(2):
    started = time.monotonic()
    print(f"{len(tick())} runs started in {time.monotonic() - started:.3f} s")
"""


def run(scratch: Path) -> None:
    home = scratch / "home"
    with Web(scratch / "web", [websites.articles(scratch / "site", PAGES)] * SITES) as web:
        _add_due_sites(home, web.urls)
        started = time.monotonic()
        up = subprocess.Popen([*CRAWLMGR, "up", "--port", "0"], env=environment_of(home), stdout=subprocess.DEVNULL)
        try:
            wait_until(lambda: _sql(home, "SELECT count(finished_at) FROM stages_run")[0][0] >= SITES, 3600, 1)
        finally:
            up.terminate()
            up.wait()
        show(f"{SITES:,} sites at the default delay", f"{time.monotonic() - started:.0f} s")
        pages = pages_in(web.take_log())
    runs = _sql(home, "SELECT status, count(*), count(DISTINCT site_id) FROM stages_run GROUP BY status")
    require(runs == [("succeeded", SITES, SITES)], f"not every site succeeded once: {runs}")
    require(len(pages) == len(set(pages)) == SITES * PAGES, "not every page was downloaded once")
    [[longest]] = _sql(home, "SELECT max(julianday(finished_at) - julianday(created_at)) * 86400 FROM stages_run")
    show("each ran once and succeeded; the longest took", f"{longest:.0f} s")

    # Their runs are only started: no worker is there to send a request.
    _add_due_sites(scratch / "large", [f"https://site-{number}.example/" for number in range(SITES_FOR_TICK)])
    command = [*CRAWLMGR, "shell", "--verbosity", "0", "--command", _TIME_TICK]
    for line in subprocess.check_output(command, env=environment_of(scratch / "large"), text=True).splitlines():
        show(f"tick with {SITES_FOR_TICK:,} due sites", line)


def _add_due_sites(home: Path, urls: list[str]) -> None:
    site_list = home.with_suffix(".csv")
    site_list.write_text("start_url,frequency,allow_private\n" + "".join(f"{url},monthly,yes\n" for url in urls))
    timed_commands.run(home, "import_sites", site_list)
    _sql(home, _MAKE_DUE)


def _sql(home: Path, statement: str) -> list[Any]:
    with closing(sqlite3.connect(home / "crawlmgr.sqlite3", timeout=30)) as database, database:
        return database.execute(statement).fetchall()
