"""Decides a body's character encoding in the order that browsers do: BOM, header, the page's own word, detection."""

import codecs
import re
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser
from webencodings.labels import LABELS

from crawlmgr.engine.dom.charsets import decode_as

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
# The standard looks at 1,024 bytes first, but browsers start again if they meet a declaration later.
_PRESCAN_WINDOW = 1024
_META_WINDOW = 32 * 1024

_DETECTION_WINDOW = 1024 * 1024
# The Mac's Cyrillic differs from Windows' mainly in its capitals, so the detector confuses them, and the web has none.
_DETECTOR_NAMES = {"cp949": "euc-kr", "cp932": "shift_jis", "mac-cyrillic": "windows-1251"}
_NEVER_UNDECLARED = frozenset({"iso-8859-3", "iso-8859-4", "iso-8859-10", "iso-8859-15", "macintosh", "utf-8"})
# One "à" is as good a Baltic letter as a French one, so it takes several different accents to leave the default.
_OTHER_LATIN = frozenset({"iso-8859-2", "iso-8859-13", "windows-1250", "windows-1254", "windows-1257", "windows-1258"})
_LEAST_ACCENTS = 4

_HEADER_CHARSET = re.compile(r"""charset\s*=[\s"'\\]*([\w.:-]+)""", re.IGNORECASE)
_META_CHARSET = re.compile(r"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""", re.IGNORECASE)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]+)""", re.IGNORECASE)
_WIDE_START = re.compile(rb"(?P<little>(?:[\t-~]\0){4})|(?:\0[\t-~]){4}")
_RUN = re.compile(rb"[^<>\n]+")


def decode(body: bytes, content_type: str = "", *, html: bool = True) -> str:
    """Never fails: bytes that mean nothing in the encoding become U+FFFD."""
    return decode_as(body, encoding_of(body, content_type, html=html)).removeprefix("\ufeff")


def encoding_of(body: bytes, content_type: str = "", *, html: bool = True) -> str:
    """The encoding's WHATWG name, in lower case. Meta tags count only in `html`."""
    return (
        _from_bom(body)
        or _from_header(content_type)
        or _from_width(body)
        or (_from_meta(body) if html else None)
        or _from_xml_declaration(body)
        or _detect(body)
    )


def _from_bom(body: bytes) -> str | None:
    return next((name for bom, name in _BOMS.items() if body.startswith(bom)), None)


def _from_header(content_type: str) -> str | None:
    """Of doubled headers the last counts, as in the Fetch standard; of doubled parameters in one, the first."""
    for value in reversed(content_type.split(",")):
        for label in _HEADER_CHARSET.findall(value):
            if name := _named(label):
                return name
    return None


def _from_width(body: bytes) -> str | None:
    """UTF-16 without a BOM shows in the zero beside each ASCII character."""
    if match := _WIDE_START.match(body):
        return "utf-16le" if match["little"] else "utf-16be"
    return None


def _from_meta(body: bytes) -> str | None:
    # The standard's prescan knows nothing of scripts and styles, and so reads the tags inside them.
    prescanned = body[:_PRESCAN_WINDOW].lower().replace(b"<script", b"<b").replace(b"<style", b"<b")
    opening = prescanned[: prescanned.find(b">", prescanned.find(b"charset")) + 1]
    return _meta_in_opening(opening) or _first_meta(prescanned) or _first_meta(body[:_META_WINDOW].lower())


@lru_cache(maxsize=256)
def _meta_in_opening(opening: bytes) -> str | None:
    """The pages of a site mostly begin alike."""
    return _first_meta(opening)


def _first_meta(head: bytes) -> str | None:
    """By a real parser, because a tag inside a comment or an attribute declares nothing."""
    if b"charset" not in head:
        return None
    metas = LexborHTMLParser(head.decode("latin-1")).tags("meta")
    return next(filter(None, (_declared(_meta_label(meta.attributes)) for meta in metas)), None)


def _meta_label(attributes: dict[str, str | None]) -> str:
    if label := attributes.get("charset"):
        return label
    if attributes.get("http-equiv") == "content-type" and (
        match := _META_CHARSET.search(attributes.get("content") or "")
    ):
        return match[1] or match[2] or match[3] or ""
    return ""


def _from_xml_declaration(body: bytes) -> str | None:
    match = _XML_DECLARATION.match(body[:1024])
    return _declared(match[1].decode()) if match else None


def _declared(label: str) -> str | None:
    """A declaration that could be read as ASCII is not in UTF-16, whatever it says."""
    name = _named(label)
    if name in ("utf-16le", "utf-16be"):
        return "utf-8"
    return "windows-1252" if name == "x-user-defined" else name


def _named(label: str) -> str | None:
    name: str | None = LABELS.get(label.strip().lower())
    return name


def _detect(body: bytes) -> str:
    if body.isascii():
        return "iso-2022-jp" if b"\x1b$B" in body or b"\x1b$@" in body else "windows-1252"
    if _is_utf8(body):
        return "utf-8"
    from resiliparse.parse.encoding import detect_encoding

    # Markup and scripts would drown the evidence, which is in the runs of text that leave ASCII.
    evidence = b" ".join(run for run in _RUN.findall(body, 0, _DETECTION_WINDOW) if not run.isascii())
    guess = (detect_encoding(evidence, html5_compatible=False) or "").replace("_", "-")
    name = _DETECTOR_NAMES.get(guess) or _named(guess)
    is_doubtful = name in _OTHER_LATIN and len({byte for byte in set(evidence) if byte > 0x7F}) < _LEAST_ACCENTS
    return "windows-1252" if name is None or name in _NEVER_UNDECLARED or is_doubtful else name


def _is_utf8(body: bytes) -> bool:
    """Legacy text is hardly ever valid UTF-8 by chance, so a stray byte or a cut last character is forgiven."""
    try:
        body.decode()
    except UnicodeDecodeError:
        text = codecs.getincrementaldecoder("utf-8")("replace").decode(body)
        broken = text.count("\ufffd")
        sound = len(text) - len(text.encode("ascii", "ignore")) - broken
        return sound > 4 * broken
    return True
