"""From start URLs to the exported file, beside Scrapy with trafilatura and crawlberg, on four manuals."""

import itertools
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks import websites
from benchmarks.timed_commands import Cost, measure, require, show, timed
from benchmarks.web import Web, pages_in
from tests.support.servers.programs import CACHE

PEER = ["scrapy", "trafilatura", "crawlberg"]


def run(scratch: Path) -> None:
    python, roots = _peer_python(), websites.manuals()
    with Web(scratch / "web", roots) as web:
        # A short run feels a machine's changes of speed more than a long one, so ours go before, between and after.
        first, pages, records = _crawl(web, scratch / "home")
        require(len(pages) == len(set(pages)), "crawlmgr downloaded a page twice")
        show("", f"{len(pages):,} pages, {len(records):,} records")
        again, downloaded, same = _crawl(web, scratch / "home", "crawlmgr, unchanged recrawl")
        require(not downloaded and same == records, "the recrawl downloaded a page, or gave other records")
        timed("crawlmgr status", scratch / "home", "status")

        ours, theirs = [first], {}
        sizes = dict(zip(web.urls, map(_html_bytes, roots), strict=True))
        for label, processes in (("one process", 1), ("one process a core", min(os.cpu_count() or 1, len(roots)))):
            theirs[label], written = _scrapy(python, _even_shares(sizes, processes), scratch / label)
            show(f"Scrapy with trafilatura, {label}", theirs[label])
            differing = set(pages) ^ set(fetched := pages_in(web.take_log()))
            require(not differing and written == len(fetched), f"Scrapy did other work: {sorted(differing)[:5]}")
            cost, downloaded, _ = _crawl(web, scratch / f"home after {label}")
            require(downloaded == pages, "crawlmgr downloaded other pages this time")
            ours.append(cost)
        theirs["crawlberg"] = _crawlberg(python, web, pages, scratch / "crawlberg.jsonl")
    seconds, cpu = median(cost.seconds for cost in ours), median(cost.cpu for cost in ours)
    for label, peer in theirs.items():
        show(
            f"median against {label}", f"{peer.seconds / seconds:.1f} times as fast, on {cpu / peer.cpu:.2f} of the CPU"
        )
    show("recrawl against the median", f"{again.cpu / cpu:.2f} of the CPU")


def _crawl(web: Web, home: Path, label: str = "crawlmgr") -> tuple[Cost, list[tuple[str, str]], list[int]]:
    """With the pages downloaded, and the records."""
    output = home.with_suffix(".jsonl")
    options = ["--allow-private", "--delay", 0, "--include", websites.ONLY_PAGES, "--output", output]
    return timed(label, home, "crawl", *web.urls, *options), pages_in(web.take_log()), _digests(output)


def _crawlberg(python: Path, web: Web, pages: list[tuple[str, str]], output: Path) -> Cost:
    script = Path(__file__).with_name("crawlberg_peer.py")
    cost = measure([python, "-P", script, output, websites.ONLY_PAGES, *web.urls])
    fetched, written = set(pages_in(web.take_log())), len(_digests(output))
    show("crawlberg", cost)
    show("", f"{len(fetched):,} pages, {written:,} records")
    require(len(fetched ^ set(pages)) < len(pages) / 50 and written > 0.98 * len(pages), "crawlberg did other work")
    return cost


def _html_bytes(root: Path) -> int:
    return sum(page.stat().st_size for page in root.rglob("*.html"))


def _digests(records: Path) -> list[int]:
    with records.open("rb") as lines:
        return sorted(map(hash, lines))


def _peer_python() -> Path:
    folder = CACHE / "-".join(PEER)
    if not (folder / "bin/scrapy").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        measure([folder / "bin/python", "-m", "pip", "install", *PEER])
    versions = f"from importlib.metadata import version; print(*(name + ' ' + version(name) for name in {PEER}))"
    show("peer", subprocess.check_output([folder / "bin/python", "-c", versions], text=True).strip())
    return folder / "bin/python"


def _even_shares(sizes: dict[str, int], processes: int) -> list[list[str]]:
    """The split of the sites that leaves the busiest process the fewest bytes."""
    splits = (
        [[url for url, owner in zip(sizes, owners, strict=True) if owner == process] for process in range(processes)]
        for owners in itertools.product(range(processes), repeat=len(sizes))
    )
    return min(splits, key=lambda split: max(sum(sizes[url] for url in share) for share in split))


def _scrapy(python: Path, shares: list[list[str]], folder: Path) -> tuple[Cost, int]:
    """With the number of records written."""
    folder.mkdir()
    script, started = Path(__file__).with_name("scrapy_peer.py"), time.monotonic()
    commands = [
        [python, "-P", script, folder / f"{n}.jsonl", websites.ONLY_PAGES, *urls] for n, urls in enumerate(shares)
    ]
    with ThreadPoolExecutor(len(shares)) as threads:
        costs = list(threads.map(measure, commands))
    cost = Cost(time.monotonic() - started, sum(cost.cpu for cost in costs), max(cost.megabytes for cost in costs))
    return cost, sum(len(_digests(file)) for file in folder.iterdir())
