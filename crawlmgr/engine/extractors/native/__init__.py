"""crawlmgr's own extractor: `outlining` turns a page into blocks, `choosing` picks some, and `writing` renders them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from html import escape
from itertools import compress

from selectolax.lexbor import LexborNode

from crawlmgr.engine.documents import Document, ExtractionSettings
from crawlmgr.engine.dom.markup import Markup, parse
from crawlmgr.engine.extractors.metadata import Metadata
from crawlmgr.engine.extractors.native.choosing.choice import choose, judge
from crawlmgr.engine.extractors.native.choosing.claims import Claims
from crawlmgr.engine.extractors.native.choosing.model import Model, shipped_model
from crawlmgr.engine.extractors.native.outline import Outline
from crawlmgr.engine.extractors.native.outlining.menus import Menus
from crawlmgr.engine.extractors.native.outlining.tabs import label_panels
from crawlmgr.engine.extractors.native.outlining.walk import read
from crawlmgr.engine.extractors.native.template.applying import correct
from crawlmgr.engine.extractors.native.template.sightings import Sighting, sighting_of
from crawlmgr.engine.extractors.native.writing.markdown import write
from crawlmgr.engine.extractors.references import References
from crawlmgr.engine.language import language_of

# Change it, to any new text, whenever the output changes: all pages are then extracted again. A test holds it to that.
VERSION = "2"
_NEXT_TO_NOTHING = 200  # characters


def version() -> str:
    return VERSION


def extract(markup: Markup, settings: ExtractionSettings, model: Model | None = None) -> Document:
    metadata = Metadata(markup)
    outline = read_page(markup, settings)
    by_template = partial(correct, settings.template) if settings.template else None
    blocks = choose(outline, claims_of(metadata), model or shipped_model(), by_template)
    heading = next((block.plain for block in blocks if block.level), "")
    text = write(outline, blocks, anchors := dict[int, str]())
    if len(text) < _NEXT_TO_NOTHING and len(body := metadata.article_body) > 2 * _NEXT_TO_NOTHING:
        # A page that is built in the browser may still give search engines its text.
        html = body if "</" in body else "".join(f"<p>{escape(line)}</p>" for line in body.splitlines())
        if given := to_markdown(parse(html, markup.url).tree.tags("body"), markup, settings):
            text, anchors = given, {}
    return replace(metadata.document(text, heading), anchors=anchors)


def sight(markup: Markup) -> Sighting | None:
    """What the page shows of its site's template."""
    metadata, outline = Metadata(markup), read_page(markup, ExtractionSettings())
    if not outline.blocks:
        return None
    keep, chances = judge(outline, claims := claims_of(metadata), shipped_model())
    found = sighting_of(outline, claims, chances.tolist(), keep.tolist())
    text = write(outline, list(compress(outline.blocks, keep))[:80])
    return replace(found, language=language_of(text, metadata.language), declares_language=bool(metadata.language))


def read_page(markup: Markup, settings: ExtractionSettings) -> Outline:
    """The body without its menus, unless they are all that it has."""
    body = markup.tree.body
    if body is None:
        return Outline()
    label_panels(markup)
    outline = _read([body], markup, settings, Menus(body))
    has_text = any(block.plain and not block.level for block in outline.blocks)
    return outline if has_text else _read([body], markup, settings)


def claims_of(metadata: Metadata) -> Claims:
    return Claims(metadata.markup.url, metadata.title, metadata.description, metadata.types)


def to_markdown(nodes: Iterable[LexborNode], markup: Markup, settings: ExtractionSettings) -> str:
    """All the content of some nodes of the page, with no choosing. A node inside another is written twice."""
    label_panels(markup)
    outline = _read(nodes, markup, settings)
    return write(outline, outline.blocks)


def _read(
    nodes: Iterable[LexborNode], markup: Markup, settings: ExtractionSettings, menus: Menus | None = None
) -> Outline:
    resolve = References(markup).markdown_target if settings.keep_links or settings.keep_images else None
    return read(nodes, resolve if settings.keep_links else None, resolve if settings.keep_images else None, menus)
