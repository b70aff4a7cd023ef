"""PDF files. A page goes from `characters` through `tables` and `columns` to `lines`; `converting` joins the pages."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from crawlmgr.engine.content.hyperlinks import resolved, written_out
from crawlmgr.engine.documents import TDMREP_IN_FILE, Document, ExtractionSettings, Scan, as_word
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply
from crawlmgr.engine.runtime import sandbox

MAX_PAGES = 10_000


def scan(reply: Reply) -> Scan:
    """Its first pages and its last tell a new document from one that a trap makes up for each URL."""
    from crawlmgr.engine.content.pdf import structure

    lines, links = list[str](), list[str]()
    with suppress(PageError), _opened(reply.body) as pdf:
        for at in range(len(pdf)):
            sandbox.progress()
            page = pdf[at]
            text = page.get_textpage().get_text_range()
            links += [target for target, _ in structure.links(pdf, page)] or written_out(text)
            lines += filter(None, map(str.strip, text.splitlines())) if at < 3 or at == len(pdf) - 1 else ()
            page.close()
        return Scan(resolved(links, reply), lines=lines or [as_word(reply.body)])
    return Scan()


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    from crawlmgr.engine.content.pdf import about, converting

    with _opened(reply.body) as pdf:
        document = converting.convert(pdf, reply.url, settings)
    document.metas = [(TDMREP_IN_FILE, value) for value in about.reservations(reply.body)]
    return document


@contextmanager
def _opened(body: bytes) -> Iterator[Any]:
    import pypdfium2
    from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

    try:
        with pypdfium2.PdfDocument(body) as pdf:
            if len(pdf) > MAX_PAGES:
                raise PageError(Reason.TOO_LARGE, f"{len(pdf):,} pages; the limit is {MAX_PAGES:,}")
            yield pdf
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise PageError(Reason.ENCRYPTED) from None
        raise PageError(Reason.UNPARSEABLE, f"not a readable PDF file: {error}") from None
