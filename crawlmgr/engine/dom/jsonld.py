"""What a page says about itself in JSON-LD."""

import html
import json
from collections import deque
from typing import Any

from crawlmgr.engine.dom.markup import Markup

Item = dict[str, Any]


def scripts(markup: Markup) -> list[str]:
    typed = ((script.attrs.get("type") or "", script) for script in markup.rare("script"))
    return [script.text() for kind, script in typed if kind.lower() == "application/ld+json"]


def read_items(markup: Markup) -> list[Item]:
    """The page's top-level items, with those of each `@graph` and `mainEntity`. Broken scripts are passed over."""
    pending: deque[Any] = deque()
    for script in scripts(markup):
        try:
            pending.append(json.loads(script, strict=False))
        except (ValueError, RecursionError):
            continue
    items = []
    while pending:
        value = pending.popleft()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            items.append(value)
            pending += [value.get("@graph"), value.get("mainEntity")]
    return items


def types_of(item: Item) -> list[str]:
    """Without their vocabulary: `https://schema.org/Product` is `Product`."""
    return [name.rpartition("/")[2] for name in as_list(item.get("@type")) if isinstance(name, str)]


def text_of(item: Item, key: str) -> str:
    """A property as text. Things are given by their names, and several values are joined by semicolons."""
    values = [value.get("name") if isinstance(value, dict) else value for value in as_list(item.get(key))]
    text = "; ".join(dict.fromkeys(html.unescape(value).strip() for value in values if isinstance(value, str)))
    # JSON can spell a NUL and half a surrogate pair, which no store accepts.
    return text.replace("\0", "").encode(errors="ignore").decode()


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
