"""Building datasets of 100,000 and a million records, with one worker and two, and again after 1% has changed."""

import json
import shutil
from pathlib import Path

from benchmarks import corpus, timed_commands
from benchmarks.timed_commands import Cost, require, show, timed

SITE_RECORDS = 5000
COPIES = 0.05
DEDUPE = ["--dedupe"]
FINEWEB = ["--quality", "fineweb", "--dedupe", "--mask"]


def run(scratch: Path) -> None:
    (listed := scratch / "sentences.txt").write_text("\n".join(corpus.sentences()))
    seconds_each = []
    for records in (100_000, 1_000_000):
        timed_commands.run(home := scratch / str(records), "migrate")
        corpus.call(home, f"fill({str(listed)!r}, {records // SITE_RECORDS}, {SITE_RECORDS}, {COPIES})")
        print(f"  {records:,} records")
        if records == 100_000:
            for copy in ("one", "two"):
                shutil.copytree(home, scratch / copy)
            _compare_workers(scratch, listed)
        first, manifest = _build("  --dedupe", home, DEDUPE)
        planted = round((records - SITE_RECORDS) * COPIES)
        require(
            abs(manifest["read"] - manifest["kept"] - planted) < planted / 20,
            f"{planted:,} copies, but {manifest['dropped']}",
        )
        seconds_each.append(first.seconds / records)
        _rebuild(home, listed, DEDUPE, first)
        shutil.rmtree(home)
    show("time a record, the larger over the smaller", f"{seconds_each[1] / seconds_each[0]:.2f}")


def _compare_workers(scratch: Path, listed: Path) -> None:
    one, alone = _build("  FineWeb's recipe, one worker", scratch / "one", FINEWEB, CRAWLMGR_PROCESSES="1")
    two, shared = _build("  the same with two", scratch / "two", FINEWEB, CRAWLMGR_PROCESSES="2")
    require(alone == shared, "the datasets differ")
    show("  two workers are as fast as", f"{one.seconds / two.seconds:.2f}")
    _rebuild(scratch / "two", listed, FINEWEB, two)


def _rebuild(home: Path, listed: Path, flags: list[str], first: Cost) -> None:
    corpus.call(home, f"change({str(listed)!r}, 0.01)")
    again, _ = _build("  again, with 1% of each site changed", home, flags)
    show("  its share of the first", f"{again.seconds / first.seconds:.0%}")


def _build(label: str, home: Path, flags: list[str], **settings: str) -> tuple[Cost, dict[str, int]]:
    cost = timed(label, home, "export", "--to", home / "dataset", "--overwrite", *flags, **settings)
    return cost, json.loads((home / "dataset/manifest.json").read_text())
