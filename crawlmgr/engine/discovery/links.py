"""The links of an HTML page, resolved as a browser resolves them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote, urljoin

from frostwork.encoding import codec_name

from crawlmgr.engine import urls
from crawlmgr.engine.discovery import scripted
from crawlmgr.engine.dom.hints import Hint
from crawlmgr.engine.dom.markup import Markup, base_of
from crawlmgr.engine.limits import MAX_LINKS

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_ROUTED, _DOCSIFY = Hint("#/", "#!"), Hint("$docsify")
_VIEWED = re.compile(r"[?&#](?:file|url|src)=([^&#]+\.(?:pdf|docx|pptx|xlsx|odt|epub))(?![^&#])", re.IGNORECASE)
_HEADING_IN_ROUTE = re.compile(r"\?id=[^&]*$")
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.IGNORECASE | re.DOTALL)


@dataclass
class Links:
    pages: list[str] = field(default_factory=list)
    listings: list[str] = field(default_factory=list)
    refresh: str | None = None
    refresh_is_plain: bool = False  # and not only for browsers without scripts


def find(markup: Markup, page_encoding: Callable[[], str]) -> Links:
    pages = [node.attrs.get("href") for node in markup.tagged("a", "area")]
    pages += [*_embedded(markup), *scripted.next_pages(markup)]
    listings = []
    for link in (node.attributes for node in markup.rare("link", "href")):
        relations = (link.get("rel") or "").lower().split()
        if "next" in relations:
            pages.append(link["href"])
        elif "sitemap" in relations or ("alternate" in relations and _is_feed(link.get("type"))):
            listings.append(link["href"])

    base = base_of(markup)
    legacy = any(href and "?" in href and not href.isascii() for href in pages)
    codec = _query_codec(page_encoding()) if legacy else "utf-8"

    def resolved(references: list[str | None]) -> list[str]:
        # Most links of a large page differ only in their fragment, so those are folded before the costly step.
        distinct = dict.fromkeys(reference.partition("#")[0] for reference in references if reference)
        found = dict.fromkeys(urls.resolve(reference, base, codec) for reference in distinct if reference.strip())
        return [url for url in found if url][:MAX_LINKS]

    links = Links(resolved(pages), resolved(listings))
    if markup.has(_ROUTED):
        links.pages = [*links.pages, *_routes(pages, base, markup)][:MAX_LINKS]
    for meta in markup.rare("meta", "http-equiv"):
        is_refresh = (meta.attrs.get("http-equiv") or "").lower() == "refresh"
        match = _REFRESH.match(meta.attrs.get("content") or "") if is_refresh else None
        target = match and urls.resolve(match[match.lastindex or 0], base, codec)
        if target and urls.key(target) != urls.key(markup.url):
            links.refresh, links.refresh_is_plain = target, not (meta.parent and meta.parent.tag == "noscript")
            links.pages.append(target)
            break
    return links


def _embedded(markup: Markup) -> Iterator[str | None]:
    """Frames and embedded files, and the file that a viewer is told to show."""
    for node in (node for tag in ("frame", "iframe", "embed", "object") for node in markup.rare(tag)):
        attributes = node.attributes
        source = attributes.get("data-src") or attributes.get("src") or attributes.get("data")
        yield source
        if source and (shown := _VIEWED.search(source)):
            yield urljoin(source, unquote(shown[1])) if "[" not in source + unquote(shown[1]) else None


def _routes(references: list[str | None], base: str, markup: Markup) -> list[str]:
    """A fragment that is the id of an element is an anchor, whatever it looks like."""
    routed = [(one, route) for one in dict.fromkeys(references) if one and (route := urls.route_of(one))]
    ids = {node.id for node in markup.tree.css("[id^='/'], [id^='!']")} if routed else set()
    found = []
    for reference, route in routed:
        if markup.has(_DOCSIFY) or route.partition("?")[0] == urls.route_of(markup.url):
            route = _HEADING_IN_ROUTE.sub("", route)
        page = urls.resolve(reference, base)
        if page and urls.route_of(route) and unquote(route[1:]) not in ids and not route.startswith("#/?"):
            found.append(page + route)
    return list(dict.fromkeys(found))


def _is_feed(media_type: str | None) -> bool:
    return (media_type or "").strip().lower().startswith(_FEED_TYPES)


def _query_codec(label: str) -> str:
    codec = codec_name(label) or "utf-8"
    return "utf-8" if codec.startswith(("utf-", "replacement", "x-user")) else codec
