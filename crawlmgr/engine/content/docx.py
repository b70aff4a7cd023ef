"""Word documents, with their headings, lists, tables and footnotes."""

import io
import zipfile
from dataclasses import replace
from itertools import islice

from crawlmgr.engine.content.archives import Archive
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

MAX_XML_BYTES = 50 * MEBIBYTE

_PROPERTIES = "docProps/core.xml"
_STYLES = "p[style-name='Title'] => h1:fresh\np[style-name='Quote'] => blockquote > p:fresh"


def scan(reply: Reply) -> Scan:
    paragraphs = Archive(reply.body, "DOCX").xml("word/document.xml").iter("{*}p")
    return Scan(lines=list(filter(None, ("".join(one.itertext()).strip() for one in islice(paragraphs, 200)))))


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    import mammoth

    from crawlmgr.engine.extractors.native import to_markdown

    try:
        about = _properties(reply.body)
        html = mammoth.convert_to_html(io.BytesIO(reply.body), style_map=_STYLES, convert_image=lambda image: []).value
    except (PageError, MemoryError):
        raise
    except Exception as error:  # mammoth has no error of its own, and lets those of zipfile, zlib and expat through
        raise PageError(Reason.UNPARSEABLE, f"not a readable DOCX file: {error}"[:200]) from None
    markup = parse(html, reply.url)
    for back_link in markup.tree.css("a[href^='#footnote-ref'], a[href^='#endnote-ref']"):
        back_link.decompose()
    heading = markup.tree.css_first("h1")
    return Document(
        text=to_markdown(markup.tree.tags("body"), markup, replace(settings, keep_images=False)),
        title=about.get("title") or (heading.text().strip() if heading else ""),
        author=about.get("creator", ""),
        date=about.get("created", "")[:10],
        description=about.get("description", ""),
        declared_language=about.get("language", ""),
    )


def _properties(body: bytes) -> dict[str, str]:
    from lxml import etree

    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        size = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".rels")))
        if size > MAX_XML_BYTES:
            raise PageError(Reason.TOO_LARGE, f"{size:,} bytes unpacked; the limit is {MAX_XML_BYTES:,}")
        if _PROPERTIES not in archive.namelist():
            return {}
        root = etree.fromstring(archive.read(_PROPERTIES), etree.XMLParser(resolve_entities=False))
    return {etree.QName(element).localname: (element.text or "").strip() for element in root.iterchildren("*")}
