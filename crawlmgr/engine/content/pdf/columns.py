"""The order in which a page is read: column by column, between the things that span them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from crawlmgr.engine.content.pdf.layout import Box, Rule, Run, Word, rows_of

_MAX_DEPTH = 8
_PROSE_EMS = 9  # a line of a column is at least so wide, and a table's cell seldom
_FEWEST_LINES = 3

Item = Run | Box  # a box stands for a table that has been taken out


def regions(words: list[Word], tables: Sequence[Box], rules: Sequence[Rule]) -> Iterator[list[Item]]:
    """Each is one column, to be read from the top down."""
    yield from _divide([*_runs(words), *tables], rules, 0)


def _runs(words: list[Word]) -> Iterator[Run]:
    """Words that were drawn one after another may stand further apart, as in justified text."""
    line: list[Word] = []
    for word in sorted(words, key=lambda word: (round(word.base), word.left)):
        if line:
            last = line[-1]
            widest = (1.0 if abs(word.number - last.number) == 1 else 0.6) * word.size
            if abs(word.base - last.base) > 1 or not -2 * word.size < word.left - last.right < widest:
                yield Run(line)
                line = []
        line.append(word)
    if line:
        yield Run(line)


def _divide(items: list[Item], rules: Sequence[Rule], depth: int) -> Iterator[list[Item]]:
    best: tuple[int, float, float, float] | None = None
    for x in _left_edges(items) if depth < _MAX_DEPTH else ():
        for top, bottom, zone in _zones(items, rules, x):
            if (weight := _weigh(zone, x)) and (not best or weight > best[0]):
                best = weight, x, top, _end(zone, x, bottom)
    if not best:
        if items:
            yield items
        return
    _, x, top, bottom = best
    parts: list[list[Item]] = [[], [], [], []]
    for item in items:
        y = _y(item)
        parts[0 if y <= top else 3 if y >= bottom else 1 if item.left < x else 2].append(item)
    for part in parts:
        yield from _divide(part, rules, depth + 1)


def _y(item: Item) -> float:
    return item.base if isinstance(item, Run) else item.bottom


def _is_prose(item: Item) -> bool:
    return isinstance(item, Run) and item.right - item.left > _PROSE_EMS * item.size


def _left_edges(items: list[Item]) -> list[float]:
    """Where a column after the first might begin."""
    runs = [item for item in items if isinstance(item, Run)]
    margin = min((run.left for run in runs), default=0) + 40
    starts = Counter(
        round(run.left / 2) for run in runs if run.left > margin and len(run.words[0].text) + len(run.words) > 3
    )
    return [2 * x - 6 for x, count in starts.most_common(8) if count + starts[x + 1] >= _FEWEST_LINES]


def _zones(items: list[Item], rules: Sequence[Rule], x: float) -> Iterator[tuple[float, float, list[Item]]]:
    """The stretches of the page in which nothing crosses `x`."""
    cuts = [_y(item) for item in items if item.left < x < item.right]
    cuts += [rule.at for rule in rules if rule.start < x - 30 and rule.end > x + 30]
    cuts += _table_rows(items, x)
    ordered = sorted(items, key=_y)
    ys = list(map(_y, ordered))
    for top, bottom in pairwise([-1e9, *sorted(cuts), 1e9]):
        zone = ordered[bisect_left(ys, top + 2) : bisect_left(ys, bottom - 2)]
        if len(zone) > _FEWEST_LINES:
            yield top + 2, bottom - 2, zone


def _table_rows(items: list[Item], x: float) -> Iterator[float]:
    """Where short runs were drawn one after another across `x`."""
    short = [item for item in items if isinstance(item, Run) and not _is_prose(item)]
    ends = {run.words[-1].number: run for run in short if run.left < x}
    for run in short:
        if run.left >= x and (before := ends.get(run.words[0].number - 1)) and abs(before.base - run.base) < 2:
            yield run.base


def _weigh(zone: list[Item], x: float) -> int:
    """How many lines speak for two columns, or 0 if these are the cells of a table."""
    left = [item for item in zone if isinstance(item, Run) and item.left < x]
    right = [item for item in zone if isinstance(item, Run) and item.left >= x]
    if not (left and right):
        return 0
    if _shared_height(zone, x) <= 0:
        return 0
    prose = [sum(map(_is_prose, side)) for side in (left, right)]
    numbers = sorted((run.words[0].number, run.left < x) for run in left + right)
    if sum(one[1] != other[1] for one, other in pairwise(numbers)) <= 2:  # it was drawn as columns
        is_table = min(prose) < 2 and _share_in_line(left, right) > 0.9
        return 0 if is_table or max(prose) < _FEWEST_LINES else len(left) + len(right)
    return sum(prose) if _is_column(left) and _is_column(right) else 0


def _shared_height(zone: list[Item], x: float) -> float:
    sides = [item for item in zone if item.left < x], [item for item in zone if item.left >= x]
    return min(max(map(_y, side)) for side in sides) - max(min(item.top for item in side) for side in sides)


def _share_in_line(left: list[Run], right: list[Run]) -> float:
    bases = sorted(({round(run.base) for run in side} for side in (left, right)), key=len)
    return len(bases[0] & bases[1]) / len(bases[1])


def _is_column(runs: list[Run]) -> bool:
    """Lines of prose that follow closely, and few of which are broken by a gap."""
    rows = rows_of(word for run in runs for word in run.words)
    close = sum(lower.base - upper.base < 1.8 * lower.size for upper, lower in pairwise(rows))
    prose = sum(_is_prose(run) and not run.is_monospace for run in runs)
    return (
        prose >= max(_FEWEST_LINES, 0.6 * len(rows)) and close >= 0.6 * (len(rows) - 1) and len(runs) < 1.5 * len(rows)
    )


def _end(zone: list[Item], x: float, bottom: float) -> float:
    """A short heading under both columns belongs to what follows."""
    lowest = max(_y(item) for item in zone if item.left >= x)
    below = [item for item in zone if item.top > lowest]
    above = max(_y(item) for item in zone if item.top <= lowest)
    if 0 < len(below) <= 3 and isinstance(first := below[0], Run) and first.top - above > first.size:
        return first.top
    return bottom
