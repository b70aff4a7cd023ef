"""Turns a body into text as browsers do: by its BOM, the header, its own declaration, or else a guess."""

from frostwork import encoding as whatwg
from w3lib.encoding import http_content_type_encoding

_DECLARATION_WINDOW = 32 * 1024
_ASCII = bytes(range(128))
_WESTERN_PUNCTUATION = "£©®«»–—‘’“”•…\xa0".encode("cp1252")
_LEAST_LETTERS = 4


def decode(body: bytes, content_type: str = "", *, html: bool = True) -> str:
    """Never fails: bytes that mean nothing in the encoding become U+FFFD."""
    return decode_as(body, encoding_of(body, content_type, html=html)).removeprefix("\ufeff")


def decode_as(body: bytes, name: str) -> str:
    return whatwg.decode(body, name)


def encoding_of(body: bytes, content_type: str = "", *, html: bool = True) -> str:
    """The encoding's WHATWG name, in lower case. Meta tags count only in `html`, an XML declaration anywhere."""
    head = body[: _DECLARATION_WINDOW if html else body.find(b"?>", 0, 1024) + 2]
    label = (
        (bom[0] if (bom := whatwg.bom_encoding(body)) else None)
        or http_content_type_encoding(content_type)
        or whatwg.declared_encoding(head.lstrip() + b" ")  # frostwork 0.2.2 panics if its input ends in "<meta"
        or ("windows-1252" if body.isascii() else guess(body))
    )
    return (whatwg.resolve_label(label) or label).lower()


def guess(body: bytes) -> str:
    """The encoding that Firefox's detector sees in the bytes, whatever they declare."""
    if (name := whatwg.autodetect_encoding(body)) == "UTF-8":
        return "utf-8"
    beyond_ascii = body.translate(None, _ASCII)
    if len(beyond_ascii) > 10 * (len(body) - len(body.decode(errors="ignore").encode())):
        return "utf-8"  # the detector gives UTF-8 up for one stray byte, which would garble all the rest
    # On little evidence it takes an English "£" for "Ł" and an Italian "ì" for "ė", unless the domain is a Western one.
    letters = set(beyond_ascii.translate(None, _WESTERN_PUNCTUATION))
    if len(letters) < _LEAST_LETTERS:
        name = whatwg.autodetect_encoding(body, url="https://example.fr/") if letters else "windows-1252"
    return name.lower()
