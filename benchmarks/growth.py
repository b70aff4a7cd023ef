"""One site of 5,000 generated pages, and one of 50,000."""

from pathlib import Path

from benchmarks import websites
from benchmarks.timed_commands import Cost, require, show, timed
from benchmarks.web import Web

SMALL, LARGE = 5000, 50_000


def run(scratch: Path) -> None:
    small, large = _crawl(scratch, SMALL), _crawl(scratch, LARGE)
    show("time a page", f"{large.seconds / LARGE / (small.seconds / SMALL):.2f} times")
    show("peak memory", f"{large.megabytes / small.megabytes:.2f} times")


def _crawl(scratch: Path, pages: int) -> Cost:
    output = scratch / f"{pages}.jsonl"
    with Web(scratch / f"web-{pages}", [websites.articles(scratch / f"site-{pages}", pages)]) as web:
        options = ["--allow-private", "--delay", 0, "--max-pages", pages, "--output", output]
        cost = timed(f"{pages:,} pages", scratch / f"home-{pages}", "crawl", *web.urls, *options)
    with output.open("rb") as lines:
        require(sum(1 for _ in lines) == pages, "records are missing")
    return cost
