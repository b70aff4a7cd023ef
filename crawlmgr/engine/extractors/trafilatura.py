"""The trafilatura library as an extractor. It parses the page a second time, with lxml."""

import importlib.metadata
from functools import cache

from crawlmgr.engine.documents import Document, ExtractionSettings
from crawlmgr.engine.dom.markup import Markup
from crawlmgr.engine.extractors.metadata import Metadata
from crawlmgr.engine.extractors.references import References

REVISION = 3  # of the options below


@cache
def version() -> str:
    return f"{importlib.metadata.version('trafilatura')}.{REVISION}"


def extract(markup: Markup, settings: ExtractionSettings) -> Document:
    # Imported here so that asking for the version stays cheap.
    import trafilatura
    from trafilatura.utils import normalize_unicode
    from trafilatura.xml import xmltotxt

    found = trafilatura.bare_extraction(
        markup.html,
        url=References(markup).base,  # which links and images are resolved against
        output_format="markdown",
        include_comments=False,
        include_links=settings.keep_links,
        include_images=settings.keep_images,
        with_metadata=True,
        date_extraction_params={"extensive_search": False, "original_date": True},
    )
    metadata = Metadata(markup)
    document = Document("", declared_language=metadata.language, canonical_url=metadata.canonical_url)
    if isinstance(found, trafilatura.settings.Document):
        document.text = normalize_unicode(xmltotxt(found.body, include_formatting=True)).strip()
        document.title, document.author = found.title or "", found.author or ""
        document.date, document.description = found.date or "", found.description or ""
    return document
