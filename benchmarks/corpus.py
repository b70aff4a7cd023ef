"""Queries over 100,000, a million and ten million records, in a folder and on MinIO."""

import csv
import io
import re
import subprocess
import time
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from benchmarks import timed_commands, websites
from benchmarks.timed_commands import CRAWLMGR, environment_of, require, show
from tests.support.environment import ROOT
from tests.support.servers import Minio

SITES = 200
GROUPINGS = ["", "source", "language", "metadata.date:year", "words:100"]


def run(scratch: Path) -> None:
    (listed := scratch / "sentences.txt").write_text("\n".join(sentences()))
    for records in (100_000, 1_000_000):
        timed_commands.run(home := scratch / str(records), "migrate")
        call(home, f"fill({str(listed)!r}, {SITES}, {records // SITES})")
        _query(home, f"{records:,}, as first crawled", records, GROUPINGS[:3])
        started = time.monotonic()
        call(home, "compact()")
        show("compaction", f"{time.monotonic() - started:.0f} s")
        _query(home, f"{records:,}, compacted", records, GROUPINGS)
        print(call(home, "report()", module="site_costs"), end="")
    with Minio(scratch / "minio") as minio:
        call(home, f"copy_files({minio.url!r})")
        for groups in ([], ["language"]):
            count, figure = call(home, f"count_requests(group_by={groups})", STORAGE_URL=minio.url).split(" ", 1)
            require(int(count) == records, "records were not counted")
            show(f"on MinIO, {groups[0] if groups else 'count'}", figure.strip())
    call(home, "multiply(10)")
    _query(home, f"{10 * records:,}, each file shared by ten sites", 10 * records, GROUPINGS)


def sentences() -> list[str]:
    pages = (page for manual in websites.manuals()[:2] for page in sorted(manual.rglob("*.html")))
    texts = (" ".join(node.text().split()) for page in pages for node in LexborHTMLParser(page.read_text()).css("p"))
    return sorted({one for text in texts for one in re.split(r"(?<=\.) (?=[A-Z])", text) if 40 < len(one) < 300})


def call(home: Path, expression: str, module: str = "made_corpus", **settings: str) -> str:
    command = [*CRAWLMGR, "shell", "-v0", "--command", f"from benchmarks import {module}; {module}.{expression}"]
    return subprocess.check_output(command, env=environment_of(home, PYTHONPATH=str(ROOT), **settings), text=True)


def _query(home: Path, label: str, records: int, groupings: list[str]) -> None:
    sizes = [path.stat().st_size for path in (home / "files").rglob("*.parquet*")]
    print(f"  {label}: {len(sizes):,} files, {sum(sizes) / 1e9:.2f} GB")
    for grouping in groupings:
        flags = ["--count", "--top", "10000", "--csv", *(["--group-by", grouping] if grouping else [])]
        environment, started = environment_of(home, CRAWLMGR_QUERY_SECONDS="120"), time.monotonic()
        printed = subprocess.check_output([*CRAWLMGR, "query", *flags], env=environment, text=True)
        show(f"  {grouping or 'count'}", f"{time.monotonic() - started:.1f} s")
        counted = sum(int(row["count"]) for row in csv.DictReader(io.StringIO(printed)))
        require(counted == records, f"{counted:,} records were counted")
