"""The part of a passage that shows why it was found."""

from collections.abc import Iterator
from itertools import pairwise

from analytics.search.index.terms import UNSPACED_TEXT, WORD, terms
from analytics.search.questions import Question
from analytics.search.searches import Hit
from crawlmgr.engine.training.markdown import plain_text

LENGTH = 280


def excerpt(hit: Hit, typed: str) -> list[str]:
    """Split so that every second piece is a word of the question, in any of its forms."""
    body = hit.text.partition("\n\n")[2] if hit.text.startswith("#") else hit.text
    text = " ".join(plain_text(body or hit.text).split())
    matches = list(_matches(text, Question.parse(typed), hit.language))
    densest = max(
        matches, key=lambda own: len({term for at, _, term in matches if 0 <= at - own[0] < LENGTH - 80}), default=(0,)
    )
    start = text.rfind(" ", 0, max(0, densest[0] - 50)) + 1 if densest[0] > 80 else 0
    start = max(start, densest[0] - 100)
    end = (
        len(text)
        if len(text) - start < LENGTH + 20
        else max(text.rfind(" ", start, start + LENGTH), start + LENGTH - 30)
    )
    cuts = [start, *(at for first, last, _ in matches if start <= first and last <= end for at in (first, last)), end]
    pieces = [text[first:last] for first, last in pairwise(cuts)]
    pieces[0] = "…" * (start > 0) + pieces[0]
    pieces[-1] += "…" * (end < len(text))
    return pieces


def _matches(text: str, question: Question, language: str) -> Iterator[tuple[int, int, str]]:
    asked = " ".join([*question.phrases, *question.keywords])
    wanted = set(terms(asked, language).split())
    for word in WORD.finditer(text):
        if not UNSPACED_TEXT.match(word[0]):
            if shared := wanted.intersection(terms(word[0], language).split()):
                yield word.start(), word.end(), min(shared)
            continue
        at = word.start()
        while at < word.end():  # with no spaces, any two characters of the question count
            end = next((end for end in range(min(word.end(), at + 12), at + 1, -1) if text[at:end] in asked), at)
            if end > at:
                yield at, end, text[at:end]
            at = max(end, at + 1)
