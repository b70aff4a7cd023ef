"""Measure speed and scale. Each benchmark serves its own sites on loopback, and stops if the work was not all done."""

import argparse
import multiprocessing
import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

BENCHMARKS = [
    "speed",
    "recrawl",
    "hosts",
    "growth",
    "many_sites",
    "fleet",
    "takedowns",
    "archives",
    "corpus",
    "sizing",
    "year",
    "search",
    "slow_requests",
    "datasets",
]


def main() -> None:
    parser = argparse.ArgumentParser("bin/benchmark", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(BENCHMARKS)}; by default, all")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()!r}; choose from {', '.join(BENCHMARKS)}")
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in names:
        # A child's peak memory starts from its parent's, so no benchmark may leave that raised for the next.
        process = multiprocessing.get_context("fork").Process(target=_run, args=[name])
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(1)


def _run(name: str) -> None:
    module = import_module(f"benchmarks.{name}")
    print(f"\n{name}: {module.__doc__}")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o711)  # PostgreSQL runs as another user
        module.run(Path(scratch))


if __name__ == "__main__":
    main()
