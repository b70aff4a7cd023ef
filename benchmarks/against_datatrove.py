"""FineWeb's filters, MinHash and masking here and in datatrove:  python -m benchmarks.against_datatrove PYTHON TEXTS

PYTHON is that of an environment with datatrove. TEXTS is a JSON Lines file whose lines have a `text` in Markdown.
"""

import gzip
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks import corpus, datatrove_peer, timed_commands
from benchmarks.timed_commands import measure, show, timed
from crawlmgr.engine.training.markdown import plain_text

TRIES = 3  # of ours, which is short enough for a noisy moment to count


def main(python: str, texts_file: str, scratch: Path) -> None:
    texts = [plain_text(json.loads(line)["text"]) for line in Path(texts_file).read_bytes().splitlines()]
    (scratch / "texts").mkdir()
    lines = [json.dumps({"id": str(number), "text": text}) for number, text in enumerate(texts)]
    for task in range(datatrove_peer.TASKS):
        (scratch / f"texts/{task}.jsonl").write_text("\n".join(lines[task :: datatrove_peer.TASKS]))
    timed_commands.run(scratch / "home", "migrate")
    corpus.call(scratch / "home", f"load({texts_file!r})")
    seconds = []
    for number in range(TRIES):
        shutil.copytree(scratch / "home", home := scratch / f"home-{number}")
        flags = ["--quality", "fineweb", "--dedupe", "--mask"]
        seconds.append(
            timed("crawlmgr", home, "export", "--to", home / "dataset", *flags, CRAWLMGR_PROCESSES="2").seconds
        )
    show("datatrove", theirs := measure([python, "-P", datatrove_peer.__file__, scratch / "texts", scratch / "work"]))
    show("times as fast, by the median", f"{theirs.seconds / statistics.median(seconds):.1f}")
    timed_commands.run(home, "export", "--to", scratch / "filtered", "--quality", "fineweb")
    ours = set(pq.read_table(scratch / "filtered/data", columns=["title"])["title"].to_pylist())
    filtered = (gzip.decompress(path.read_bytes()) for path in (scratch / "work/filtered").iterdir())
    passed = {json.loads(line)["id"] for content in filtered for line in content.splitlines()}
    show(f"of {len(texts):,} texts, passed here and there", f"{len(ours):,} and {len(passed):,}")
    show("the same verdicts", f"{1 - len(ours ^ passed) / len(texts):.2%}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], str(Path(sys.argv[2]).resolve()), Path(folder))
