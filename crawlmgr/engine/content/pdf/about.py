"""A PDF's title, author and date, from its properties or else from its first page."""

import io
import logging
import re
from dataclasses import replace
from datetime import date
from itertools import takewhile

from crawlmgr.engine.content.pdf.paragraphs import Block, Kind
from crawlmgr.engine.content.pdf.writing import Writer
from crawlmgr.engine.documents import Document
from crawlmgr.engine.extractors.metadata import day_in

_XMP_STREAM = re.compile(rb"/Subtype\s*/XML")
_PLAIN_RESERVATION = re.compile(rb"tdm:reservation\s*(?:>|=\s*[\"'])\s*([01])")
# What programs fill in when the author has not.
_NO_TITLE = re.compile(
    r"(?i)|.*\.(docx?|pdf|dvi|tex|rtf|indd|qx[dp]|pptx?|xlsx?|od[tps]|ps|txt|wpd|html?)|untitled.*|microsoft \w+ - .*"
    r"|(document|slide|layout|presentation|book) ?\d*|powerpoint presentation|about:blank|\S*_\S*|[\W\d]+"
)
_NO_AUTHOR = re.compile(r"(?i)|unknown|user|admin(istrator)?|owner|anonymous|\S*\d\S*|microsoft office user")
_NAME = r"[^\W\da-z_][\w.'’-]*(?: (?:(?:van|von|de[rnl]?|da|di|la|le) )*[^\W\da-z_][\w.'’-]*){1,3}"
_NAMES = re.compile(rf"{_NAME}(?:(?:,? and |, | & ){_NAME})*")
_SECTION = re.compile(r"\d{1,2}(\.\d+)+\.? ")
_BYLINE = re.compile(r"(?i)(?:(?:written|prepared|edited) )?by:? (.+)|authors?: (.+)")
_NO_NAME = re.compile(
    r"(?i)\b(report|manual|guide|edition|version|release|contents|chapter|summary|draft|paper|introduction)\b"
)


def front_matter(blocks: list[Block], writer: Writer) -> list[str]:
    """The title, which is the first page's largest text if that stands out near the top, and what follows it."""
    first = [one for one in blocks[:40] if one.lines[0].page == blocks[0].lines[0].page and one.kind != Kind.TABLE]
    top = takewhile(lambda block: len(block.text) < 300, first[:8])
    worded = [block for block in top if sum(map(str.isalpha, block.text)) > 3 and not _SECTION.match(block.text)]
    title = max(worded, key=lambda block: (round(block.lines[0].size), block.kind == Kind.HEADING), default=None)
    if title and not (title.level or any(block.lines[0].size < 0.85 * title.lines[0].size for block in first)):
        title = None
    after = first[first.index(title) + 1 :] if title else first
    texts = [writer.plain(title.lines) if title else "", *(writer.plain(one.lines) for one in after if not one.level)]
    return [" ".join(texts[:2]), *texts[2:]] if texts[0].endswith(":") and len("".join(texts[1:2])) < 100 else texts


def described(document: Document, properties: dict[str, str], front: list[str]) -> Document:
    """`front` is the text that follows the title. A date printed there outranks the day on which the file was made."""
    title, author, subject = (" ".join(properties.get(name, "").split()) for name in ("Title", "Author", "Subject"))
    short = [text for text in front[:12] if len(text) < 200]
    printed = next(filter(None, (day_in(text) for text in short if len(text) < 60)), "")
    return replace(
        document,
        title=(document.title or title) if _NO_TITLE.fullmatch(title) else title,
        author=_byline(short, bool(document.title)) if _NO_AUTHOR.fullmatch(author) else author,
        date=printed or _day(properties.get("CreationDate", "")),
        description=subject,
    )


def _byline(texts: list[str], has_title: bool) -> str:
    for at, text in enumerate(texts):
        named = _BYLINE.fullmatch(text)
        names = named[1] or named[2] if named else text if has_title and at < 3 and not text.isupper() else ""
        if _NAMES.fullmatch(names) and not _NO_NAME.search(names) and not re.search(r"\d", names):
            return names
    return ""


def reservations(body: bytes) -> list[str]:
    """From its XMP metadata, which PDFium does not read. Their stream is never hidden inside another."""
    if b"/Metadata" not in body or not _may_reserve(body):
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


def _may_reserve(body: bytes) -> bool:
    """Most files store their XMP as plain text, which spares parsing them a second time."""
    streams = [body[max(0, found.start() - 200) : found.end() + 200] for found in _XMP_STREAM.finditer(body)]
    return not streams or b"tdmrep" in body or not all(b"<?xpacket begin" in stream for stream in streams)


def _day(pdf_date: str) -> str:
    try:
        return date.fromisoformat(pdf_date.removeprefix("D:")[:8]).isoformat()
    except ValueError:
        return ""
