"""A second run of 5,000 generated pages, of which 50 have changed, 10 are new and 5 are gone."""

import random
from collections import Counter
from pathlib import Path

from benchmarks import timed_commands, websites
from benchmarks.timed_commands import require, show, timed
from benchmarks.web import Web, pages_in
from tests.support.processes import read_jsonl

PAGES, CHANGED, NEW, GONE = 5000, 50, 10, 5


def run(scratch: Path) -> None:
    site, home = websites.articles(scratch / "site", PAGES), scratch / "home"
    with Web(scratch / "web", [site]) as web:
        crawl = ("crawl", *web.urls, "--allow-private", "--delay", 0)
        timed("first run", home, *crawl)
        require(len(pages_in(web.take_log())) == PAGES, "the first run missed pages")
        first_size = _size_of(home / "files")

        leaves = [f"p{number}" for number in random.Random(1).sample(range(PAGES // 10 + 1, PAGES), CHANGED + GONE)]
        for number, name in enumerate(leaves[:CHANGED]):
            websites.write_article(site, name, [f"new{number % NEW}"], edition=1)
        for number in range(NEW):
            websites.write_article(site, f"new{number}", [])
        for name in leaves[CHANGED:]:
            (site / f"{name}.html").unlink()
        timed("second run", home, *crawl)
        show("page bodies downloaded", len(pages_in(web.take_log())))
    timed_commands.run(home, "export", "--since", 1, "--output", scratch / "feed.jsonl")
    show("change feed", dict(Counter(record["change"] for record in read_jsonl(scratch / "feed.jsonl"))))
    show("files", f"{first_size / 1e6:.1f} MB, then {_size_of(home / 'files') / first_size - 1:.1%} more")


def _size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
