"""A page in pieces that fit a model's context."""

from dataclasses import dataclass

from crawlmgr.engine.records import Record
from crawlmgr.engine.training.markdown import blocks
from crawlmgr.errors import Refused


@dataclass
class _Section:
    title: str
    level: int
    line: int
    anchor: str


def excerpt(record: Record, section: str, start: int, size: int) -> tuple[str, int, int]:
    """The text, where its rest begins if it has one, and the whole length. A long one comes with its headings."""
    anchors = {
        int(line): name
        for line, _, name in (one.partition(" ") for one in (record.metadata.get("anchors") or "").splitlines())
    }
    sections = [
        _Section(one.title, one.level, one.line, anchors.get(one.line, "")) for one in blocks(record.text) if one.level
    ]
    lines = record.text.split("\n")
    first, end = _span(section, sections, anchors, len(lines)) if section else (1, len(lines) + 1)
    text = "\n".join(lines[first - 1 : end - 1]).rstrip()
    if len(text) - start <= size:
        return text[start:], 0, len(text)
    inside = [one for one in sections if first < one.line < end]
    outline = "" if start else _outline(inside, size // 4)
    limit = start + size - len(outline)
    cuts = (text.rfind(gap, start + (limit - start) // 2, limit) for gap in ("\n\n#", "\n\n", "\n", " "))
    stop = next((cut for cut in cuts if cut > start), limit)
    return text[start:stop] + outline, stop, len(text)


def _span(wanted: str, sections: list[_Section], anchors: dict[int, str], lines: int) -> tuple[int, int]:
    name = wanted.rpartition(" > ")[2].lstrip("# ").casefold()
    exact = [one for one in sections if name in (one.title.casefold(), one.anchor.casefold())]
    for line in [line for line, anchor in anchors.items() if anchor == wanted and anchor.startswith("page=")]:
        return line, min((other for other in anchors if other > line), default=lines + 1)
    if not (found := exact or [one for one in sections if name in one.title.casefold()]):
        raise Refused("the page has no such section; ask for it without one, to see its headings")
    later = (one.line for one in sections if one.line > found[0].line and one.level <= found[0].level)
    return found[0].line, next(later, lines + 1)


def _outline(sections: list[_Section], size: int) -> str:
    """As many levels as fit."""
    for deepest in range(6, 0, -1):
        titles = [one.title for one in sections if one.level <= deepest]
        if len(text := f"\n\n[Sections: {' | '.join(titles)}]") <= size:
            return text if titles else ""
    return ""
