"""EPUB books: their chapters in reading order."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from crawlmgr.engine.content.archives import Archive, beside
from crawlmgr.engine.content.hyperlinks import resolved
from crawlmgr.engine.documents import TDMREP_IN_FILE, Document, ExtractionSettings, Scan
from crawlmgr.engine.dom import encoding
from crawlmgr.engine.dom.markup import Markup, parse
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

_LOCKS = "META-INF/encryption.xml"
# An HTML parser would take <title/> or <a id="x"/> for a start tag, and the rest of the chapter for its content.
_SELF_CLOSED = re.compile(r"<(?!br\b)([a-zA-Z][\w:-]*+)(\s[^<>]*?)?/>")


def scan(reply: Reply) -> Scan:
    lines, links = list[str](), list[str | None]()
    for chapter in _Book(reply).chapters():
        links += [node.attrs.get("href") for node in chapter.tree.css("a[href^=http]")]
        lines += islice((node.text().strip() for node in chapter.tree.css("p")), 20)
    return Scan(resolved(links, reply), lines=list(filter(None, lines)))


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    from crawlmgr.engine.extractors.native import to_markdown

    book, plain = _Book(reply), replace(settings, keep_images=False)
    texts = (to_markdown(chapter.tree.tags("body"), chapter, plain) for chapter in book.chapters())
    reserving = (
        one for one in book.package.iter("{*}meta") if TDMREP_IN_FILE in (one.get("property"), one.get("name"))
    )
    return Document(
        text="\n\n".join(filter(None, texts)),
        title=book.about("title"),
        author=book.about("creator"),
        date=day[0] if (day := re.match(r"\d{4}-\d\d-\d\d", book.about("date"))) else "",
        description=book.about("description"),
        declared_language=book.about("language"),
        metas=[(TDMREP_IN_FILE, one.get("content") or one.text or "") for one in reserving],
    )


class _Book:
    def __init__(self, reply: Reply) -> None:
        self._url, self._archive = reply.url, Archive(reply.body, "EPUB")
        self._path = next(iter(self._archive.xml("META-INF/container.xml").xpath("//@full-path")), "")
        self.package: Any = self._archive.xml(self._path)

    def about(self, name: str) -> str:
        return " ".join((self.package.findtext(f"{{*}}metadata//{{*}}{name}") or "").split())

    def chapters(self) -> Iterator[Markup]:
        """Without the table of contents, and without a chapter that the file lacks."""
        archive, items = self._archive, {item.get("id"): item for item in self.package.iter("{*}item")}
        locked = {beside("", uri) for uri in archive.xml(_LOCKS).xpath("//@URI")} if _LOCKS in archive.names else set()
        for key in dict.fromkeys(entry.get("idref") for entry in self.package.iter("{*}itemref")):
            if (item := items.get(key)) is None or "nav" in item.get("properties", "").split():
                continue
            if (name := beside(self._path, item.get("href", ""))) in locked:
                raise PageError(Reason.ENCRYPTED)
            if name in archive.names and "html" in item.get("media-type", ""):
                yield parse(_SELF_CLOSED.sub(r"<\1\2></\1>", encoding.decode(archive.read(name), "")), self._url)
