"""What the commands that build a dataset have in common: working on the build, and reporting on it."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rich.console import Console

from analytics.datasets import downloads, operations
from analytics.datasets.build import job
from analytics.models import Dataset
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.web.formatting import counted
from stages.execution import leases
from stages.execution.jobs import foreground
from stages.management import output
from stages.management.display import say
from stages.management.following import following
from stages.management.running import INTERRUPTED, stopping_on_signals


@contextmanager
def watching(out: Console) -> Iterator[Callable[[], None]]:
    """Afterwards it deletes the working files, as there may be no worker to do that."""
    try:
        with following(out, job.BuildDataset.name) as watch:
            yield watch
    finally:
        with suppress(leases.Stopped, Unavailable):
            foreground.do(job.UPKEEP)


def finish(out: Console, dataset: Dataset) -> None:
    """Ctrl-C leaves the build to the workers, or to the same command."""
    with watching(out) as watch, stopping_on_signals():
        try:
            dataset = operations.finish(dataset, watch)
        except leases.Stopped:
            say(
                out,
                f"Stopped. The same command goes on with it, and `crawlmgr datasets {dataset.pk} --cancel` ends it.",
            )
            sys.exit(INTERRUPTED)
    manifest = json.loads(dataset.manifest)
    where = f"{counted(len(manifest['shards']), 'shard')}, with a manifest and a card"
    report(out, manifest, where, is_chunked=bool(manifest["settings"]["chunk_size"]))
    for name, split in manifest["splits"].items() if manifest["settings"]["splits"] else ():
        say(out, f"{split['records']:>9,} in {name}", "dim")
    if dataset.detail:
        say(out, dataset.detail, "yellow")
    if not dataset.place:
        say(out, f"`crawlmgr datasets {dataset.pk} --download FILE.zip` gives its files.")


def report(out: Console, counts: Mapping[str, Any], where: str, *, is_chunked: bool) -> None:
    chunked = f" as {counted(counts['rows'], 'chunk')}" if is_chunked else ""
    say(out, f"Wrote {counts['kept']:,} of {counted(counts['read'], 'record')}{chunked} to {where}")
    for name, words in {
        "dropped": "dropped",
        "marked": "marked",
        "dropped_chunks": "chunks",
        "masked": "masked",
    }.items():
        for reason, count in sorted(counts[name].items(), key=lambda one: -one[1]):
            say(out, f"{count:>9,} {words}: {reason}", "dim")
    if counts["tokens"]:
        say(out, f"{counts['tokens']:>9,} tokens", "dim")
    if counts["unjudged"]:
        say(out, f"{counts['unjudged']:>9,} not in English, so judged only by the rules that need none", "dim")


def download(out: Console, dataset: Dataset, path: Path) -> None:
    output.output_format(path, [".zip"])
    with output.writing_to(path) as file:
        file.writelines(downloads.zipped(dataset)[1])
        if operations.is_withdrawn(dataset):
            raise Refused(operations.WITHDRAWN)
    say(out, f"Wrote {counted(dataset.records, 'record')} to {path}")
