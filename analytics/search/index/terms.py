"""From text to the terms of the index: words in lower case, without their endings and accents.

A word in Latin letters is stemmed by the rules of its record's language, and any other by those of its script. Text
without spaces, such as Chinese and Thai, is left for the index to divide by dictionary.
"""

import threading
import unicodedata
from typing import Any

import regex
import Stemmer

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"(?V1)[{UNSPACED}]+|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+")
UNSPACED_TEXT = regex.compile(f"[{UNSPACED}]")
DEFAULT_LANGUAGE = "en"
# Those in Latin letters that have rules of their own.
LANGUAGES = frozenset("ca cs da de en eo es et eu fi fr ga hu id it lt nl no pl pt ro sv tr vi".split())  # noqa: SIM905

_SCRIPTS = {"CYRILLIC": "ru", "GREEK": "el", "ARABIC": "ar", "DEVANAGARI": "hi", "TAMIL": "ta", "ARMENIAN": "hy"}
_SAME_RULES = {"nb": "no", "nn": "no", "ms": "id", "gl": "pt", "sk": "cs", "af": "nl"}
_LINK_TARGET = regex.compile(r"\]\([^\s)]*\)")
_MARKS = regex.compile(r"\p{Mn}")
_TURKISH_STEM = 5  # letters: in Turkish, a word's beginning finds as much as a dictionary of stems does
_BEGINNING = 4
_REMEMBERED = 200_000

_local = threading.local()  # a stemmer must not be used by two threads


def rules_for(language: str) -> str:
    language = _SAME_RULES.get(language, language)
    return language if language in LANGUAGES else DEFAULT_LANGUAGE


def terms(text: str, language: str) -> str:
    """With a space between them."""
    known = _local.__dict__.setdefault("known", {})
    if (rules := rules_for(language)) not in known or sum(map(len, known.values())) > _REMEMBERED:
        known[rules] = _Known(rules)
    text = _LINK_TARGET.sub(" ", text) if "](" in text else text
    return " ".join(filter(None, map(known[rules].__getitem__, text.split())))


def as_title(text: str) -> list[str]:
    """Its words as they are written, marked so that only a title's count towards how common they are."""
    words = WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return [f"{word}1" for word in dict.fromkeys(words) if word[0].isalpha() and not UNSPACED_TEXT.match(word)]


def beginnings(found: str, language: str) -> list[str]:
    """For terms of any language but English, in which stems alone miss compounds and many endings."""
    is_english = rules_for(language) == DEFAULT_LANGUAGE
    if is_english and found.isascii():
        return []
    long = [term for term in found.split() if len(term) >= _BEGINNING and not (is_english and term.isascii())]
    long = (
        [term for term in long if not UNSPACED_TEXT.match(term)]
        if not found.isascii() and UNSPACED_TEXT.search(found)
        else long
    )
    return [term[:_BEGINNING] + "0" for term in long if term[0] > "9"]


class _Known(dict[str, str]):
    """The terms of what stands between spaces. Most of that recurs, so it is worked out once."""

    def __init__(self, rules: str) -> None:
        self._rules = rules

    def __missing__(self, piece: str) -> str:
        words = WORD.findall(unicodedata.normalize("NFKC", piece).casefold().replace("i\u0307", "i"))
        found = " ".join(_stem(word, self._rules) for word in words)
        if len(piece) < 50:
            self[piece] = found
        return found


def _stem(word: str, rules: str) -> str:
    script = "LATIN" if word.isascii() else unicodedata.name(word[0], "").partition(" ")[0]
    if script == "HANGUL":  # its particles cling to words, so those are matched by pairs of syllables
        return " ".join(word[at : at + 2] for at in range(max(1, len(word) - 1)))
    if script == "HEBREW":
        return str(_MARKS.sub("", word))
    if script != "LATIN":
        return _stemmer(_SCRIPTS[script]).stemWord(word) or word if script in _SCRIPTS else word
    if rules == "vi":  # whose accents tell words apart
        return word
    word = word[:_TURKISH_STEM].replace("ı", "i") if rules == "tr" else _stemmer(rules).stemWord(word)
    return word if word.isascii() else _MARKS.sub("", unicodedata.normalize("NFD", word))


def _stemmer(language: str) -> Any:
    stemmers: dict[str, Any] = _local.__dict__.setdefault("stemmers", {})
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(language, 0)
    return stemmers[language]
