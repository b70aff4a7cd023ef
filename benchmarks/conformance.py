"""Counts the public test cases that the robots.txt parser and the encoding sniffer get right.

    python -m benchmarks.conformance FOLDER

FOLDER holds `html5lib-encoding/*.dat`, from html5lib-tests, and `robots.jsonl`, Google's robotstxt-spec-test with one
case a line: id, kind, robots_b64, agent, url, allowed.
"""

import argparse
import base64
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from frostwork.encoding import resolve_label

from crawlmgr.engine.dom.encoding import encoding_of
from crawlmgr.engine.policy.robots import Robots

Result = tuple[str, str, bool]  # the suite, the case, and whether it came out right


def robots_results(path: Path) -> Iterator[Result]:
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        robots = Robots.parse(base64.b64decode(case["robots_b64"]), case["agent"])
        yield f"robots.txt, {case['kind']}", case["id"], robots.allows(case["url"]) == case["allowed"]


def encoding_results(folder: Path) -> Iterator[Result]:
    for path in sorted(folder.glob("*.dat")):
        for number, case in enumerate(path.read_bytes().split(b"#data\n")[1:], 1):
            body, _, label = case.partition(b"\n#encoding\n")
            right = resolve_label(encoding_of(body)) == resolve_label(label.decode().strip())
            yield "encodings", f"{path.stem}/{number}", right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    suites: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for suite, case, right in (
        *robots_results(folder / "robots.jsonl"),
        *encoding_results(folder / "html5lib-encoding"),
    ):
        suites[suite].append((case, right))
    for suite, cases in suites.items():
        wrong = [case for case, right in cases if not right]
        print(f"{suite}: {len(cases) - len(wrong)} of {len(cases)}" + (f" (not {', '.join(wrong)})" if wrong else ""))


if __name__ == "__main__":
    main()
