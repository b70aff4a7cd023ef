"""What the quality rules measure in a plain text. Each figure is worked out when it is first asked for."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from crawlmgr.engine.dedupe.shingles import mixed
from crawlmgr.engine.training import markdown, tokens
from crawlmgr.engine.training.manuals import Manual
from crawlmgr.engine.training.tokens import STOP_WORDS, Codes

__all__ = ["STOP_WORDS", "Text", "repeats", "share"]

_BEGINNING = 1200  # characters
_CITATION = re.compile(r"\[(?:\d*|edit|citation needed)\]")
_NOTICES = (
    "javascript",
    "terms of use",
    "privacy policy",
    "cookie policy",
    "uses cookies",
    "use of cookies",
    "use cookies",
)


class Text:
    def __init__(self, plain: str, parts: Sequence[markdown.Line] | None = None) -> None:
        """Without its parts, all of it is taken for prose."""
        self.plain, self._parts = plain, parts
        self._ngrams: list[Codes] = []

    @classmethod
    def of(cls, source: str) -> "Text":
        """Of Markdown."""
        parts = markdown.plain_lines(source)
        return cls(markdown.joined(parts), parts)

    @cached_property
    def manual(self) -> Manual:
        return Manual(markdown.plain_lines(self.plain) if self._parts is None else self._parts)

    @cached_property
    def codes(self) -> Codes:
        return tokens.codes(self.plain)

    @cached_property
    def tokens(self) -> list[str]:
        return tokens.tokens(self.plain)

    @cached_property
    def words(self) -> list[str]:
        return [token for token, is_word in zip(self.tokens, self._are_words, strict=True) if is_word]

    @cached_property
    def lines(self) -> list[str]:
        return list(filter(str.strip, self.plain.split("\n")))

    @cached_property
    def paragraphs(self) -> list[str]:
        return re.split(r"\n\n+", self.plain.strip())

    @cached_property
    def repeated_lines(self) -> list[str]:
        return repeats(self.lines)

    @cached_property
    def repeated_paragraphs(self) -> list[str]:
        return repeats(self.paragraphs)

    @cached_property
    def prose_lines(self) -> list[str]:
        """C4 judges a page by its lines of three words or more."""
        lines = (line for line in self.lines if len(line.split(None, 2)) == 3)
        return [_CITATION.sub("", line) if "[" in line else line for line in lines]

    @cached_property
    def beginning(self) -> "Text":
        """Its first few lines."""
        return self if (end := self.plain.find("\n", _BEGINNING)) < 0 else Text(self.plain[:end])

    @cached_property
    def cleaned(self) -> "Text":
        """What C4 leaves of it: its prose lines, without notices."""
        whole = self.plain.lower()
        notices = [notice for notice in _NOTICES if notice in whole]
        kept = (
            [one for one in self.prose_lines if not any(map(one.lower().count, notices))]
            if notices
            else self.prose_lines
        )
        return Text("\n".join(map(str.strip, kept)))

    def word_count(self) -> int:
        return int(np.count_nonzero(self._are_words))

    def word_length(self) -> float:
        return int(self._lengths[self._are_words].sum()) / max(self.word_count(), 1)

    def share_with_letters(self) -> float:
        return int(np.count_nonzero(tokens.having(self.codes, tokens.LETTER))) / max(len(self.codes), 1)

    def stop_words(self) -> int:
        return len(set(self.codes[tokens.having(self.codes, tokens.STOP_WORD)].tolist()))

    def sentences(self) -> int:
        return tokens.sentences_in(self.cleaned.lines)

    def per_token(self, *marks: str) -> float:
        count = sum(map(self.plain.count, marks))
        return count and count / max(len(self.codes), 1)

    def share_of_characters(self, pieces: Iterable[str]) -> float:
        return sum(map(len, pieces)) / max(len(self.plain), 1)

    def top_ngram(self, n: int) -> float:
        """The share of the characters that the commonest run of n tokens takes up. Of equals, the first counts."""
        if not len(ngrams := self._runs_of(n)):
            return 0
        ordered = np.sort(ngrams)
        starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        counts = np.append(starts[1:], len(ordered)) - starts
        commonest = ordered[starts[counts == (most := int(counts.max()))]]
        first = int(_are_among(ngrams, commonest).argmax()) if most > 1 else 0
        return (int(self._lengths[first : first + n].sum()) + n - 1) * most / len(self.plain)

    def repeated_ngrams(self, n: int) -> float:
        """The share of the characters in runs of n tokens that came before. No character counts twice."""
        places = self._recurring(n)
        seen: set[int] = set()
        repeated, resume = [], 0
        for position, ngram in zip(places.tolist(), self._runs_of(n)[places].tolist(), strict=True):
            if position >= resume:
                if ngram in seen:
                    repeated.append(position)
                    resume = position + n
                seen.add(ngram)
        starts = np.array(repeated, np.intp)
        return int((self._offsets[starts + n] - self._offsets[starts]).sum()) / max(len(self.plain), 1)

    @cached_property
    def _are_words(self) -> NDArray[np.bool_]:
        return tokens.having(self.codes, tokens.WORD)

    @cached_property
    def _lengths(self) -> NDArray[np.int64]:
        return tokens.lengths(self.codes)

    @cached_property
    def _offsets(self) -> NDArray[np.int64]:
        return np.append(0, self._lengths.cumsum())

    def _runs_of(self, n: int) -> Codes:
        """A hash of the n tokens from each position on."""
        while (width := len(self._ngrams)) < n:
            self._ngrams.append(
                mixed(self._ngrams[-1][:-1] if width else np.zeros_like(self.codes), self.codes[width:])
            )
        return self._ngrams[n - 1]

    def _recurring(self, n: int) -> NDArray[np.intp]:
        """The positions of the runs that occur more than once."""
        ordered = np.sort(ngrams := self._runs_of(n))
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        return np.flatnonzero(_are_among(ngrams, repeated)) if len(repeated) else np.empty(0, np.intp)


def share(pieces: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(map(bool, map(test, pieces))) / max(len(pieces), 1)


def repeats(pieces: Iterable[str]) -> list[str]:
    """Every occurrence but the first."""
    return [piece for piece, count in Counter(pieces).items() if count > 1 for _ in range(count - 1)]


def _are_among(values: Codes, ordered: Codes) -> NDArray[np.bool_]:
    return np.asarray(ordered.take(ordered.searchsorted(values), mode="clip") == values)
