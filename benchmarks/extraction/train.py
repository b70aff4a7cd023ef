"""Train the native engine's model on labelled pages. See docs/extraction.md."""

import argparse
from pathlib import Path

from benchmarks.extraction.examples import example_of, read_pages
from benchmarks.extraction.fitting import fit
from crawlmgr.engine.extractors.native.choosing.model import MODEL_FILE

CREDIT = (
    "Trained on 924 pages of the development split of WCXB (Murrough Foley, 2026; CC BY 4.0) and 91 pages of "
    "Scrapinghub's article-extraction-benchmark (MIT). Holds no page's text."
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, help="labelled pages, as .jsonl.xz")
    parser.add_argument("--output", type=Path, default=MODEL_FILE)
    parser.add_argument("--credit", default=CREDIT, help="where the pages came from; stored in the model")
    args = parser.parse_args()
    examples = [example for page in read_pages(args.sets) if (example := example_of(page))]
    fit(examples).save(args.output, args.credit)
    print(f"{args.output}: {len(examples)} pages, {args.output.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
