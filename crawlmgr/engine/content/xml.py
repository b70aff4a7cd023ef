"""XML that is no sitemap or feed. Namespaces are dropped, so that rules can use elements' plain names."""

import re
from html.entities import html5
from typing import Any

from lxml import etree

from crawlmgr.engine import urls
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.dom import encoding
from crawlmgr.engine.extractors import nested_lists
from crawlmgr.engine.limits import MAX_LINKS
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

_PROSE = frozenset({"p", "para", "simpara", "paragraph"})  # as DocBook, JATS, TEI and DITA name it
_DECLARATION = re.compile(r"^\s*<\?xml[^>]*>")


def scan(reply: Reply) -> Scan:
    root = _parse(reply)
    lines = [line for line in map(str.strip, root.itertext()) if line]
    references = [*root.xpath("//@href"), *(line for line in lines if line.startswith(urls.SCHEMES))]
    links = dict.fromkeys(filter(None, (urls.resolve(str(reference), reply.url) for reference in references)))
    return Scan(list(links)[:MAX_LINKS], lines=lines)


def extract(reply: Reply, settings: ExtractionSettings) -> list[Document]:
    root = _parse(reply)
    rules = settings.rules.parsed() if settings.rules else None
    if not rules or rules.languages.isdisjoint({"css", "xpath"}):
        return [_document([root])]
    from crawlmgr.engine.extractors.by_rules import items
    from crawlmgr.engine.fields import selectors, values

    page = selectors.Context(root, is_xml=True)
    items.remove(rules, page)
    about = _document([root])
    return items.documents(rules, page, about, values.Locale(reply.url, about.declared_language), _document)


def _parse(reply: Reply) -> Any:
    """No entity is expanded and no DTD is loaded, so a file can neither grow nor read another."""
    text = _DECLARATION.sub("", encoding.decode(reply.body, reply.content_type, html=False))
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, encoding="utf-8")
    try:
        root: Any = etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise PageError(Reason.UNPARSEABLE, f"not well-formed XML: {error.msg}"[:200]) from None
    for entity in list(root.iter(etree.Entity)):
        entity.tail = html5.get(f"{entity.name};", "") + (entity.tail or "")
    etree.strip_elements(root, etree.Entity, with_tail=False)
    for element in root.iter("*"):
        element.tag = element.tag.rpartition("}")[2]
        for name in [name for name in element.keys() if "}" in name]:  # noqa: SIM118
            element.set(name.rpartition("}")[2], element.attrib.pop(name))
    return root


def _document(elements: list[Any]) -> Document:
    title = next((_flat(found) for element in elements for found in element.iter("title", "article-title")), "")
    parts = (
        "\n\n".join(_paragraphs(element, 0)) if _has_prose(element) else nested_lists.write(_data(element))
        for element in elements
    )
    return Document("\n\n".join(filter(None, parts)), title, declared_language=elements[0].get("lang", ""))


def _has_prose(element: Any) -> bool:
    return next(element.iter(*_PROSE), None) is not None


def _paragraphs(element: Any, level: int) -> list[str]:
    if element.tag in ("title", "article-title", "head") and not _has_prose(element):
        return [f"{'#' * min(max(level, 1), 6)} {text}"] if (text := _flat(element)) else []
    if element.tag in _PROSE or _has_own_text(element):
        return [text] if (text := _flat(element)) else []
    below = level + any(child.tag in ("title", "head") for child in element)
    return [paragraph for child in element for paragraph in _paragraphs(child, below)]


def _data(element: Any) -> Any:
    attributes = {name: value for name, value in element.items() if "chemaLocation" not in name}
    if _has_own_text(element):
        return attributes | {"text": _flat(element)} if attributes else _flat(element)
    children: dict[str, list[Any]] = {name: [value] for name, value in attributes.items()}
    for child in element:
        children.setdefault(child.tag, []).append(_data(child))
    return {name: found[0] if len(found) == 1 else found for name, found in children.items()}


def _has_own_text(element: Any) -> bool:
    return any(text and text.strip() for text in (element.text, *(child.tail for child in element)))


def _flat(element: Any) -> str:
    return " ".join("".join(element.itertext()).split())
