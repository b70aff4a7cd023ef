"""JSON and JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

from crawlmgr.engine import urls
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.dom import encoding
from crawlmgr.engine.extractors import nested_lists
from crawlmgr.engine.limits import MAX_LINKS
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

_LINK_KEYS = frozenset({"next", "next_page", "next_url", "href", "url", "link"})


def scan(reply: Reply) -> Scan:
    """Whole URLs anywhere are links, and so are paths under the keys that APIs page with."""
    data = _parse(reply)
    lines = nested_lists.write(data).split("\n")  # first, as it refuses what is nested too deeply
    references = (
        value
        for key, value in _strings(data)
        if value.startswith(urls.SCHEMES) or (key.lower() in _LINK_KEYS and value.startswith(("/", "?")))
    )
    links = dict.fromkeys(filter(None, (urls.resolve(reference, reply.url) for reference in references)))
    return Scan(list(links)[:MAX_LINKS], lines=lines)


def extract(reply: Reply, settings: ExtractionSettings) -> list[Document]:
    data = _parse(reply)
    names = [data.get(key) for key in ("title", "name", "headline")] if isinstance(data, dict) else []
    about = Document(nested_lists.write(data), next((name.strip() for name in names if isinstance(name, str)), ""))
    rules = settings.rules.parsed() if settings.rules else None
    if not rules or rules.languages.isdisjoint({"json", "jsonld"}):
        return [about]
    from crawlmgr.engine.dom.jsonld import as_list
    from crawlmgr.engine.extractors.by_rules import items
    from crawlmgr.engine.fields import selectors, values

    graph = data.get("@graph", data) if isinstance(data, dict) else data
    things = [thing for thing in as_list(graph) if isinstance(thing, dict)]
    page = selectors.Context(things=things, data=data)
    return items.documents(rules, page, about, values.Locale(reply.url), lambda elements: Document(""))


def _parse(reply: Reply) -> Any:
    text = encoding.decode(reply.body, reply.content_type, html=False).strip()
    decoder, found, end = json.JSONDecoder(strict=False, parse_constant=lambda name: None), [], 0
    try:
        while end < len(text):
            value, end = decoder.raw_decode(text, end)
            found.append(value)
            while text[end : end + 1].isspace():
                end += 1
    except RecursionError:
        raise PageError(Reason.TOO_NESTED) from None
    except ValueError as error:
        raise PageError(Reason.UNPARSEABLE, f"not JSON: {error}"[:200]) from None
    return found[0] if len(found) == 1 else found


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, entry in value.items():
            yield from _strings(entry, name)
    elif isinstance(value, list):
        for entry in value:
            yield from _strings(entry, key)
