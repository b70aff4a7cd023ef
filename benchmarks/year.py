"""365 daily runs of a site of 500 pages, of which 1% change each day."""

import json
import subprocess
from pathlib import Path

from benchmarks import timed_commands, websites
from benchmarks.timed_commands import CRAWLMGR, environment_of, show
from benchmarks.web import Web
from tests.support.environment import ROOT
from tests.support.servers import Mongo

PAGES, DAYS = 500, 365


def run(scratch: Path) -> None:
    site = websites.articles(scratch / "site", PAGES)
    timed_commands.run(home := scratch / "home", "migrate")
    with Web(scratch / "web", [site]) as web, Mongo(scratch / "mongo") as mongo:
        call = f"simulate({web.urls[0]!r}, {str(site)!r}, {PAGES}, {DAYS})"
        printed = subprocess.check_output(
            [*CRAWLMGR, "shell", "-v0", "--command", f"from benchmarks.simulated_year import simulate; {call}"],
            env=environment_of(home, PYTHONPATH=str(ROOT), MONGODB_URL=mongo.url, CRAWLMGR_ANALYTICS_DAYS="1000"),
        )
    for sizes in map(json.loads, printed.splitlines()):
        print(f"  After day {sizes['day']}, in kB")
        files = {f"files: {kind}": size for kind, size in sizes["files"].items() if size}
        for label, size in ({"pages that changed": sizes["changed"]} | files).items():
            show(f"  {label}", f"{size / 1000:,.0f}")
        show("  SQL, MongoDB", f"{sizes['sql'] / 1000:,.0f}, {sizes['mongodb'] / 1000:,.0f}")
