"""OpenDocument text, with its headings, lists, tables, footnotes and formulas."""

from dataclasses import replace
from html import escape
from itertools import islice
from typing import Any

from crawlmgr.engine.content.archives import Archive, beside
from crawlmgr.engine.content.hyperlinks import resolved
from crawlmgr.engine.content.office import prose
from crawlmgr.engine.content.office.packages import attribute, local_name
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

_MANIFEST = "META-INF/manifest.xml"
_AS_HTML = {"list-item": "li", "list-header": "li", "table": "table", "table-row": "tr", "text-box": "div"}
_EMPTY = {"tab": "\t", "line-break": "<br>"}
_NO_TEXT = {"tracked-changes", "annotation", "forms", "covered-table-cell", "binary-data", "title", "desc", "number"}
_BLOCK_STYLES = {"Title": "h1", "Preformatted_20_Text": "pre", "Quotations": "blockquote"}
_INLINE_STYLES = {"Source_20_Text": "code", "Strong_20_Emphasis": "strong", "Emphasis": "em"}
_MOST_REPEATS = 250


def scan(reply: Reply) -> Scan:
    content = _archive(reply.body).xml("content.xml")
    lines = ("".join(one.itertext()).strip() for one in islice(content.iter("{*}p"), 200))
    return Scan(resolved((_target(one) for one in content.iter("{*}a")), reply), lines=list(filter(None, lines)))


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    archive = _archive(reply.body)
    document = prose.document_of(_Text(archive).html(), reply.url, settings)
    parts = archive.xml("meta.xml").iterfind("{*}meta/*") if "meta.xml" in archive.names else ()
    about = {local_name(one): " ".join((one.text or "").split()) for one in parts}
    return replace(
        document,
        title=about.get("title") or document.title,
        author=about.get("initial-creator") or about.get("creator", ""),
        date=about.get("creation-date", "")[:10],
        description=about.get("description", ""),
        declared_language=about.get("language", ""),
    )


def _archive(body: bytes) -> Archive:
    archive = Archive(body, "ODT")
    if _MANIFEST in archive.names and b"encryption-data" in archive.read(_MANIFEST):
        raise PageError(Reason.ENCRYPTED)
    return archive


def _target(link: Any) -> str:
    """A relative link starts from inside the file, as if that were a folder."""
    return attribute(link, "href").removeprefix("../")


def _count(element: Any, name: str) -> int:
    return min(int(value), _MOST_REPEATS) if (value := attribute(element, name)).isdecimal() else 1


class _Text:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._content, self._notes = archive, archive.xml("content.xml"), list[str]()
        roots = [*([archive.xml("styles.xml")] if "styles.xml" in archive.names else []), self._content]
        self._styles = {attribute(one, "name"): one for root in roots for one in root.iter("{*}style", "{*}list-style")}

    def html(self) -> str:
        body = self._inside(self._content.find("{*}body")).replace("</pre><pre>", "\n")
        notes = "".join(f"<li>{note}</li>" for note in self._notes)
        return f'{body}<ol class="footnotes">{notes}</ol>'

    def _inside(self, element: Any) -> str:
        if element is None:
            return ""
        return escape(element.text or "") + "".join(self._element(one) + escape(one.tail or "") for one in element)

    def _element(self, element: Any) -> str:
        match name := local_name(element):
            case "p":
                return self._wrapped(element, _BLOCK_STYLES.get(self._named_style(element), "p"))
            case "h":
                return self._wrapped(element, f"h{max(1, min(6, _count(element, 'outline-level')))}")
            case "span":
                return self._wrapped(element, self._inline_tag(element))
            case "list":
                return self._wrapped(element, "ol" if self._is_numbered(element) else "ul")
            case "a":
                return f'<a href="{escape(_target(element))}">{self._inside(element)}</a>'
            case "s":
                return " " * _count(element, "c")
            case "table-cell":
                columns, rows = (_count(element, f"number-{way}-spanned") for way in ("columns", "rows"))
                spans = f'colspan="{columns}" rowspan="{rows}"'
                content = self._inside(element)
                return f"<td {spans}>{content}</td>" * (
                    _count(element, "number-columns-repeated") if len(content) < 200 else 1
                )
            case "note":
                self._notes.append(self._inside(element.find("{*}note-body")))
                return f'<sup class="footnote">{len(self._notes)}</sup>'
            case "object":
                return self._formula(element)
        if not name or name in _NO_TEXT or name.endswith("-source"):  # the last says how to build an index
            return ""
        return _EMPTY.get(name) or (
            self._wrapped(element, _AS_HTML[name]) if name in _AS_HTML else self._inside(element)
        )

    def _wrapped(self, element: Any, tag: str) -> str:
        is_heading = tag in ("ol", "ul", "li") and element.find(".//{*}h") is not None  # numbered by a list
        return self._inside(element) if is_heading else f"<{tag}>{self._inside(element)}</{tag}>"

    def _named_style(self, element: Any) -> str:
        """Formatting by hand makes a style whose parent is the one that the author chose."""
        name = attribute(element, "style-name")
        parent = attribute(self._styles.get(name), "parent-style-name")
        return parent if parent in _BLOCK_STYLES or parent in _INLINE_STYLES else name

    def _inline_tag(self, span: Any) -> str:
        if tag := _INLINE_STYLES.get(self._named_style(span)):
            return tag
        style = self._styles.get(attribute(span, "style-name"))
        look = style.find("{*}text-properties") if style is not None else None
        if (position := attribute(look, "text-position")) and not position.startswith("0"):
            return "sub" if position.startswith(("sub", "-")) else "sup"
        return (
            "strong"
            if attribute(look, "font-weight") == "bold"
            else "em"
            if attribute(look, "font-style") == "italic"
            else "span"
        )

    def _is_numbered(self, element: Any) -> bool:
        nest = [element, *element.iterancestors("{*}list")]
        style = self._styles.get(next(filter(None, (attribute(one, "style-name") for one in nest)), ""))
        levels = style.iterfind("{*}list-level-style-number") if style is not None else ()
        return any(attribute(level, "level") == str(len(nest)) and attribute(level, "num-format") for level in levels)

    def _formula(self, element: Any) -> str:
        from lxml import etree

        name = beside("", f"{attribute(element, 'href')}/content.xml")
        if name not in self._archive.names or local_name(math := self._archive.xml(name)) != "math":
            return ""
        for one in math.iter("*"):
            one.tag = local_name(one)
        math.attrib.clear()
        return str(etree.tostring(math, encoding="unicode", method="html"))
