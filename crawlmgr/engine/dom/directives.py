"""What a single page asks of crawlers, by its headers and meta tags."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from crawlmgr.engine import urls
from crawlmgr.engine.replies import Reply
from crawlmgr.engine.version import PRODUCT_TOKEN

_PREFIX = re.compile(r"\s*([a-z*][\w.-]*)\s*:")
_LINK = re.compile(r"<([^<>]{1,2000})>([^<]{0,500})")
_RELATIONS = re.compile(r'\brel\s*=\s*("[^"]*"|[^\s,;]+)')
_DIRECTIVES_WITH_VALUES = frozenset({"unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"})


@dataclass(frozen=True)
class Directives:
    noindex: bool = False
    nofollow: bool = False
    noai: bool = False


def of(headers: Iterable[str], metas: Iterable[tuple[str, str]]) -> Directives:
    """What the values of X-Robots-Tag and the meta tags' (name, content) pairs ask of us. The strictest wins."""
    values = [*headers, *(content for name, content in metas if name.strip().lower() in ("robots", PRODUCT_TOKEN))]
    words = {word for value in values for word in _words_for_us(value)}
    return Directives(
        noindex=bool(words & {"noindex", "none"}), nofollow=bool(words & {"nofollow", "none"}), noai="noai" in words
    )


def _words_for_us(value: str) -> Iterator[str]:
    """An `agent:` prefix holds until the next one."""
    for_us = True
    for part in re.split(r"[,;]", value.lower()):
        prefix = _PREFIX.match(part)
        if prefix and prefix[1] not in _DIRECTIVES_WITH_VALUES:
            for_us = prefix[1] in (PRODUCT_TOKEN, "robots", "*")
            part = part[prefix.end() :]
        if for_us:
            # Joined to its name, the value in `max-image-preview: none` is not taken for a directive.
            yield from ":".join(side.strip() for side in part.split(":")).split()


def links(reply: Reply, relation: str) -> Iterator[tuple[str, str]]:
    """The targets in the Link header that have this relation, each with its parameters in lower case."""
    for reference, about in _LINK.findall(",".join(reply.header_values("link"))):
        relations = _RELATIONS.search(about.lower())
        if relations and relation in relations[1].strip("\"'").split() and (url := urls.resolve(reference, reply.url)):
            yield url, about.lower()
