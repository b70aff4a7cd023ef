"""What the `docs` rules measure. They judge prose apart from code and tables, and assume no language."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from crawlmgr.engine.dedupe.shingles import words
from crawlmgr.engine.training import markdown
from crawlmgr.engine.training.markdown import Kind

ENOUGH_WORDS = 80  # below this, the statistics of a text's words say nothing

_SHORTEST_SENTENCE, _LONGEST_SENTENCE = 4, 90  # in words
_MOST_COMMAS = 0.24  # for each word. With more, the line is a list
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff]+")
_UNPUNCTUATED = re.compile("[\u0e00-\u0eff]{20}")  # Thai and Lao end a sentence with a space
_SENTENCE_END = re.compile(r"[.!?:;](?![^\s\"'”’»)\]])|[。！？：；؟۔।։።။។]")
_COMMA = re.compile(r"[,|·•、،]")
# Replacement, control and private characters, and UTF-8 that was read as Windows-1252.
_TRAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_GARBLED = re.compile(f"[\ufffd\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff]|[ÂÃÄÅÎÏÐÑØÙ]{_TRAIL}|[à-ï]{_TRAIL}{{2}}")
_IS_ODD = re.compile(
    r"[bcdfghj-np-tv-xz]{5}|[a-z][^\sa-z'’./_-]+[a-z]+[^\sa-z'’./_-]+[a-z]", re.ASCII | re.IGNORECASE
).search
_INLINE_CODE_OR_URL = re.compile(r"`[^`]{1,500}`|https?://\S+")


class Manual:
    def __init__(self, lines: Sequence[markdown.Line]) -> None:
        self._lines = lines
        self._prose = [(plain, marked) for kind, plain, marked in lines if kind is Kind.PROSE]
        self.characters = sum(len(plain) for _, plain, _ in lines)

    def substance(self) -> float:
        """The share of the characters that are in sentences, code or tables. Link farms and keyword lists have none."""
        found = sum(len(plain) for kind, plain, _ in self._lines if kind in (Kind.CODE, Kind.TABLE))
        for plain, marked in self._prose:
            found += len(plain) if _has_sentences(plain) else markdown.marked_characters(marked)[0]
        return found / max(self.characters, 1)

    def link_text(self) -> float:
        labels = (markdown.marked_characters(marked)[1] for kind, _, marked in self._lines if kind is not Kind.CODE)
        return min(1, sum(labels) / max(self.characters, 1))

    def garbled(self) -> float:
        odd = (_GARBLED.findall(plain) for _, plain, _ in self._lines if not (plain.isascii() and plain.isprintable()))
        return sum(len("".join(found)) for found in odd) / max(self.characters, 1)

    def odd_words(self) -> float:
        """The share of all characters in words of prose that nobody could say, as random letters and Base64 are."""
        pieces = Counter(self._bare.split()).items()
        found = sum(len(piece) * count for piece, count in pieces if piece.isascii() and _IS_ODD(piece))
        return found / max(self.characters, 1)

    def distinct_words(self) -> float:
        """Every language repeats its common words, and noise does not."""
        return len(set(self._words)) / len(self._words) if self._is_prose else 0

    def stuffing(self) -> float:
        """The share of the prose's pairs of words that its five commonest pairs make up."""
        pairs = Counter(zip(self._words, self._words[1:], strict=False))
        return sum(count for _, count in pairs.most_common(5)) / pairs.total() if self._is_prose else 0

    @cached_property
    def _bare(self) -> str:
        return _INLINE_CODE_OR_URL.sub(" ", "\n".join(marked for _, marked in self._prose))

    @cached_property
    def _words(self) -> list[bytes]:
        return [word for word in words(self._bare) if not word.isdigit()]

    @property
    def _is_prose(self) -> bool:
        """For the most part, and enough of it to judge."""
        return len(self._words) >= ENOUGH_WORDS and 2 * len(self._bare) > self.characters


def is_spaced(text: str) -> bool:
    """Whether its script puts spaces between words, judged by its beginning."""
    return 5 * _unspaced_characters(start := text[:2000]) <= len(start)


def _unspaced_characters(text: str) -> int:
    return 0 if text.isascii() else sum(map(len, _UNSPACED.findall(text)))


def _has_sentences(line: str) -> bool:
    count = line.count(" ") + 1 + _unspaced_characters(line) // 2
    if count < _SHORTEST_SENTENCE or len(_COMMA.findall(line)) > _MOST_COMMAS * count + 1:
        return False
    return count <= _LONGEST_SENTENCE * len(_SENTENCE_END.findall(line, 5)) or bool(_UNPUNCTUATED.search(line))
