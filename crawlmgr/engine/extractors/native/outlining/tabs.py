"""Tabs. Their labels stand in a row above all the panels, and in a text each belongs before its own."""

from collections.abc import Iterator
from html import escape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlmgr.engine.dom.hints import Hint
from crawlmgr.engine.dom.markup import Markup

PANEL = "data-crawlmgr-panel"  # marks a panel for choosing, which keeps a set of them together

_MOST_SETS, _LONGEST_LABEL, _LEVELS = 300, 80, 4
_TABS = "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], [data-toggle=pill], [data-bs-toggle=pill]"

_DECLARED = Hint('role="tab"', "role=tab", "role='tab'", '-toggle="tab"', '-toggle="pill"')
_RADIO, _LABEL = Hint("radio"), Hint("<label")

Pairs = list[tuple[LexborNode, LexborNode]]


def label_panels(markup: Markup) -> None:
    """Changes the tree. Doing it twice changes no more."""
    tree = markup.tree
    rows = _rows(tree.css(_TABS)) if markup.has(_DECLARED) else []
    sets = [_by_reference(row) or _by_order(row) for row in rows]
    if markup.has(_RADIO) and markup.has(_LABEL):  # tabs made without scripts
        sets += [_by_shape(row) for row in _rows(tree.css(":is([class*=tab], [class*=Tab]) > label[for]"))]
    labels = []
    for tab, panel in (pair for pairs in sets for pair in pairs):
        text = " ".join(tab.text(separator=" ").split())
        if 0 < len(text) <= _LONGEST_LABEL and panel.first_child and PANEL not in panel.attrs:
            panel.attrs[PANEL] = "1"
            if not panel.text(strip=True)[:200].startswith(text.replace(" ", "")) or panel.css_first("pre"):
                panel.first_child.insert_before(_paragraph(text))
            labels.append(tab)
    for tab in labels:
        tab.attrs["class"] = "sr-only"  # not removed, as it may lie within another that is still to be looked at


def _rows(tabs: list[LexborNode]) -> list[list[LexborNode]]:
    rows: dict[int, list[LexborNode]] = {}
    for tab in {tab.mem_id: tab for tab in tabs}.values():
        holder = tab.parent
        if holder and holder.tag in ("li", "div", "span") and len(holder.css(_TABS + ", label")) == 1:
            holder = holder.parent
        rows.setdefault(holder.mem_id if holder else 0, []).append(tab)
    return list(rows.values())[:_MOST_SETS]


def _by_reference(row: list[LexborNode]) -> Pairs:
    pairs = []
    for tab in row:
        get = tab.attributes.get
        name = (get("aria-controls") or get("data-bs-target") or get("data-target") or get("href") or "").lstrip("#")
        if name and not {"'", "\\", "\n"}.intersection(name):
            found = (above.css_first(f"[id='{name}']") for above in _above(tab))
            pairs += [(tab, panel)] if (panel := next(filter(None, found), None)) else []
    return pairs


def _by_order(row: list[LexborNode]) -> Pairs:
    for above in _above(row[0]):
        if panels := above.css("[role=tabpanel]"):
            own = [panel for panel in panels if _is_near(panel, above)]
            if len(own) == 1 < len(row):  # only the open one was sent
                row = [tab for tab in row if tab.attributes.get("aria-selected") == "true"]
            return list(zip(row, own, strict=True)) if len(own) == len(row) else []
    return []


def _by_shape(row: list[LexborNode]) -> Pairs:
    """A box of labels, and after it a box with as many children."""
    following = row[0].parent.next if row[0].parent else None
    while following is not None and not following.is_element_node:
        following = following.next
    panels = [child for child in following.iter() if child.is_element_node] if following else []
    is_a_row = row[0].parent and not row[0].parent.css_first("p, pre")  # and not labels between their panels
    return list(zip(row, panels, strict=True)) if is_a_row and len(panels) == len(row) else []


def _is_near(node: LexborNode, ancestor: LexborNode) -> bool:
    """Whether no other panel lies between them."""
    for above in _above(node):
        if above.mem_id == ancestor.mem_id:
            return True
        if above.attributes.get("role") == "tabpanel":
            break
    return False


def _above(node: LexborNode) -> Iterator[LexborNode]:
    for _ in range(_LEVELS + 1):
        if (parent := node.parent) is None or not parent.is_element_node:
            return
        yield (node := parent)


def _paragraph(text: str) -> LexborNode:
    return LexborHTMLParser(f"<p><b>{escape(text)}</b></p>").css("p")[0]
