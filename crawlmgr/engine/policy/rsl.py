"""Really Simple Licensing 1.0 (rslstandard.org): what a licence document lets us do without paying or signing up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crawlmgr.engine import urls
from crawlmgr.engine.dom import directives, encoding
from crawlmgr.engine.dom.markup import base_of, parse
from crawlmgr.engine.policy.robots import path_matches
from crawlmgr.engine.replies import Reply

MEDIA_TYPE = "application/rsl+xml"
MAX_DOCUMENTS = 5  # that one robots.txt or page may name
MAX_CONTENTS = 5000

_AI = ("all", "ai-all")
_PERMITTED_BY = {
    "training": {*_AI, "ai-train", "train-ai", "train-genai"},
    "retrieval": {*_AI, "ai-input", "ai-use"},
    "search": {"all", "search"},
}
_PROHIBITED_BY = _PERMITTED_BY | {"retrieval": {*_PERMITTED_BY["retrieval"], "ai-index"}}
_FREE = ("free", "attribution")


@dataclass(frozen=True)
class Content:
    pattern: str  # a path or a URL; empty for whatever names the document
    refusals: tuple[tuple[str, str], ...]  # (why, purpose); without a purpose, it is a term that we cannot judge


class Licence:
    """A file that is no RSL document says nothing."""

    def __init__(self, body: bytes) -> None:
        self._contents = [_content(element) for element in _contents(body)] if body else []

    def refusals(self, url: str) -> list[tuple[str, str]]:
        """Those of the narrowest `content` that covers the URL."""
        lengths = [(_match_length(content.pattern, url), content) for content in self._contents]
        longest = max([0, *(length for length, _ in lengths)])
        return list(dict.fromkeys(one for length, content in lengths if length == longest for one in content.refusals))


def named_by(reply: Reply) -> list[str]:
    """The licence documents that a page links to. An ordinary page costs only a search for the media type."""
    found = [target for target, about in directives.links(reply, "license") if MEDIA_TYPE in about]
    if b"rsl+xml" in reply.body and (head := _LINK.findall(reply.body[:_HEAD_BYTES])):
        markup = parse(encoding.decode(b"".join(head[:200]), reply.content_type), reply.url)
        for link in (node.attributes for node in markup.rare("link", "href")):
            if "license" in (link.get("rel") or "").lower().split() and MEDIA_TYPE in (link.get("type") or "").lower():
                found.append(urls.resolve(link["href"] or "", base_of(markup)) or "")
    return list(dict.fromkeys(filter(None, found)))[:MAX_DOCUMENTS]


_HEAD_BYTES = 1024 * 1024
_LINK = re.compile(rb"<(?:link|base)\s[^<>]{1,2000}>", re.IGNORECASE)


def _contents(body: bytes) -> list[Any]:
    from lxml import etree

    try:
        root = etree.fromstring(body.strip(), etree.XMLParser(resolve_entities=False, recover=True))
    except etree.XMLSyntaxError:
        return []
    return [] if root is None else list(root.iter("{*}content"))[:MAX_CONTENTS]


def _content(element: Any) -> Content:
    return Content(element.get("url", "").strip(), tuple(_refusals(element, list(element.iter("{*}license")))))


def _refusals(content: Any, licences: list[Any]) -> Iterator[tuple[str, str]]:
    """Several licences are offers to choose from, but a prohibition in any of them wins."""
    for purpose in _PERMITTED_BY if licences else ():
        offers = [one for one in licences if not (uses := _uses(one, "permits")) or uses & _PERMITTED_BY[purpose]]
        if prohibited := {use for one in licences for use in _uses(one, "prohibits")} & _PROHIBITED_BY[purpose]:
            yield f"prohibits {min(prohibited)}", purpose
        elif not offers:
            yield "permits only other uses", purpose
        elif all(prices := list(map(_price, offers))):
            yield f"asks for payment ({prices[0]})", purpose
        elif content.get("server"):
            yield "requires a licence from its server", purpose
    terms = (term for one in licences for term in one.iter("{*}permits", "{*}prohibits"))
    if any(term.get("type") in ("user", "geo") for term in terms):
        yield "limits users or countries", ""


def _uses(licence: Any, tag: str) -> set[str]:
    terms = (term for term in licence.iter(f"{{*}}{tag}") if term.get("type", "usage").lower() == "usage")
    return {use for term in terms for use in re.findall(r"[a-z-]+", "".join(term.itertext()).lower())}


def _price(licence: Any) -> str:
    """Empty if it is free."""
    for payment in licence.iter("{*}payment"):
        kind, amount = payment.get("type", "").lower(), payment.find("{*}amount")
        price = "" if amount is None else f"{amount.get('currency', '')} {(amount.text or '').strip()}"
        if kind not in _FREE and (kind or len(payment)):
            return " ".join(re.findall(r"[A-Za-z0-9.]+", f"{kind} {price}"))[:60] or "on its own terms"
    return ""


def _match_length(pattern: str, url: str) -> int:
    """-1 if it does not cover the URL."""
    if "://" in pattern:
        authority = urls.split(url).authority
        if urls.split(pattern).authority.lower() not in (authority, urls.twin(authority)):
            return -1
        pattern = pattern.removeprefix(urls.origin(pattern)) or "/"
    return len(urls.normalised(pattern)) if path_matches(pattern, url) else -1
