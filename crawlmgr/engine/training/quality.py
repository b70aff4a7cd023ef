"""The rules that drop a document: those of Gopher, C4 and FineWeb, which are for prose, and our own for manuals."""

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from crawlmgr.engine.training.manuals import is_spaced
from crawlmgr.engine.training.measures import Text, share
from crawlmgr.engine.training.tokens import SENTENCE_ENDS

SHORT_LINE = 30  # characters
OFF = "off"

_COUNTS = ("min_words", "min_stop_words", "min_sentences")  # which a text meets if its beginning does
# These need every word, which costs many times more than the others, so they judge only what those have let pass.
_COSTLY = ("max_words", "_word_length", "min_alphabetic_words", "hashes", "ellipses", "gram", "grams", "newlines")
_ELLIPSES = ("...", "…")


class Needs(Enum):
    """What a text must be like for a rule's threshold to mean anything."""

    NOTHING = auto()
    SPACES = auto()  # between its words
    ENGLISH = auto()


@dataclass(frozen=True)
class Rule:
    """A name that starts with `min_` sets a floor, and one with `max_` a ceiling. The threshold itself passes."""

    name: str
    threshold: float
    measure: Callable[[Text], float]
    needs: Needs = Needs.NOTHING

    def drops(self, text: Text) -> bool:
        if self.name in _COUNTS and not self.is_broken_by(self.measure(text.beginning)):
            return False
        return self.is_broken_by(self.measure(text))

    def is_broken_by(self, figure: float) -> bool:
        return figure < self.threshold if self.name.startswith("min_") else figure > self.threshold


def _line_characters_repeated(text: Text) -> float:
    return sum(map(len, text.repeated_lines)) / max(len(text.plain) - text.plain.count("\n"), 1)


_SPACES, _ENGLISH = Needs.SPACES, Needs.ENGLISH
_TOP_NGRAMS = {2: 0.2, 3: 0.18, 4: 0.16}

GOPHER_QUALITY = [
    Rule("min_words", 50, Text.word_count, _SPACES),
    Rule("max_words", 100_000, Text.word_count, _SPACES),
    Rule("min_word_length", 3, Text.word_length, _ENGLISH),
    Rule("max_word_length", 10, Text.word_length, _ENGLISH),
    Rule("max_hashes", 0.1, lambda text: text.per_token("#"), _SPACES),
    Rule("max_ellipses", 0.1, lambda text: text.per_token(*_ELLIPSES), _SPACES),
    Rule("max_bullet_lines", 0.9, lambda text: share(text.lines, lambda line: line.lstrip().startswith(("•", "-")))),
    Rule("max_ellipsis_lines", 0.3, lambda text: share(text.lines, lambda line: line.rstrip().endswith(_ELLIPSES))),
    Rule("min_alphabetic_words", 0.8, Text.share_with_letters, _ENGLISH),
    Rule("min_stop_words", 2, Text.stop_words, _ENGLISH),
]
GOPHER_REPETITION = [
    Rule("max_repeated_paragraphs", 0.3, lambda text: len(text.repeated_paragraphs) / len(text.paragraphs)),
    Rule("max_repeated_paragraph_characters", 0.2, lambda text: text.share_of_characters(text.repeated_paragraphs)),
    Rule("max_repeated_lines", 0.3, lambda text: len(text.repeated_lines) / max(len(text.lines), 1)),
    Rule("max_repeated_line_characters", 0.2, lambda text: text.share_of_characters(text.repeated_lines)),
    *(Rule(f"max_top_{n}gram", most, partial(Text.top_ngram, n=n), _SPACES) for n, most in _TOP_NGRAMS.items()),
    *(
        Rule(f"max_repeated_{n}grams", (20 - n) / 100, partial(Text.repeated_ngrams, n=n), _SPACES)
        for n in range(5, 11)
    ),
]
C4 = [
    Rule("max_lorem_ipsum", 0, lambda text: sum("lorem ipsum" in line.lower() for line in text.prose_lines)),
    Rule("max_curly_brackets", 0, lambda text: "".join(text.prose_lines).count("{")),
    Rule("min_sentences", 5, Text.sentences, _ENGLISH),
]
FINEWEB = [
    Rule("min_punctuated_lines", 0.12, lambda text: share(text.lines, lambda line: line[-1] in SENTENCE_ENDS), _SPACES),
    Rule("max_short_lines", 0.67, lambda text: share(text.lines, lambda line: len(line) <= SHORT_LINE), _SPACES),
    Rule("max_copied_line_characters", 0.01, _line_characters_repeated),
    Rule("max_newlines", 0.3, lambda text: text.per_token("\n"), _SPACES),
]
DOCS = [
    Rule("min_characters", 50, lambda text: text.manual.characters),
    Rule("max_garbled", 0.02, lambda text: text.manual.garbled()),
    Rule("max_link_text", 0.8, lambda text: text.manual.link_text()),
    Rule("min_substance", 0.15, lambda text: text.manual.substance()),
    Rule("max_odd_words", 0.25, lambda text: text.manual.odd_words()),
    Rule("max_distinct_words", 0.92, lambda text: text.manual.distinct_words()),
    Rule("max_stuffing", 0.3, lambda text: text.manual.stuffing()),
]
SETS = {
    "gopher": [*GOPHER_QUALITY, *GOPHER_REPETITION],
    "gopher-quality": GOPHER_QUALITY,
    "gopher-repetition": GOPHER_REPETITION,
    "c4": C4,
    "fineweb": [*GOPHER_QUALITY, *GOPHER_REPETITION, *C4, *FINEWEB],  # its recipe includes the others
    "docs": DOCS,
}
RULES = {rule.name: rule for rule in [*SETS["fineweb"], *DOCS]}


def choose(sets: Iterable[str], thresholds: Mapping[str, str]) -> list[Rule]:
    """The rules of these sets. A threshold changes its rule, adds it if no set has it, or turns it `off`."""
    chosen: dict[str, Rule] = {}
    for name in sets:
        if name not in SETS:
            raise ValueError(f"there is no set of quality rules {name!r}; choose from {', '.join(SETS)}")
        chosen |= {rule.name: rule for rule in SETS[name]}
    for name, value in thresholds.items():
        if name not in RULES:
            close = difflib.get_close_matches(name, RULES, n=1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(RULES)}"
            raise ValueError(f"there is no quality rule {name!r}; {hint}")
        if value == OFF:
            chosen.pop(name, None)
        else:
            chosen[name] = replace(RULES[name], threshold=_threshold(name, value))
    if any(rule.name in chosen for rule in C4):  # which removes lines before FineWeb's own rules see the text
        later = (chosen[rule.name] for rule in FINEWEB if rule.name in chosen)
        chosen |= {rule.name: replace(rule, measure=partial(_when_cleaned, rule.measure)) for rule in later}
    return [chosen[name] for name in sorted(RULES, key=lambda name: name.endswith(_COSTLY)) if name in chosen]


def _when_cleaned(measure: Callable[[Text], float], text: Text) -> float:
    return measure(text.cleaned)


def applicable(rules: Iterable[Rule], language: str, text: str) -> list[Rule]:
    """A text whose language is unknown is taken for English."""
    if language in ("en", ""):
        return list(rules)
    unmet = (Needs.ENGLISH,) if is_spaced(text) else (Needs.ENGLISH, Needs.SPACES)
    return [rule for rule in rules if rule.needs not in unmet]


def first_broken(rules: Iterable[Rule], plain: str) -> Rule | None:
    text = Text(plain)
    return next((rule for rule in rules if rule.drops(text)), None)


def _threshold(name: str, value: str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError(f"the threshold of {name} must be a number of 0 or more, or {OFF}, not {value!r}")
    return number
