"""What is known of the language in which a question is asked.

BM25 takes a word for rare by its share of the whole index. In a small language, or on one site, that makes much of
words that stand on every page there. So a sample of those pages says which words are common.
"""

import functools
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from analytics.search.index import layouts, reading, terms
from analytics.search.index.layouts import CHUNKS

SAMPLE = 200  # chunks
COMMON = 0.08  # of those
_RARE = 0.01
_FEW_SITES = 50


@dataclass
class Vocabulary:
    languages: list[str]  # whose rules have stemmed the chunks in scope, the question's likeliest first
    weights: dict[str, float]  # of common terms, where others have 1


def of(question: str, site_ids: Collection[int], language: str) -> Vocabulary:
    if not (table := layouts.current(CHUNKS)):
        return Vocabulary([terms.DEFAULT_LANGUAGE], {})
    few, counts = tuple(sorted(site_ids)) if len(site_ids) <= _FEW_SITES else (), Counter[str]()
    for pk, own in (table.sites.filter(site_id__in=few) if few else table.sites).values_list("site_id", "languages"):
        counts.update(own if pk in site_ids else {})
    ordered = [language] if language else [one for one, _ in counts.most_common()] or [terms.DEFAULT_LANGUAGE]
    if (
        ordered[1:]
        and (len(question.split()) > 3 or not question.isascii())
        and counts[ordered[0]] < 0.98 * counts.total()
    ):
        from crawlmgr.engine.language import language_of

        detected = language_of(question)
        ordered.sort(key=lambda one: one != detected)

    def weigh(dataset: Any) -> dict[str, float]:
        share = counts[ordered[0]] / max(dataset.count_rows(), 1)
        if not 0 < share < 0.5:
            return {}
        common = _common(table.folder, ordered[0], few, counts[ordered[0]].bit_length())
        rare = _idf(_RARE) / _idf(_RARE * share)
        return {term: min(1, _idf(own) / _idf(own * share) / rare) for term, own in common.items()}

    return Vocabulary(list(dict.fromkeys(map(terms.rules_for, ordered))), reading.read(CHUNKS, weigh, {}))


def tokens(found: str) -> list[str]:
    """Terms as the index divides them."""
    if not terms.UNSPACED_TEXT.search(found):
        return found.split()
    return [token.text for token in reading.lance().tokenize(found, **layouts.TOKENIZER)]


@functools.lru_cache(maxsize=256)
def _common(folder: str, language: str, site_ids: tuple[int, ...], magnitude: int) -> dict[str, float]:
    """The share of the chunks that have each. It is taken anew for a new table, and when the chunks have doubled."""
    condition = f"language = '{language}'" + (f" AND {reading.one_of('site', site_ids)}" if site_ids else "")
    sample: list[str] = reading.read(
        CHUNKS, lambda dataset: dataset.to_table(["terms"], condition, SAMPLE)["terms"].to_pylist(), []
    )
    counts = Counter(term for found in sample for term in set(tokens(found)))
    return {term: count / (len(sample) + 1) for term, count in counts.items() if count > max(3, COMMON * len(sample))}


def _idf(share: float) -> float:
    return -math.log(share)
