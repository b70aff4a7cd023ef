"""Score the native engine on sites that its model has not seen. See docs/extraction.md."""

import argparse
import json
import runpy
from pathlib import Path

from benchmarks.extraction.examples import Page, example_of, fold_of, read_pages, site_of
from benchmarks.extraction.fitting import fit
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.extractors import native

FOLDS = 5
SALT = "held"  # makes these folds independent of those inside `fit`


def report(name: str, pages: list[Page], texts: dict[str, str], scorer: Path) -> None:
    scores = runpy.run_path(str(scorer))
    for source in sorted({page["source"] for page in pages}):
        subset = [page for page in pages if page["source"] == source]
        kinds = sorted({page["type"] for page in subset})
        by_type = {kind: round(scores["f1"]([p for p in subset if p["type"] == kind], texts), 3) for kind in kinds}
        figures = {"part": name, "source": source, "pages": len(subset), "f1": round(scores["f1"](subset, texts), 3)}
        print(json.dumps(figures | scores["structure_kept"](subset, texts) | {"f1_by_type": by_type}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, help="labelled pages, as .jsonl.xz")
    parser.add_argument(
        "--scorer",
        type=Path,
        required=True,
        help="a Python file with f1(pages, texts) and structure_kept(pages, texts)",
    )
    parser.add_argument("--texts", type=Path, help="write each page's extracted text here, as JSON")
    args = parser.parse_args()

    pages = list(read_pages(args.sets))
    examples = [example for page in pages if (example := example_of(page))]
    texts: dict[str, str] = {}
    for fold in range(FOLDS):
        model = fit([example for example in examples if fold_of(example.site, FOLDS, SALT) != fold])
        unseen = [page for page in pages if fold_of(site_of(page), FOLDS, SALT) == fold]
        for page in unseen:
            texts[page["id"]] = native.extract(parse(page["html"], page["url"] or ""), ExtractionSettings(), model).text
        report(f"fold {fold}", unseen, texts, args.scorer)
    report("all", pages, texts, args.scorer)
    if args.texts:
        args.texts.write_text(json.dumps(texts))


if __name__ == "__main__":
    main()
