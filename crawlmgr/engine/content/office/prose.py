"""Office files are turned into HTML, which is then written as any page is."""

from dataclasses import replace
from html import escape

from crawlmgr.engine.documents import Document, ExtractionSettings
from crawlmgr.engine.dom.markup import parse


def document_of(html: str, url: str, settings: ExtractionSettings) -> Document:
    from crawlmgr.engine.extractors.native import to_markdown

    markup = parse(html, url)
    heading = markup.tree.css_first("h1")
    title = " ".join(heading.text().split()) if heading else ""
    return Document(to_markdown(markup.tree.tags("body"), markup, replace(settings, keep_images=False)), title)


def formula(tex: str, *, display: bool) -> str:
    return f'<math display="{"block" if display else "inline"}" alttext="{escape(tex)}"></math>'
