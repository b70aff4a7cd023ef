"""A takedown on one site, while 19 others have 2 snapshots each and then 120."""

import json
import subprocess
from pathlib import Path

from benchmarks import timed_commands, websites
from benchmarks.timed_commands import require, show
from benchmarks.web import Web

SITES, PAGES, SNAPSHOTS, TRIES = 20, 200, 120, 3

# In one process, since starting Python would take longer than what is measured.
PROGRAM = """
import json, time
from crawlmgr.system.takedown import operations
from sites.models import Site
from stages import files
from stages.execution.jobs import foreground
from stages.models import File, Snapshot, Tombstone

def take_down(url):
    started = time.perf_counter()
    stone = operations.take_down(url, "benchmark")
    foreground.do(operations.PURGE)
    return time.perf_counter() - started, stone.records, bool(Tombstone.objects.get(pk=stone.pk).purged_at)

def lengthen(site, count):
    "Earlier snapshots, each with a manifest and a link graph of its own."
    last = site.snapshots.earliest("id")
    for number in range(site.snapshots.count(), count):
        copies = {{}}
        for file in site.files.filter(named_by=last.pk, kind__in=["manifest", "graph"]):
            with files.store().writing(name := f"{{file.name}}.{{number}}") as copy:
                files.store().download(file.name, copy)
            copies[file.kind] = File.objects.create(site=site, run=last.run, kind=file.kind, name=name, size=file.size)
        values = {{name: getattr(last, name) for name in ("run", "format", "records", "duplicates", "published_at")}}
        Snapshot.objects.create(site=site, manifest=copies["manifest"], **values)

touched, *others = Site.objects.order_by("id")
take_down("https://warming-up.example/")
for round, count in enumerate((2, {snapshots})):
    for site in others:
        lengthen(site, count)
    pages = [f"{{touched.start_urls[0]}}p{{100 + 10 * round + n}}.html" for n in range({tries})]
    unknown = [f"https://never.example/{{round}}/{{n}}" for n in range({tries})]
    print(json.dumps([count, list(map(take_down, pages)), list(map(take_down, unknown))]))
"""


def run(scratch: Path) -> None:
    home, folders = scratch / "home", [websites.articles(scratch / f"site{n}", PAGES) for n in range(SITES)]
    for number, folder in enumerate(folders):  # or every site would hold a copy of what is taken down
        for page in range(100, 120):
            websites.write_article(folder, f"p{page}", [], edition=number)
    with Web(scratch / "web", folders) as web:
        timed_commands.run(home, "crawl", *web.urls, "--allow-private", "--delay", 0)
    program = PROGRAM.format(snapshots=SNAPSHOTS, tries=TRIES)
    printed = subprocess.check_output(
        [*timed_commands.CRAWLMGR, "shell", "-v0", "--command", f"exec({program!r}, {{}})"],
        env=timed_commands.environment_of(home),
    )
    for count, pages, unknown in map(json.loads, printed.splitlines()):
        require([one[1:] for one in pages + unknown] == [[1, True]] * TRIES + [[0, True]] * TRIES, "a takedown failed")
        page, nothing = (sorted(one[0] for one in tries)[TRIES // 2] for tries in (pages, unknown))
        show(f"with {count} snapshots a site", f"a page {page:.2f} s, a URL that was never crawled {nothing:.2f} s")
