"""PDF files that have a text layer."""

import io
import logging
import re
from datetime import date

from crawlmgr.engine.documents import TDMREP_IN_FILE, Document, ExtractionSettings, Scan, as_word
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

_SOFT_BREAK = re.compile("[\x02\ufffe]\n?")  # PDFium's mark for a hyphen at the end of a line
_PLAIN_RESERVATION = re.compile(rb"tdm:reservation\s*(?:>|=\s*[\"'])\s*([01])")


def scan(reply: Reply) -> Scan:
    """Its first pages and its last tell a new document from one that a trap makes up for each URL."""
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(reply.body) as pdf:
            numbers = [number for number in range(len(pdf)) if number < 3 or number == len(pdf) - 1]
            text = "\n".join(pdf[number].get_textpage().get_text_bounded() for number in numbers)
    except pypdfium2.PdfiumError:
        return Scan()
    return Scan(lines=list(filter(None, map(str.strip, text.splitlines()))) or [as_word(reply.body)])


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(reply.body) as pdf:
            pages = [page.get_textpage().get_text_bounded() for page in pdf]
            about = pdf.get_metadata_dict()
    except pypdfium2.PdfiumError as error:
        raise PageError(Reason.UNPARSEABLE, str(error)) from None
    text = "\n\n".join(page.strip() for page in pages if page.strip()).replace("\r\n", "\n")
    return Document(
        text=_SOFT_BREAK.sub("", text),
        title=about.get("Title", "").strip(),
        author=about.get("Author", "").strip(),
        date=_day(about.get("CreationDate", "")),
        metas=[(TDMREP_IN_FILE, value) for value in _reservations(reply.body)],
    )


def _reservations(body: bytes) -> list[str]:
    """From its XMP metadata, which PDFium does not read. Their stream is never hidden inside another."""
    if b"/Metadata" not in body:
        return []
    import pypdf
    from lxml import etree

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        packet = pypdf.PdfReader(io.BytesIO(body)).root_object["/Metadata"].get_data()  # type: ignore[attr-defined]
        root = etree.fromstring(packet.strip(), etree.XMLParser(resolve_entities=False, recover=True))
        found = root.xpath("(//*|//@*)[local-name()='reservation' and contains(namespace-uri(), 'tdmrep')]")
    except Exception:  # a damaged file fails in pypdf in any way, and PDFium has already read its text
        return [match.decode() for match in _PLAIN_RESERVATION.findall(body)]
    return [one if isinstance(one, str) else "".join(one.itertext()) for one in found]


def _day(pdf_date: str) -> str:
    try:
        return date.fromisoformat(pdf_date.removeprefix("D:")[:8]).isoformat()
    except ValueError:
        return ""
