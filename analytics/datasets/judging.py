"""What a recipe makes of one record, whatever the others are: whether it passes, and the rows that it gives."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from analytics.datasets import evaluation
from analytics.datasets.recipe import Recipe
from crawlmgr.engine.dedupe.signatures import content_hash
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.records import Record, as_kind, extended
from crawlmgr.engine.training import hub, quality
from crawlmgr.engine.training.chunk_records import ChunkRecord
from crawlmgr.engine.training.masking import Masker
from crawlmgr.engine.training.measures import Text

VERSION = 1  # raise it with anything that changes a verdict or a row, so that no build uses an earlier one's

RESERVED, LANGUAGE, LICENSE, CONTAMINATED = Reason.RESERVED.value, "language", "license", "contaminated"
WORDS = "lacks_word"
EXACT, NEAR = Reason.EXACT_DUPLICATE.value, Reason.NEAR_DUPLICATE.value
EARLIER, REPEATED = "in_earlier_dataset", "repeated_chunk"


@dataclass
class Verdict:
    rule: str = ""  # the first that drops it
    value: float | None = None  # what that measured
    match: str = ""  # or what it found
    is_partial: bool = False  # its language spared it some quality rules
    scores: dict[str, float] = field(default_factory=dict)


class Judge:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self._chunker = recipe, recipe.chunker
        self.kind = kind_of(recipe)
        self.evaluation_sets = evaluation.named(recipe.evaluation_sets) if recipe.evaluation_sets else []
        self._unscored = dict.fromkeys(map(_score_of, recipe.rules))

    def verdict(self, record: Record) -> Verdict:
        recipe, verdict = self.recipe, self._choice(record)
        if not (self.gives_rows(verdict) and (recipe.rules or self.evaluation_sets)):
            return verdict
        text, rules = Text.of(record.text), quality.applicable(recipe.rules, record.language, record.text)
        verdict.is_partial = len(rules) < len(recipe.rules)
        verdict.scores = {_score_of(rule): rule.measure(text) for rule in rules} if recipe.keep_all else {}
        if verdict.rule:
            return verdict
        if broken := next((rule for rule in rules if rule.drops(text)), None):
            return replace(verdict, rule=broken.name, value=broken.measure(text))
        if self.evaluation_sets and (found := evaluation.finder(self.evaluation_sets, recipe.ngram).find(text.plain)):
            return replace(verdict, rule=CONTAMINATED, value=found[0], match=found[1])
        return verdict

    def gives_rows(self, verdict: Verdict) -> bool:
        return is_written(verdict.rule, keep_all=self.recipe.keep_all)

    def rows(self, record: Record, verdict: Verdict) -> tuple[list[Record], Counter[str]]:
        """Without their vectors. Also says what was masked."""
        if not self.gives_rows(verdict):
            return [], Counter()
        recipe, masker = self.recipe, Masker()
        record = _masked(record, masker) if recipe.mask else record
        rows: list[Record] = list(self._chunker(record)) if self._chunker else [record]
        marks = self._unscored | verdict.scores | {"dropped_by": verdict.rule} if recipe.keep_all else {}
        if recipe.tokenizer:
            rows = [as_kind(self.kind, row, tokens=hub.token_counter(recipe.tokenizer)(row.text)) for row in rows]
        return [as_kind(self.kind, row, **marks) for row in rows] if marks else rows, masker.counts

    def _choice(self, record: Record) -> Verdict:
        recipe, declared = self.recipe, record.metadata.get("license") or ""
        if recipe.purpose and recipe.purpose in (record.metadata.get("reserved_against") or ""):
            return Verdict(RESERVED, match=record.metadata.get("opt_outs") or "")
        if recipe.languages and record.language not in recipe.languages:
            return Verdict(LANGUAGE, match=record.language)
        if recipe.licenses and not any(wanted.lower() in declared.lower() for wanted in recipe.licenses):
            return Verdict(LICENSE, match=declared)
        whole = f"{record.text}\n{record.title}\n{record.url}".lower() if recipe.containing else ""
        if missing := next((word for word in recipe.containing if word.lower() not in whole), ""):
            return Verdict(WORDS, match=missing)
        return Verdict()


def is_written(rule: str, *, keep_all: bool) -> bool:
    """What a publisher has reserved stays out, even when all else is kept."""
    return not rule or (keep_all and rule != RESERVED)


def kind_of(recipe: Recipe) -> type[Record]:
    columns: dict[str, Any] = {"tokens": int} if recipe.tokenizer else {}
    columns |= {"vector": list[float]} if recipe.vectors else {}
    if recipe.keep_all:
        columns |= {"dropped_by": str, "duplicate_of": str} | dict.fromkeys(map(_score_of, recipe.rules), float)
    return extended(ChunkRecord if recipe.chunk_size else Record, **columns)


def steps_of(settings: dict[str, Any]) -> dict[str, list[str]]:
    """Of a recipe, in their order, each with the rules by which it can drop a record."""
    dedupes = settings["similarity"] is not None
    steps = {
        "Opt-outs": [RESERVED] if settings["purpose"] else [],
        "Language": [LANGUAGE] if settings["languages"] else [],
        "Licence": [LICENSE] if settings["licenses"] else [],
        "Words": [WORDS] if settings.get("containing") else [],
        "Quality": list(settings["rules"]),
        "Evaluation sets": [CONTAMINATED] if settings["evaluation_sets"] else [],
        "Duplicates": [EXACT, NEAR] if dedupes else [],
        "Earlier dataset": [EARLIER] if settings["not_in"] else [],
        "Repeated chunks": [REPEATED] if dedupes and settings["chunk_size"] else [],
    }
    return {name: rules for name, rules in steps.items() if rules}


def _score_of(rule: quality.Rule) -> str:
    return f"score_{rule.name.partition('_')[2]}"


def _masked(record: Record, masker: Masker) -> Record:
    """URLs stay as they are, or nobody could trace a record or take it down."""
    masked = {name: masker.value(getattr(record, name)) for name in ("text", "title", "fields")}
    metadata: Any = dict(record.metadata)
    metadata |= {name: masker.value(metadata[name]) for name in ("author", "description")}
    if not masker.counts:
        return record
    return replace(record, **masked, metadata=metadata, content_hash=content_hash(masked["text"], masked["fields"]))
