"""Tables whose borders are drawn."""

from collections import Counter
from collections.abc import Iterator

from crawlmgr.engine.content.pdf.layout import Box, Drawing, Page, Rule, Word, rows_of
from crawlmgr.engine.content.pdf.tables.cells import Table, divide

_TOUCH = 3
_MAX_RULES = 600


def find(page: Page) -> list[Table]:
    """Takes their words off the page."""
    tables = []
    for box, across, down in sorted(_grids(page.drawing), key=lambda grid: _area(grid[0])):
        words = [word for word in page.words + page.turned if box.holds(word)]
        if len(words) < 4 or is_chart(box, page.drawing):
            continue
        if (table := divide(rows_of(words), across, down)) and _is_filled(table, box, words):
            taken = {id(word) for cell in table.cells for line in cell.lines for word in line.words}
            page.words = [word for word in page.words if id(word) not in taken]
            page.turned = [word for word in page.turned if id(word) not in taken]
            tables.append(table)
    return tables


def is_chart(box: Box, drawing: Drawing) -> bool:
    """Whether curves or slanting lines take much of the place."""
    covered = 0.0
    for shape in filter(box.meets, drawing.shapes):
        shared = Box(*map(max, shape[:2], box[:2]), *map(min, shape[2:], box[2:]))
        covered += _area(shared) if shared != box else 0  # one that holds it all is a frame with round corners
    return covered > 0.15 * _area(box)


def _area(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)


def _grids(drawing: Drawing) -> Iterator[tuple[Box, list[Rule], list[Rule]]]:
    """Each set of rules that touch one another, if one of them parts two columns."""
    if len(drawing.across) + len(drawing.down) > _MAX_RULES:
        return
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for upright in drawing.down:
        across, down = {rule for rule in drawing.across if _touch(rule, upright)}, [upright]
        for group in [group for group in groups if group[0] & across]:
            groups.remove(group)
            across, down = across | group[0], down + group[1]
        if across:
            groups.append((across, down))
    for across, down in groups:
        xs = [*(rule.at for rule in down), *(x for rule in across for x in rule[1:])]
        ys = [*(rule.at for rule in across), *(y for rule in down for y in rule[1:])]
        box = Box(min(xs), min(ys), max(xs), max(ys))
        if any(box.left + 8 < rule.at < box.right - 8 for rule in down):
            yield box, sorted(across), sorted(down)


def _touch(across: Rule, down: Rule) -> bool:
    return down.start - _TOUCH < across.at < down.end + _TOUCH and across.start - _TOUCH < down.at < across.end + _TOUCH


def _is_filled(table: Table, box: Box, words: list[Word]) -> bool:
    """The bars and frames of a figure also make grids, but leave them nearly empty."""
    inked = sum((word.right - word.left) * word.size for word in words)
    filled = Counter(cell.row for cell in table.cells)
    side_by_side = sum(len(line.words) for cell in table.cells if filled[cell.row] > 1 for line in cell.lines)
    if side_by_side < 0.4 * len(words):
        return False  # prose in frames
    return (
        table.height > 1
        and table.width > 1
        and inked > 0.04 * _area(box)
        and len(table.cells) > 0.25 * table.height * table.width
    )
