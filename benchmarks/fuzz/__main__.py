"""Feeds damaged input to every parser that crawlmgr wrote, and reports crashes, hangs and runaway memory.

    python -m benchmarks.fuzz [--cases N] [--seed N] [TARGET...]

A parser may refuse its input in the ways that it documents. Anything else is a finding, and its input is saved.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.fuzz.cases import damaged, try_case
from benchmarks.fuzz.targets import targets
from crawlmgr.engine.limits import Limits
from crawlmgr.engine.runtime import sandbox

LIMITS = Limits(parse_seconds=10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="TARGET", help=", ".join(targets()))
    parser.add_argument("--cases", type=int, default=2000, help="for each target")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.names) - set(targets()):
        parser.error(f"there is no target {unknown.pop()}")
    folder = Path(tempfile.mkdtemp(prefix="crawlmgr-fuzz-"))
    os.environ["CRAWLMGR_HOME"] = str(folder / "home")
    findings = 0
    for name in options.names or targets():
        cases = [(name, f"{options.seed}-{number}") for number in range(options.cases)]
        found = [
            (seed, str(result))
            for (_, seed), result in zip(cases, sandbox.each(try_case, cases, LIMITS), strict=True)
            if result
        ]
        print(f"{name}: {len(cases):,} cases, {len(found)} findings")
        for seed, result in {result[:25]: (seed, result) for seed, result in found}.values():
            (path := folder / f"{name}-{seed}").write_bytes(damaged(targets()[name].samples, seed))
            print(f"  {path}: {result!a}")
        findings += len(found)
    sys.exit(bool(findings))


if __name__ == "__main__":
    main()
