"""Rules on an HTML page. Selectors see the tree that a browser builds, copied to lxml for XPath's sake."""

import copy
from dataclasses import replace
from typing import Any

from lxml import etree

from crawlmgr.engine import extractors
from crawlmgr.engine.documents import Document, ExtractionSettings
from crawlmgr.engine.dom import media
from crawlmgr.engine.dom.markup import Markup, parse
from crawlmgr.engine.extractors.by_rules import items
from crawlmgr.engine.extractors.metadata import Metadata
from crawlmgr.engine.extractors.native import to_markdown
from crawlmgr.engine.extractors.references import References
from crawlmgr.engine.fields.rules import Rules
from crawlmgr.engine.fields.selectors import Context
from crawlmgr.engine.fields.values import Locale

_TABLE_PARTS = ("tr", "tbody", "thead", "tfoot")


def documents(markup: Markup, rules: Rules, settings: ExtractionSettings) -> list[Document]:
    metadata = Metadata(markup)
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    root = etree.fromstring((markup.tree.html or "<html>").encode(errors="replace"), parser)
    page = Context(root, metadata.items)
    locale = Locale(References(markup).base, metadata.language)
    items.remove(rules, page)

    def write(elements: list[Any]) -> Document:
        part = parse("".join(map(_fragment, elements)), locale.base_url)
        images, videos = media.within(part, part.tree.body)
        return Document(to_markdown(part.tree.tags("body"), part, settings), images=images, videos=videos)

    if rules.item or rules.content:
        heading = markup.tree.css_first("h1")
        about = metadata.document("", " ".join(heading.text().split()) if heading else "")
    else:
        rest = parse(_serialised(root), markup.url) if rules.removals else markup
        images, videos = media.of_page(rest)
        about = replace(extractors.extract(rest, settings), images=images, videos=videos)
    return items.documents(rules, page, about, locale, write)


def _fragment(element: Any) -> str:
    """A row outside a table would lose its cells, and two inline elements would run together."""
    if element.tag == "li":  # out of its list, it needs no bullet
        element = copy.deepcopy(element)
        element.tag = "div"
    around = "table" if element.tag in _TABLE_PARTS else "div"
    return f"<{around}>{_serialised(element)}</{around}>"


def _serialised(element: Any) -> str:
    return str(etree.tostring(element, method="html", encoding="unicode", with_tail=False))
