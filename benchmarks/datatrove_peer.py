"""FineWeb's filters, MinHash and masking in datatrove, with two tasks:  python datatrove_peer.py TEXTS WORK

It runs in an environment of its own. TEXTS is a folder of JSON Lines. What passes the filters goes to WORK/filtered.
"""

import sys
from importlib import import_module
from typing import Any

TASKS = 2


def main(texts: str, work: str) -> None:
    names = ("readers", "writers", "filters", "dedup", "dedup.minhash", "formatters")
    readers, writers, filters, dedup, minhash, formatters = (
        import_module(f"datatrove.pipeline.{one}") for one in names
    )
    config = minhash.MinhashConfig()

    def run(name: str, tasks: int, *steps: Any) -> None:
        executor = import_module("datatrove.executor").LocalPipelineExecutor
        executor(list(steps), tasks=tasks, workers=min(tasks, TASKS), logging_dir=f"{work}/logs/{name}").run()

    run(
        "filter",
        TASKS,
        readers.JsonlReader(texts),
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
        writers.JsonlWriter(f"{work}/filtered"),
        dedup.MinhashDedupSignature(f"{work}/signatures", config=config),
    )
    run(
        "buckets", config.num_buckets, dedup.MinhashDedupBuckets(f"{work}/signatures", f"{work}/buckets", config=config)
    )
    run("clusters", 1, dedup.MinhashDedupCluster(f"{work}/buckets", f"{work}/remove", config=config))
    run(
        "write",
        TASKS,
        readers.JsonlReader(f"{work}/filtered"),
        dedup.MinhashDedupFilter(f"{work}/remove"),
        formatters.PIIFormatter(),
        writers.JsonlWriter(f"{work}/result"),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
