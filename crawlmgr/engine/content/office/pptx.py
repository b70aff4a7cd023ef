"""PowerPoint files: each slide under its title, with its tables and its notes."""

from collections.abc import Iterator
from html import escape
from typing import Any

from crawlmgr.engine.content.hyperlinks import resolved
from crawlmgr.engine.content.office import equations, prose
from crawlmgr.engine.content.office.packages import Package, attribute, local_name
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.replies import Reply

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "ftr", "hdr", "dt", "sldImg")


def scan(reply: Reply) -> Scan:
    package = Package(reply.body, "PPTX")
    lines = [
        "".join(one.itertext()).strip() for name in _slides(package)[:20] for one in package.xml(name).iter("{*}p")
    ]
    return Scan(resolved(package.hyperlinks(), reply), lines=list(filter(None, lines)))


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    package = Package(reply.body, "PPTX")
    slides = [_Slide(package, name) for name in _slides(package)]
    html = "".join(slide.html(number) for number, slide in enumerate(slides, 1))
    return package.described(prose.document_of(html, reply.url, settings))


def _slides(package: Package) -> list[str]:
    main = package.main_part("ppt/presentation.xml")
    related = package.related(main)
    ids = (attribute(one, "id") for one in package.xml(main).iterfind("{*}sldIdLst/{*}sldId"))
    return list(dict.fromkeys(related[key][1] for key in ids if key in related))


class _Slide:
    """A slide, or its page of notes."""

    def __init__(self, package: Package, name: str) -> None:
        self._package, self._name, self._related = package, name, package.related(name)

    def html(self, number: int) -> str:
        shapes = list(_shapes(self._package.xml(self._name).find("{*}cSld/{*}spTree")))
        titles = (self._inline(one) for shape in shapes if _role(shape) in _TITLES for one in shape.iter("{*}p"))
        title = " ".join(titles).replace("<br>", " ").strip()
        body = "".join(self._shape(shape) for shape in shapes if _role(shape) not in _TITLES)
        notes = "".join(
            _Slide(self._package, name).notes() for kind, name in self._related.values() if kind == "notesSlide"
        )
        if not (title or body or notes):
            return ""
        tag = "h1" if number == 1 and title else "h2"
        notes = notes and f"<p>Notes:</p><blockquote>{notes}</blockquote>"
        return f"<{tag}>{title or f'Slide {number}'}</{tag}>{body}{notes}"

    def notes(self) -> str:
        shapes = _shapes(self._package.xml(self._name).find("{*}cSld/{*}spTree"))
        return "".join(self._paragraphs(shape, bulleted=False) for shape in shapes)

    def _shape(self, shape: Any) -> str:
        if (table := shape.find(".//{*}tbl")) is not None:
            return f"<table>{''.join(map(self._row, table.iterfind('{*}tr')))}</table>"
        if diagram := self._related.get(attribute(shape.find(".//{*}relIds"), "dm")):  # SmartArt
            return self._paragraphs(self._package.xml(diagram[1]), bulleted=True)
        return self._paragraphs(shape, bulleted=_role(shape) in ("body", "obj"))

    def _row(self, row: Any) -> str:
        """A cell that another covers is there, and empty."""
        cells = (self._paragraphs(cell, bulleted=False) for cell in row.iterfind("{*}tc"))
        return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"

    def _paragraphs(self, holder: Any, *, bulleted: bool) -> str:
        """A paragraph has a level, where HTML nests lists."""
        out: list[str] = []
        lists: list[str] = []
        for paragraph in holder.iter("{*}p"):
            if not (text := self._inline(paragraph)).strip():
                continue
            tag, depth = _list_of(paragraph, bulleted)
            while len(lists) > depth or (lists and len(lists) == depth and lists[-1] != tag):
                out.append(f"</{lists.pop()}>")
            if len(lists) < depth:
                lists.append(tag)
                out.append(f"<{tag}>")
            out.append(f"<li>{text}" if depth else f"<p>{text}</p>")
        return "".join(out + [f"</{tag}>" for tag in reversed(lists)])

    def _inline(self, paragraph: Any) -> str:
        parts = []
        for child in paragraph:
            if (kind := local_name(child)) in ("r", "fld"):
                text = escape(child.findtext("{*}t") or "")
                link = self._related.get(attribute(child.find("{*}rPr/{*}hlinkClick"), "id"))
                parts.append(f'<a href="{escape(link[1])}">{text}</a>' if link and link[0] == "hyperlink" else text)
            elif kind == "br":
                parts.append("<br>")
            else:
                parts += (prose.formula(equations.tex(one), display=False) for one in child.iter("{*}oMath"))
        return "".join(parts)


def _shapes(group: Any) -> Iterator[Any]:
    """From the top down. One that takes its place from the layout stays in the order in which it is drawn."""
    shapes = [] if group is None else list(group)
    places = [
        shape.find("{*}xfrm/{*}off" if local_name(shape) == "graphicFrame" else "*/{*}xfrm/{*}off") for shape in shapes
    ]
    slots = [at for at, place in enumerate(places) if place is not None and local_name(shapes[at]) != "grpSpPr"]
    by_place = sorted(
        slots, key=lambda at: (round(float(places[at].get("y", 0)) / 200_000), float(places[at].get("x", 0)))
    )
    moved = dict(zip(slots, by_place, strict=True))
    for shape in (shapes[moved.get(at, at)] for at in range(len(shapes))):
        if (kind := local_name(shape)) == "grpSp":
            yield from _shapes(shape)
        elif kind == "AlternateContent":
            yield from _shapes(shape.find("{*}Choice"))
        elif kind in ("sp", "graphicFrame") and _role(shape) not in _FURNITURE:
            yield shape


def _role(shape: Any) -> str:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else str(placeholder.get("type", "obj"))


def _list_of(paragraph: Any, bulleted: bool) -> tuple[str, int]:
    """The kind of list that holds it, and how deep. The depth is 0 outside any."""
    properties = paragraph.find("{*}pPr")
    marks = set() if properties is None else set(map(local_name, properties))
    if "buNone" in marks or not (bulleted or marks & {"buChar", "buAutoNum", "buBlip"}):
        return "", 0
    level = "0" if properties is None else properties.get("lvl", "0")
    return "ol" if "buAutoNum" in marks else "ul", 1 + (int(level) if level.isdecimal() else 0)
