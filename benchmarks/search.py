"""Indexing and searching 100,000 and a million chunks, in a folder and on MinIO."""

import random
import time
from pathlib import Path

import numpy as np

from benchmarks import corpus, timed_commands
from benchmarks.timed_commands import Cost, require, show, timed
from tests.support.servers import Minio

SITES = 200
RECORDS = {"100,000": 40_000, "a million": 400_000}  # that give so many chunks
QUERIES = 150
FILTERS = {
    "no filter": {},
    "one site": {"site": "site7-example"},
    "a language": {"language": "de"},
    "a date": {"since": "2024-01-01"},
}


def run(scratch: Path) -> None:
    sentences = corpus.sentences()
    (listed := scratch / "sentences.txt").write_text("\n".join(sentences))
    for label, records in RECORDS.items():
        timed_commands.run(home := scratch / str(records), "migrate")
        corpus.call(home, f"fill({str(listed)!r}, {SITES}, {records // SITES})")
        print(f"  {label} chunks")
        build = timed("  building", home, "search")
        show("  its files", f"{sum(path.stat().st_size for path in (home / 'files/search').rglob('*')) / 1e6:,.0f} MB")
        _measure(home, sentences, build)
        with Minio(scratch / f"minio-{records}") as minio:
            corpus.call(home, f"copy_files({minio.url!r})")
            print("  the same on MinIO")
            _measure(home, sentences, build, STORAGE_URL=minio.url)


def _measure(home: Path, sentences: list[str], build: Cost, **settings: str) -> None:
    corpus.call(home, f"change({str(home.parent / 'sentences.txt')!r}, 0.01)", **settings)
    update = timed("  1% of each site changed", home, "search", **settings)
    start = timed_commands.run(home, "search", "anything", **settings).seconds
    show("  its share of the build, without start-up", f"{(update.seconds - start) / (build.seconds - start):.1%}")
    pick = random.Random(0)
    with timed_commands.serving(home, "reader", **settings) as (session, server):
        url = f"{server}/api/v1/search/"
        index = session.get(f"{url}index/").json()
        require(not index["behind"], "the index is behind")
        show("  chunks", f"{index['chunks']:,}")
        for name, asked in {"first after a start": {}, **FILTERS}.items():
            seconds = []
            for words in (pick.choice(sentences).split() for _ in range(QUERIES)):
                question = " ".join(pick.sample(words, min(len(words), pick.randint(2, 8))))
                started = time.monotonic()
                answer = session.get(url, params=asked | {"q": question})
                seconds.append(time.monotonic() - started)
                require(answer.ok, answer.text)
            show(f"  {name}: half, 95% under", "{:.0f} ms, {:.0f} ms".format(*1000 * np.percentile(seconds, [50, 95])))
