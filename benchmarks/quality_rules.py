"""Compares each quality rule with datatrove's, on JSONL files (plain or .xz) whose lines have a `text`.

datatrove is no dependency of crawlmgr, so this runs in an environment of its own, which docs/performance.md sets up:

    PYTHONPATH=. python benchmarks/quality_rules.py FILE...
"""

import functools
import json
import lzma
import math
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from crawlmgr.engine.training.measures import Text
from crawlmgr.engine.training.quality import SETS, first_broken

REQUIRED = 0.97
RULES = {rule.name: rule for rule in SETS["fineweb"]}

# datatrove reports only the first rule that fails, so each is asked with all the others out of reach.
_NEUTRAL: dict[str, dict[str, Any]] = {
    "GopherQualityFilter": dict.fromkeys(
        (
            *("min_doc_words", "max_doc_words", "min_avg_word_length", "max_avg_word_length", "max_symbol_word_ratio"),
            *("max_bullet_lines_ratio", "max_ellipsis_lines_ratio", "max_non_alpha_words_ratio", "min_stop_words"),
        )
    ),
    "GopherRepetitionFilter": {"top_n_grams": (), "dup_n_grams": ()}
    | dict.fromkeys(("dup_line_frac", "dup_para_frac", "dup_line_char_frac", "dup_para_char_frac")),
    "C4QualityFilter": {"min_num_sentences": -1}
    | dict.fromkeys(("filter_no_terminal_punct", "filter_lorem_ipsum", "filter_curly_bracket"), False),
    "FineWebQualityFilter": {"line_punct_thr": -1}
    | dict.fromkeys(("short_line_thr", "char_duplicates_ratio", "new_line_ratio"), math.inf),
}
_QUALITY, _REPETITION, _C4, _FINEWEB = _NEUTRAL
# By our name: their filter, and the parameter that is left at their default.
_THEIRS = {
    "min_words": (_QUALITY, "min_doc_words"),
    "max_words": (_QUALITY, "max_doc_words"),
    "min_word_length": (_QUALITY, "min_avg_word_length"),
    "max_word_length": (_QUALITY, "max_avg_word_length"),
    "max_hashes": (_QUALITY, "max_symbol_word_ratio"),
    "max_ellipses": (_QUALITY, "max_symbol_word_ratio"),
    "max_bullet_lines": (_QUALITY, "max_bullet_lines_ratio"),
    "max_ellipsis_lines": (_QUALITY, "max_ellipsis_lines_ratio"),
    "min_alphabetic_words": (_QUALITY, "max_non_alpha_words_ratio"),
    "min_stop_words": (_QUALITY, "min_stop_words"),
    "max_repeated_paragraphs": (_REPETITION, "dup_para_frac"),
    "max_repeated_paragraph_characters": (_REPETITION, "dup_para_char_frac"),
    "max_repeated_lines": (_REPETITION, "dup_line_frac"),
    "max_repeated_line_characters": (_REPETITION, "dup_line_char_frac"),
    **{f"max_top_{n}gram": (_REPETITION, "top_n_grams") for n in range(2, 5)},
    **{f"max_repeated_{n}grams": (_REPETITION, "dup_n_grams") for n in range(5, 11)},
    "max_lorem_ipsum": (_C4, "filter_lorem_ipsum"),
    "max_curly_brackets": (_C4, "filter_curly_bracket"),
    "min_sentences": (_C4, "min_num_sentences"),
    "min_punctuated_lines": (_FINEWEB, "line_punct_thr"),
    "max_short_lines": (_FINEWEB, "short_line_thr"),
    "max_copied_line_characters": (_FINEWEB, "char_duplicates_ratio"),
    "max_newlines": (_FINEWEB, "new_line_ratio"),
}
_SHARED_PARAMETER = {"max_hashes": "hashes", "max_ellipses": "ellipsis"}  # told apart by the reason


def their_filter(rule: str) -> Any:
    kind, parameter = _THEIRS[rule]
    others = {name: value for name, value in _NEUTRAL[kind].items() if name != parameter}
    made = getattr(import_module("datatrove.pipeline.filters"), kind)(**others)
    if parameter.endswith("n_grams"):
        setattr(made, parameter, [pair for pair in getattr(made, parameter) if f"_{pair[0]}gram" in rule])
    module: Any = sys.modules[type(made).__module__]
    if hasattr(module, "split_into_words") and not hasattr(module.split_into_words, "cache_info"):
        module.split_into_words = functools.lru_cache(1)(module.split_into_words)  # or it splits once for each rule
    return made


def they_drop(rule: str, theirs: Any, text: str) -> bool:
    verdict = theirs.filter(import_module("datatrove.data").Document(text, "id"))
    return verdict is not True and _SHARED_PARAMETER.get(rule, "") in verdict[1]


def texts(paths: list[str]) -> Iterator[str]:
    for path in paths:
        with lzma.open(path) if path.endswith(".xz") else Path(path).open("rb") as file:
            yield from (text for line in file if (text := json.loads(line)["text"] or "").strip())


def main(paths: list[str]) -> int:
    documents = list(texts(paths))
    filters = {name: their_filter(name) for name in RULES}
    verdicts: dict[str, list[tuple[bool, bool]]] = {name: [] for name in RULES}
    for document in documents:
        text = Text(document)
        for name, rule in RULES.items():
            verdicts[name].append((rule.drops(text), they_drop(name, filters[name], document)))
    verdicts["all together"] = [
        (any(ours for ours, _ in pairs), any(theirs for _, theirs in pairs))
        for pairs in zip(*verdicts.values(), strict=True)
    ]
    print(f"{len(documents):,} documents\n{'rule':<36}{'we drop':>8}{'they do':>8}{'agree':>8}")
    agreement = {name: sum(a == b for a, b in pairs) / len(pairs) for name, pairs in verdicts.items()}
    for name, pairs in verdicts.items():
        ours, theirs = map(sum, zip(*pairs, strict=True))
        print(f"{name:<36}{ours:>8}{theirs:>8}{agreement[name]:>8.1%}")
    started = time.process_time()
    for document in documents:
        first_broken(RULES.values(), document)
    print(f"{(time.process_time() - started) / len(documents) * 1000:.1f} ms of CPU a document")
    return int(min(agreement.values()) < REQUIRED)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
