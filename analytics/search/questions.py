"""What somebody typed into a search box. No input is a mistake."""

import re
from dataclasses import dataclass
from typing import Any

from analytics.search.index import reading
from analytics.search.index.terms import WORD, as_title, beginnings, terms
from analytics.search.vocabulary import Vocabulary, tokens

MAX_WORDS = 64
OTHER_LANGUAGES = 0.3  # the weight of a word as the corpus's other languages would stem it
BEGINNINGS = 0.5  # and that of a word's first letters
EXACT_TITLE = 0.2  # and of one that a title has in the same form
QUESTION_WORDS = 3  # fewer are a name or a term, which is wanted as it is

_STEPS = 5  # of a weight
_PART = re.compile(r'(?<!\S)(-)?["“„«]([^"“”«»]+)["“”»]|(?<!\S)-(\w\S*)|\S+')
# They are rare in reference text, and so would count for much.
_ASKING = frozenset(
    """a an and are as at be by can could did do does for from how i in is it me my of on or should that the there to
    was we were what when where which who whom whose why will with would you""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Question:
    words: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()  # each must occur
    unwanted: tuple[str, ...] = ()  # words and phrases

    @classmethod
    def parse(cls, text: str) -> "Question":
        words, phrases, unwanted = list[str](), list[str](), list[str]()
        for part in [part for part in _PART.finditer(text) if WORD.search(part[0])][:MAX_WORDS]:
            (unwanted if part[1] or part[3] else phrases if part[2] else words).append(part[2] or part[3] or part[0])
        if not (words or phrases):  # a command's flag, then
            return cls(tuple(unwanted))
        return cls(tuple(words), tuple(phrases), tuple(unwanted))

    def __bool__(self) -> bool:
        return bool(self.words or self.phrases)

    @property
    def text(self) -> str:
        return " ".join([*self.phrases, *self.words])

    @property
    def keywords(self) -> list[str]:
        kept = [word for word in self.words if word.lower().strip("?,.!") not in _ASKING]
        return kept if kept or self.phrases else list(self.words)

    def loosened(self) -> "Question":
        return Question((*self.phrases, *self.words), (), self.unwanted)

    def query(self, vocabulary: Vocabulary) -> Any:
        """For Lance."""
        make, languages = reading.lance().query, vocabulary.languages
        own, *others = (tokens(terms(" ".join(self.keywords), language)) for language in languages)
        weighted = [(term, 1.0) for term in own]
        weighted += ((term, OTHER_LANGUAGES) for term in {term for found in others for term in found}.difference(own))
        weighted += ((term, EXACT_TITLE) for term in as_title(" ".join([*self.phrases, *self.keywords])))
        if len(self.words) >= QUESTION_WORDS:
            weighted += ((term, BEGINNINGS) for term in beginnings(" ".join(own), languages[0]))
        # A term is weighted by repeating it: Lance skips most rows for one clause, but not for a sum of clauses.
        repeated = [
            term
            for term, weight in sorted(weighted)
            for _ in range(max(1, round(_STEPS * weight * vocabulary.weights.get(term, 1))))
        ]
        parts = (
            [(make.Occur.SHOULD, make.MatchQuery(" ".join(repeated), "terms", boost=1 / _STEPS))] if repeated else []
        )
        for occur, phrases in ((make.Occur.MUST, self.phrases), (make.Occur.MUST_NOT, self.unwanted)):
            for phrase in phrases:
                forms = [make.PhraseQuery(form, "terms") for form in {terms(phrase, one) for one in languages}]
                either = make.BooleanQuery([(make.Occur.SHOULD, form) for form in forms]) if forms[1:] else forms[0]
                parts.append((occur, either))
        return parts[0][1] if len(parts) == 1 else make.BooleanQuery(parts)
