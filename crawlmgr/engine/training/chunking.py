"""Splits a record's Markdown into passages, for retrieval.

Where a long section is cut depends only on the text near the cut, so an edit changes only the chunks round it.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from zlib import crc32

from crawlmgr.engine.training.markdown import Block, blocks

MIN_SIZE = 100
SMALL = 0.1  # of the size: a smaller section joins its neighbour

_GAP = "\n\n"
_BREAKS = [re.compile(pattern) for pattern in (r"\n", r"[.!?。！？](?:(?<=[。！？])| )", r" ")]  # the best first
_TABLE_HEAD = re.compile(r"\|.*\n\|[-:| ]+\n")
_SENTENCE_START = re.compile(r"(?<=[.!?]) +|(?<=[。！？])|\n+")
# How bad a place is for a cut. Before a heading it is that heading's level.
_ALWAYS, _BETWEEN_BLOCKS, _AFTER_COLON, _AFTER_HEADING = 0, 7, 8, 9

Measure = Callable[[str], int]


@dataclass(frozen=True)
class Chunk:
    text: str
    headings: list[str]  # those that most of it stands under, outermost first
    line: int = 1  # of the Markdown, on which the text under those headings begins


@dataclass(slots=True)
class _Part:
    text: str
    size: int
    headings: list[str]
    line: int
    badness: int  # of a cut before it
    opens_section: bool = False


def chunks(markdown: str, size: int, measure: Measure = len, overlap: int = 0) -> Iterator[Chunk]:
    """A chunk for each section, or several if it is larger than `size`. Those begin with the end of the one before."""
    gap = max(1, measure(_GAP))
    room = size - (overlap and overlap + gap)
    parts = list(_parts(markdown, room, measure, gap))
    for group in _groups(parts, room, gap):
        before = ""
        for start, end in _divide([(one.size, one.badness, one.text) for one in group], room, gap):
            own = group[start:end]
            text, main = _GAP.join(part.text for part in own), _main(own)
            lead = _ending(before, overlap, measure) if overlap and not own[0].opens_section else ""
            yield Chunk(lead + _GAP + text if lead else text, main.headings, main.line)
            before = own[-1].text


def _parts(markdown: str, size: int, measure: Measure, gap: int) -> Iterator[_Part]:
    """Its blocks, the large ones in pieces. A heading that is followed at once by another goes with that one."""
    path: list[Block] = []
    titles: list[str] = []
    previous, leading = Block(""), 0  # the size of the headings just before
    for block in blocks(markdown):
        if block.level:
            path = [*(heading for heading in path if heading.level < block.level), block]
            titles = [*titles[: len(path) - 1], block.title]
        after = _AFTER_COLON if previous.text.endswith(":") else _BETWEEN_BLOCKS
        badness, own = _AFTER_HEADING if previous.level else block.level or after, measure(block.text)
        room = size - leading if leading <= size // 2 else size
        if own <= room:
            yield _Part(block.text, own, titles, block.line, badness, badness < _BETWEEN_BLOCKS)
        else:
            for piece in _pieces(block, room, measure):
                yield _Part(piece, measure(piece), titles, block.line, badness, _ALWAYS < badness < _BETWEEN_BLOCKS)
                badness = _ALWAYS
        previous, leading = block, leading + own + gap if block.level else 0


def _groups(parts: list[_Part], size: int, gap: int) -> list[list[_Part]]:
    """The sections. A small one goes with the next, unless that begins a higher part of the text."""
    starts = [at for at, part in enumerate(parts) if part.opens_section or not at]
    sections = [parts[start:end] for start, end in pairwise([*starts, len(parts)])]
    groups: list[list[_Part]] = []
    wants_next = False
    for at, section in enumerate(sections):
        is_small = sum(part.size + gap for part in section) < SMALL * size
        is_last = at + 1 == len(sections) or (at > 0 and sections[at + 1][0].badness < section[0].badness)
        if wants_next or (is_small and is_last and groups):
            groups[-1] += section
        else:
            groups.append(section)
        wants_next = is_small and not is_last
    return groups


def _divide(items: Sequence[tuple[int, int, str]], size: int, gap: int) -> Iterator[tuple[int, int]]:
    """Stretches that fit, of items with a size, a badness and a text. One that does not is cut at its best place."""
    ends = [0, *accumulate(own + gap for own, _, _ in items)]
    if ends[-1] - gap <= size and all(badness for _, badness, _ in items[1:]):
        yield 0, len(items)
        return
    ranks = [(badness, crc32(text[:24].encode(errors="replace"))) for _, badness, text in items]
    forced = [at for at, (badness, _) in enumerate(ranks) if badness == _ALWAYS or not at]
    open_stretches = list(pairwise([*forced, len(items)]))[::-1]
    while open_stretches:
        start, end = open_stretches.pop()
        if end - start == 1 or ends[end] - ends[start] - gap <= size:
            yield start, end
            continue

        def cost(at: int, start: int = start, end: int = end) -> tuple[object, ...]:
            smaller = min(ends[at] - ends[start], ends[end] - ends[at])
            return ranks[at][0] == _AFTER_HEADING, smaller < 2 * SMALL * size, ranks[at], -smaller

        cut = min(range(start + 1, end), key=cost)
        open_stretches += [(cut, end), (start, cut)]


def _main(parts: list[_Part]) -> _Part:
    """The first part that stands under the headings of most of them."""
    sizes: dict[int, int] = {}
    for part in parts:
        sizes[id(part.headings)] = sizes.get(id(part.headings), 0) + (0 if part.text[0] == "#" else part.size)
    most = max(reversed(sizes), key=sizes.__getitem__)
    return next(part for part in parts if id(part.headings) == most)


def _pieces(block: Block, size: int, measure: Measure) -> Iterator[str]:
    """Each piece of a listing gets its fences, and each of a table its header."""
    head, tail = "", ""
    if block.fence:
        head, tail = block.text[: block.text.find("\n") + 1], f"\n{block.fence}"
    elif table := _TABLE_HEAD.match(block.text):
        head = table[0]
    if (frame := measure(head) + measure(tail)) > size // 2:
        head, tail, frame = "", "", 0
    body = block.text.removeprefix(head).removesuffix(tail)
    atoms = list(_atoms(body, size - frame, measure, 0, 1))
    for start, end in _divide(atoms, size - frame, 0) if body.strip() else ():
        if piece := "".join(text for _, _, text in atoms[start:end]).rstrip():
            yield head + piece + tail
    if not body.strip():
        yield (head + tail).rstrip()


def _atoms(text: str, size: int, measure: Measure, depth: int, badness: int) -> Iterator[tuple[int, int, str]]:
    """Its lines, and of those that are too large their sentences, their words, and at last their halves."""
    if len(text) < 20 * size and ((own := measure(text)) <= size or len(text) == 1):
        yield own, badness, text
        return
    cuts = [found.end() for found in _BREAKS[depth].finditer(text)] if depth < len(_BREAKS) else [len(text) // 2]
    for part in filter(None, (text[start:end] for start, end in pairwise([0, *cuts, len(text)]))):
        yield from _atoms(part, size, measure, depth + 1, badness)
        badness = min(depth, len(_BREAKS)) + 1


def _ending(text: str, size: int, measure: Measure) -> str:
    """Its last sentences, or else its last words. A listing or a table has none that could stand alone."""
    if text.startswith(("```", "~~~", "|")):
        return ""
    text = text[-20 * size :]
    for starts in (
        [0, *(gap.end() for gap in _SENTENCE_START.finditer(text))],
        [gap.end() for gap in re.finditer(" ", text)],
    ):
        at = bisect_left(starts, True, key=lambda start: measure(text[start:]) <= size)
        if at < len(starts) and (found := text[starts[at] :].strip()):
            return found
    return ""
