"""Words, punctuation and sentences. Marks are peeled off both ends of what lies between spaces, and few cut it inside.

The thresholds of the quality rules count marks as tokens, and were set on text that was split in this way.
"""

import re
import unicodedata
import zlib

import numpy as np
from numpy.typing import NDArray

SENTENCE_ENDS = frozenset(".!?。！？؟।‼‽⁇⁈⁉")
STOP_WORDS = frozenset({"the", "be", "to", "of", "and", "that", "have", "with"})

Codes = NDArray[np.uint64]

_REMEMBERED = 400_000  # pieces, at about 150 bytes each
_LONGEST_REMEMBERED = 40
_LENGTH_BITS = 24

_QUOTES = "'\"”“`‘´’‚„»«「」『』（）〔〕【】《》〈〉"
_MARKS = f"…,:;!?¿؟¡()[]{{}}<>_#*&。？！，、；：～·।،۔؛—–{_QUOTES}"
_CURRENCIES = "$£€¥₽₹₩"
_OPENING, _CLOSING = frozenset(f"{_MARKS}{_CURRENCIES}§%="), frozenset(_MARKS)
_LETTER = r"[^\W\d_]"
_WHOLE = re.compile(
    rf"(?:{_LETTER}\.)+|\):|(?:Mrs?|Ms|Dr|Prof|St|Jr|Inc|Ltd|Co|Corp|Gov|Sen|Rep|Gen|vs|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\."
)
_ENDING = re.compile(
    rf"(?:\.\.+|\):|(?<=\w)(?:n['’]t|['’](?:s|S|re|ve|ll|d|m))|(?:(?<=[A-Z]{{2}})|(?<![A-Z./=@$\\]))\."
    rf"|(?<=\d)(?:[+%{_CURRENCIES}]|[kcm]?m|[km]?g|[KMGT]B?|[kmgt]b|[ap]m|lb|oz|ft|in|mph))\Z"
)
_URL = re.compile(r"(?:\w+://)?(?:\S{1,64}@)?(?:[\w-]{1,63}\.){1,8}[a-z]{2,63}(?::\d+)?(?:[/?#]\S*)?")
_INSIDE = re.compile(
    rf"(\.\.+|…|[©®°™\u2500-\u27bf\U0001f000-\U0001faff]|(?<=\d)[-+*^](?=[\d-])|(?<=[a-z{_QUOTES}])\.(?=[A-Z{_QUOTES}])"
    rf"|(?<={_LETTER}),(?={_LETTER})|(?<=[^\W_])(?:-{{1,3}}|[–—~:<>=/])(?={_LETTER}))"
)
_MOST_PEELED = 40  # which keeps the time linear


# A token's code holds these bits, then its length, then its checksum. So whole texts are measured as arrays.
WORD = 1  # anything but punctuation
LETTER = 2
STOP_WORD = 4
SENTENCE_END = 8
ALPHANUMERIC = 16  # in its first character


def tokens(text: str) -> list[str]:
    return [token for piece in text.split() for token in _split(piece)]


def codes(text: str) -> Codes:
    """One for each token."""
    return np.frombuffer(_coded(text), "<u8")


def having(found: Codes, trait: int) -> NDArray[np.bool_]:
    return np.asarray(found & np.uint64(trait) != 0)


def lengths(found: Codes) -> NDArray[np.int64]:
    return (found >> np.uint64(8) & np.uint64((1 << _LENGTH_BITS) - 1)).astype(np.int64)


def count_sentences(line: str) -> int:
    return sentences_in([line])


def sentences_in(lines: list[str]) -> int:
    """One begins with a line's first token that ends none, and then with each word that follows an end."""
    found = np.frombuffer(b"".join([bytes(8) + _coded(line) for line in lines]), "<u8")  # 0 comes before each line
    is_end = having(found, SENTENCE_END)
    others = np.flatnonzero(~is_end)
    counts = is_end | having(found, ALPHANUMERIC) | (found == 0)
    counts[others[1:][found[others[:-1]] == 0]] = True
    is_break = (is_end | (found == 0))[counts]
    return int(np.count_nonzero(is_break[:-1] & ~is_break[1:]))


class _Pieces(dict[str, bytes]):
    """The codes of what lies between spaces. A corpus repeats these so often that few are ever split."""

    def __missing__(self, piece: str) -> bytes:
        coded = _code(piece) if len(found := _split(piece)) == 1 else b"".join(map(_TOKENS.__getitem__, found))
        return self.remember(piece, coded)

    def remember(self, piece: str, coded: bytes) -> bytes:
        if len(self) > _REMEMBERED:
            self.clear()
        if len(piece) <= _LONGEST_REMEMBERED:
            self[piece] = coded
        return coded


class _Tokens(_Pieces):
    def __missing__(self, token: str) -> bytes:
        return self.remember(token, _code(token))


_PIECES, _TOKENS = _Pieces(), _Tokens()


def _coded(text: str) -> bytes:
    return b"".join(map(_PIECES.__getitem__, text.split()))


def _split(piece: str) -> list[str]:
    before: list[str] = []
    after: list[str] = []
    while len(piece) > 1 and not piece.isalpha() and len(before) + len(after) < _MOST_PEELED:
        if piece[0] in _OPENING or (piece[0] == "+" and not piece[1].isdigit()):
            before.append(piece[0])
            piece = piece[1:]
        elif piece[-1] in _CLOSING and not piece.endswith("):"):
            after.append(piece[-1])
            piece = piece[:-1]
        elif piece[-1] in ".:" and _WHOLE.fullmatch(piece):
            break
        elif (ending := _ENDING.search(piece, max(0, len(piece) - 8))) and ending.start():
            after.append(ending[0])
            piece = piece[: ending.start()]
        else:
            inside = [piece] if piece.isalnum() or ("." in piece and _URL.fullmatch(piece)) else _INSIDE.split(piece)
            return [*before, *filter(None, inside), *reversed(after)]
    return [*before, piece, *reversed(after)]


def _code(token: str) -> bytes:
    if token.isalpha():
        traits = WORD | LETTER | ALPHANUMERIC | STOP_WORD * (token in STOP_WORDS)
    else:
        is_word = token[0].isalnum() or not all(map(_is_punctuation, token))
        traits = WORD * is_word | LETTER * any(map(str.isalpha, token))
        traits |= SENTENCE_END * (token in SENTENCE_ENDS) | ALPHANUMERIC * token[0].isalnum()
    checksum, length = zlib.crc32(token.encode(errors="replace")), min(len(token), (1 << _LENGTH_BITS) - 1)
    return ((checksum << _LENGTH_BITS | length) << 8 | traits).to_bytes(8, "little")


def _is_punctuation(character: str) -> bool:
    return not character.isalnum() if character.isascii() else unicodedata.category(character)[0] == "P"
