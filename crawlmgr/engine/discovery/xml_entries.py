"""Reads the entries of an XML sitemap or feed as a stream, however badly the file keeps to XML's rules."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast
from urllib.parse import urljoin

from lxml import etree

MAX_ELEMENTS = 2_000_000
MAX_ELEMENT_LENGTH = 8 * 1024 * 1024
MAX_VALUE_LENGTH = 4096

_ENTRIES = frozenset({"url", "sitemap", "item", "entry"})
# In order of preference.
_ADDRESSES = ("loc", "link", "guid", "about")
_DATES = ("lastmod", "updated", "modified", "pubdate", "published", "date", "issued", "publication_date")
# These describe something other than the entry's page, with the same names.
_ASIDES = frozenset({"image", "video", "source", "author", "textinput"})
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"

# The parser never sees an ampersand, so a bare one in a URL is no error and no entity can be expanded.
_AMPERSAND = "\ue026"
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-f]{1,6}|[a-z]{2,8});", re.IGNORECASE)
_CONTROLS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Entry:
    url: str
    date: str = ""
    is_listing: bool = False


def read_entries(pieces: Iterable[str]) -> Iterator[Entry]:
    """`pieces` are the text from the root element on."""
    reader = _Reader()
    # The stubs ask a target for every method, where lxml needs only some.
    parser = etree.XMLParser(target=cast(Any, reader), recover=True, resolve_entities=False, huge_tree=True)
    # A root of our own lets the parser go on where files were simply joined.
    parser.feed("<listing>")
    try:
        since_element = 0
        for piece in pieces:
            elements = reader.elements
            parser.feed(_CONTROLS.sub("", piece).replace("&", _AMPERSAND))
            yield from reader.entries
            reader.entries.clear()
            since_element = since_element + len(piece) if reader.elements == elements else 0
            if reader.elements > MAX_ELEMENTS or since_element > MAX_ELEMENT_LENGTH:
                break
        reader.end_entry()
        yield from reader.entries
    finally:
        # Only now, to free its buffers: closing ends a cut element, which would then pass for whole.
        with suppress(etree.XMLSyntaxError):
            parser.close()


@dataclass
class _OpenEntry:
    name: str
    namespace: str
    depth: int
    values: dict[str, str] = field(default_factory=dict)


class _Reader:
    """A target for lxml's parser. It goes by names more than by nesting, which one unclosed tag would upset."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.elements = 0
        self._bases = [""]  # the xml:base of each open element
        self._entry: _OpenEntry | None = None
        self._aside_depth = 0
        self._field = ""
        self._text = ""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.elements += 1
        base = self._bases[-1]
        self._bases.append(_joined(base, _cleaned(attributes[_XML_BASE])) if _XML_BASE in attributes else base)
        namespace, name = _split(tag)
        entry, depth = self._entry, len(self._bases)
        self._field = self._text = ""
        if entry and (name, namespace) == (entry.name, entry.namespace):
            self.end_entry()
            entry = None
        if self._aside_depth:
            return
        if name in _ASIDES:
            self._aside_depth = depth
        elif name == "link" and "href" in (named := _by_name(attributes)):
            self._link(named)
        elif entry is None:
            if name in _ENTRIES:
                self._entry = _OpenEntry(name, namespace, depth)
                self._note("about", _by_name(attributes).get("about", ""))
        elif name in _DATES or (name in _ADDRESSES and namespace in (entry.namespace, "")):
            self._field = "" if _by_name(attributes).get("ispermalink", "").lower() == "false" else name

    def data(self, text: str) -> None:
        if self._field and len(self._text) <= MAX_VALUE_LENGTH:
            self._text = (self._text + text).lstrip()

    def end(self, tag: str) -> None:
        depth = len(self._bases)
        if self._field:
            self._note(self._field, self._text)
            self._field = ""
        if depth == self._aside_depth:
            self._aside_depth = 0
        if self._entry and depth == self._entry.depth:
            self.end_entry()
        if depth > 1:
            self._bases.pop()

    def close(self) -> None:
        """lxml requires it."""

    def end_entry(self) -> None:
        entry, self._entry, self._aside_depth = self._entry, None, 0
        if entry and (url := _first(entry.values, _ADDRESSES)):
            self.entries.append(Entry(url, _first(entry.values, _DATES), is_listing=entry.name == "sitemap"))

    def _link(self, attributes: dict[str, str]) -> None:
        relation = attributes.get("rel", "").strip().lower().rpartition("/")[2] or "alternate"
        if self._entry is None:
            if relation in ("next", "prev-archive") and (url := _cleaned(attributes["href"])):
                self.entries.append(Entry(_joined(self._bases[-1], url), is_listing=True))
        elif relation == "alternate" and self._entry.name in ("entry", "item"):
            # A link to another format of the entry serves only if there is none to a page.
            self._note("link" if "html" in attributes.get("type", "html").lower() else "about", attributes["href"])

    def _note(self, name: str, text: str) -> None:
        value = _cleaned(text)
        if not (self._entry and value) or (name == "guid" and not value.startswith(("http://", "https://", "/"))):
            return
        self._entry.values.setdefault(name, _joined(self._bases[-1], value) if name in _ADDRESSES else value)


def _split(tag: str) -> tuple[str, str]:
    """The namespace, or the prefix if it was never declared, and the name in lower case."""
    namespace, _, name = tag.rpartition("}" if "}" in tag else ":")
    return namespace, name.lower()


def _by_name(attributes: Mapping[str, str]) -> dict[str, str]:
    return {_split(name)[1]: value for name, value in attributes.items()} if attributes else {}


def _first(values: dict[str, str], names: tuple[str, ...]) -> str:
    return next((values[name] for name in names if name in values), "")


def _cleaned(text: str) -> str:
    """Only references with their semicolon are read: in a URL, `&copy=1` is a parameter."""
    if len(text) > MAX_VALUE_LENGTH:
        return ""
    if _AMPERSAND in text:
        text = _REFERENCE.sub(_character, text.replace(_AMPERSAND, "&"))
    return text.strip().strip("\ufeff\u200b")


def _character(reference: re.Match[str]) -> str:
    character = html.unescape(reference[0])
    return character if len(character) == 1 else reference[0]


def _joined(base: str, url: str) -> str:
    try:
        return urljoin(base, url)[:MAX_VALUE_LENGTH] if base else url
    except ValueError:
        return url
