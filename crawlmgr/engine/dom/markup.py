"""One parse of an HTML page, shared by everything that reads it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawlmgr.engine import urls
from crawlmgr.engine.dom import hints
from crawlmgr.engine.outcomes import PageError, Reason

MAX_NESTING = 5000
RARE = ("base", "link", "meta", "script", "title", "time", "main", "frame", "iframe", "embed", "object")

_START_TAGS = {tag: hints.Hint(f"<{tag}", any_case=True) for tag in (*RARE, "area", "style", "template", "svg")}
_STRETCH = 8192  # bytes
_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*)")
# These hold nothing, or end at their next sibling, so repeating them adds no depth.
_FLAT = frozenset(
    {"a", "area", "base", "br", "col", "dd", "dt", "embed", "hr", "img", "input", "li", "link", "meta", "option"}
    | {"p", "param", "source", "td", "th", "tr", "track", "wbr", "path", "circle", "rect", "line", "polygon", "use"}
)


@dataclass
class Markup:
    url: str
    html: str
    tree: LexborHTMLParser
    _hints: dict[int, bool] = field(default_factory=dict, init=False, repr=False, compare=False)

    def has(self, hint: hints.Hint) -> bool:
        if hint.number not in self._hints:
            self._hints = hints.found_in(self.tree.raw_html)
        return self._hints[hint.number]

    def tagged(self, *tags: str) -> list[LexborNode]:
        """In document order. Each tag that is sought is tried on every element, so those that are absent are not."""
        present = [tag for tag in tags if tag not in _START_TAGS or self.has(_START_TAGS[tag])]
        return self.tree.css(", ".join(present)) if present else []

    def rare(self, tag: str, having: str = "") -> list[LexborNode]:
        """The elements with one of the `RARE` tags, and that attribute. A search for each would read the whole tree."""
        nodes = self._rare[tag]
        return [node for node in nodes if having in node.attrs] if having else nodes

    @property
    def base_reference(self) -> str:
        return next((node.attrs.get("href") or "" for node in self.rare("base", "href")), "")

    @cached_property
    def _rare(self) -> dict[str | None, list[LexborNode]]:
        found: dict[str | None, list[LexborNode]] = {tag: [] for tag in RARE}
        for node in self.tagged(*RARE):
            found.setdefault(node.tag, []).append(node)
        return found


def parse(html: str, url: str) -> Markup:
    if _may_nest_deeply(utf8 := html.encode(errors="ignore")):
        _check_nesting(html)
    return Markup(url, html, LexborHTMLParser(utf8, options=LexborDocumentOptions.WO_EVENTS))


def base_of(markup: Markup) -> str:
    return (markup.base_reference and urls.resolve(markup.base_reference, markup.url)) or markup.url


def _may_nest_deeply(html: bytes) -> bool:
    if html.count(b"<") <= MAX_NESTING:
        return False
    return _piles_up(html, b"") or (html.count(b"<div") > MAX_NESTING and _piles_up(html, b"div"))


def _check_nesting(html: str) -> None:
    """Building a tree takes time by the square of its depth, so the depth is estimated first."""
    stack: list[str] = []
    open_tags: Counter[str] = Counter()
    for match in _TAG.finditer(html):
        name = match[2].lower()
        if name in _FLAT:
            continue
        if not match[1]:
            stack.append(name)
            open_tags[name] += 1
            if len(stack) > MAX_NESTING:
                raise PageError(Reason.TOO_NESTED, f"more than {MAX_NESTING:,} levels of tags")
        elif open_tags[name]:
            while (closed := stack.pop()) != name:
                open_tags[closed] -= 1
            open_tags[name] -= 1


def _piles_up(html: bytes, name: bytes) -> bool:
    """Whether start tags that begin with this name ever get far ahead of their end tags. Counting is very quick."""
    ahead = 0
    for start in range(0, len(html), _STRETCH):
        closed = html.count(b"</" + name, start, start + _STRETCH)
        opened = html.count(b"<" + name, start, start + _STRETCH) - (0 if name else closed)
        if ahead + opened > MAX_NESTING:
            return True
        ahead = max(0, ahead + opened - closed)
    return False
