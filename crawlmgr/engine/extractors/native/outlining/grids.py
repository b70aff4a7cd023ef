"""Tables that are not made of <table>: those with ARIA roles, and grids whose cells all lie in one box."""

import re

from selectolax.lexbor import LexborNode

TAG_FOR_ROLE = {
    **dict.fromkeys(["table", "grid", "treegrid"], "table"),
    "row": "tr",
    **dict.fromkeys(["cell", "gridcell"], "td"),
    **dict.fromkeys(["columnheader", "rowheader"], "th"),
}

_MOST_COLUMNS = 12
_GRID = re.compile(r"table|grid", re.IGNORECASE)
_HEADER = re.compile(r"head(?:er|ing)?\b|\bth\b|bold|font-weight:\s*[6-9]00|columnheader", re.IGNORECASE)


def may_be_grid(names: str) -> bool:
    """By its classes or its style."""
    return bool(_GRID.search(names))


def rows_of(node: LexborNode) -> list[list[LexborNode]]:
    """The leading cells that are marked as headers give the number of columns. Without any, it is no table."""
    columns, children = 0, (child for child in node.iter() if child.is_element_node)
    cells = []
    for child in children:
        cells.append(child)
        if columns > _MOST_COLUMNS or not _is_header(child):
            break
        columns += 1
    if not 2 <= columns <= _MOST_COLUMNS:
        return []
    cells += children
    if len(cells) % columns or len(cells) == columns:
        return []
    return [cells[start : start + columns] for start in range(0, len(cells), columns)]


def _is_header(cell: LexborNode) -> bool:
    get = cell.attributes.get
    is_marked = cell.tag in ("b", "strong") or _HEADER.search(f"{get('class')} {get('style')} {get('role')}")
    return bool(is_marked) and len(cell.text(strip=True)) <= 60
