"""Turning a parsed page into a document. An extractor is one module and one line in `EXTRACTORS`."""

from importlib import import_module
from typing import Protocol, cast

from crawlmgr.engine.documents import Document, ExtractionSettings
from crawlmgr.engine.dom.markup import Markup

# Module paths, imported on first use: importing trafilatura costs as much as extracting a hundred pages.
EXTRACTORS = {
    "native": f"{__name__}.native",
    "trafilatura": f"{__name__}.trafilatura",
}
DEFAULT_EXTRACTOR = "native"


class Extractor(Protocol):
    def extract(self, markup: Markup, settings: ExtractionSettings) -> Document: ...

    def version(self) -> str: ...


def extract(markup: Markup, settings: ExtractionSettings) -> Document:
    """The page's main content as Markdown, with its metadata. May change `markup.tree`."""
    return _load(settings.engine).extract(markup, settings)


def version(engine: str) -> str:
    """Changes whenever the extractor's output can, so that stored records are made again."""
    return f"{engine}-{_load(engine).version()}"


def _load(name: str) -> Extractor:
    return cast(Extractor, import_module(EXTRACTORS[name]))
