"""What stands on a PDF's page. Lengths are in points, from the corner at which its text begins."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
UNSPACED = "\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # scripts with no spaces between words
LEADER = re.compile(r"(?:[.·…_] ?){4,}")  # the dots that lead the eye to a number


class Font(NamedTuple):
    bold: bool = False
    italic: bool = False
    monospace: bool = False


@dataclass(slots=True)
class Word:
    """A word, or as much of one as has the same font."""

    text: str
    left: float
    right: float
    base: float  # its baseline
    size: float
    font: Font
    number: int  # in the order of drawing
    spaced: bool = False  # the file has a space before it
    level: int = 0  # of the heading as which it is tagged
    link: str = ""


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def holds(self, word: Word) -> bool:
        return self.top < word.base - 0.3 * word.size < self.bottom and self.left < middle(word) < self.right

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


class Rule(NamedTuple):
    """A straight line, across the page or down it."""

    at: float
    start: float
    end: float


@dataclass
class Drawing:
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    fills: list[Box] = field(default_factory=list)  # shaded rectangles
    shapes: list[Box] = field(default_factory=list)  # curves and slanting lines, as in charts
    images: list[Box] = field(default_factory=list)


@dataclass
class Page:
    words: list[Word]
    height: float
    drawing: Drawing = field(default_factory=Drawing)
    turned: list[Word] = field(default_factory=list)  # whole phrases that run another way than the rest
    mirrored: bool = False  # its text runs from right to left, so lengths count from the right


class Run:
    """Words side by side."""

    __slots__ = ("base", "left", "right", "size", "words")

    def __init__(self, words: list[Word]) -> None:
        main = words[0] if len(words) == 1 else _main(words)
        self.words, self.base, self.size = words, main.base, main.size
        self.left, self.right = words[0].left, max([word.right for word in words[-3:]])

    @property
    def text(self) -> str:
        return " ".join([word.text for word in self.words])

    @property
    def top(self) -> float:
        return self.base - 0.8 * self.size

    @property
    def is_monospace(self) -> bool:
        fixed = sum([len(word.text) for word in self.words if word.font.monospace])
        return fixed > 0 and fixed >= 0.8 * sum([len(word.text) for word in self.words])

    def split(self, ems: float) -> "list[Run]":
        """At each gap that is wider than so many times its size."""
        words, widest = self.words, ems * self.size
        cuts = [at for at in range(1, len(words)) if words[at].left - words[at - 1].right > widest]
        if not cuts:
            return [self]
        return [Run(words[start:end]) for start, end in zip([0, *cuts], [*cuts, len(words)], strict=True)]


def middle(item: Word | Run) -> float:
    return (item.left + item.right) / 2


def around(runs: Iterable[Run]) -> Box:
    left, top, right, bottom = zip(
        *((run.left, run.top, run.right, run.base + 0.2 * run.size) for run in runs), strict=True
    )
    return Box(min(left), min(top), max(right), max(bottom))


def rows_of(words: Iterable[Word]) -> list[Run]:
    """From top to bottom, each with the raised and lowered words that belong to it."""
    level: list[list[Word]] = []
    for word in sorted(words, key=attrgetter("base")):
        if level and word.base - level[-1][0].base < 1:
            level[-1].append(word)
        else:
            level.append([word])
    rows: list[list[Word]] = []
    main = None
    for group in level:
        own = _main(group)
        if main and own.base - main.base < 0.52 * _reach(main, own):
            if (round(own.size), len(group)) > (round(main.size), len(rows[-1])):
                main = own
            rows[-1] += group
        else:
            rows.append(group)
            main = own
    return [Run(sorted(row, key=attrgetter("left"))) for row in rows]


def _reach(one: Word, other: Word) -> float:
    """A word is not the superscript of one that is several times as large."""
    return min(max(one.size, other.size), 1.6 * min(one.size, other.size))


def _main(words: list[Word]) -> Word:
    """One that has the size of most of the text."""
    size = words[0].size
    if all(word.size == size for word in words):
        return words[len(words) // 2]
    letters: dict[float, int] = {}
    for word in words:
        letters[word.size] = letters.get(word.size, 0) + len(word.text)
    size = max(letters, key=lambda one: letters[one] * one**3)
    return next(word for word in words if word.size == size)
