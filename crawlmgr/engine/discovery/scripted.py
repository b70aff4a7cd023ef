"""Where a page's scripts lead, as far as that can be read without running them."""

import re
from collections.abc import Iterator

from crawlmgr.engine.dom.hints import Hint
from crawlmgr.engine.dom.markup import Markup

_MAX_SCRIPT = 5000  # characters; a longer one does more than forward

# Attributes by which libraries load a part of a page. Those of the second kind have many uses, so they need a sign.
_LOADERS = ("hx-get", "data-hx-get", "ic-get-from", "up-href", "data-next", "data-next-url", "data-next-page")
_MAY_LOAD = ("data-href", "data-url", "data-load-more", "data-more-url")
_FRAMES = ("turbo-frame", "include-fragment")
_LOADS = Hint(*(f"{name}=" for name in (*_LOADERS, *_MAY_LOAD)), *_FRAMES)
_HAS_HANDLERS = Hint("onclick")
_SELECTOR = ", ".join([*(f"[{name}]" for name in (*_LOADERS, *_MAY_LOAD)), *(f"{tag}[src]" for tag in _FRAMES)])
_LOOKS_LIKE_URL = re.compile(r"(?:https?://|[/?.])[^\s{}<>]*")
_PAGING = re.compile(r"[?&](?:\w*page\w*|p|offset|cursor|after|before|start|skip)=|/page/\d", re.IGNORECASE)
_MORE = re.compile(r"more|next|older", re.IGNORECASE)

_TEXT = r"""(?P<quote>["'`])(?P<url>[^"'`\s]+)(?P=quote)"""
_SAME_TAIL = r"(?:\s*\+\s*(?:\w+\.)?location\.(?:search|hash))*"
_GOES = re.compile(
    rf"\blocation(?:(?:\.href)?\s*=(?!=)|\.(?:replace|assign)\s*\()\s*(?:{_TEXT}|(?P<name>\w+)){_SAME_TAIL}(?!\s*[+.(\w])"
    rf"|\blocation(?:\.href)?\s*=\s*(?P<quote2>[\"'])(?P<url2>[^\"'\s]+)(?P=quote2)[ \t]*\n"
)
_COMMENT = re.compile(r"/\*.*?\*/|(?<![:\"'\w])//[^\n]*", re.DOTALL)
_STRING = re.compile(r""""[^"\n]*"|'[^'\n]*'""")
# The script decides where to go, or waits for the reader.
_DEPENDS = re.compile(r"\b(?:if|switch|catch)\b|\?|&&|\bfunction\s+\w|click|submit|change|keydown")


def next_pages(markup: Markup) -> Iterator[str]:
    """What "load more" buttons and lazy frames would fetch, and where buttons lead."""
    for node in markup.tree.css(_SELECTOR) if markup.has(_LOADS) else ():
        attributes = node.attributes
        for name, value in attributes.items():
            if not value:
                continue
            if name.endswith("hx-get") or (name == "src" and node.tag in _FRAMES):
                yield value
            elif name in (*_LOADERS, *_MAY_LOAD) and _LOOKS_LIKE_URL.fullmatch(value):
                names = f"{name} {attributes.get('class')} {attributes.get('id')}"
                if name in _LOADERS or _PAGING.search(value) or _MORE.search(names):
                    yield value
    for node in markup.tree.css("[onclick*=location]") if markup.has(_HAS_HANDLERS) else ():
        yield from _targets(node.attributes.get("onclick") or "")


def forwarding(markup: Markup) -> tuple[list[str], bool]:
    """Where the page's scripts send the reader, and whether they do so at once and always to the same place."""
    scripts = [script.text() for script in markup.rare("script")]
    scripts += [markup.tree.body.attributes.get("onload") or ""] if markup.tree.body else []
    going = [_COMMENT.sub("", script) for script in scripts if len(script) <= _MAX_SCRIPT and "location" in script]
    targets = list(dict.fromkeys(target for script in going for target in _targets(script)))
    depends = any(_DEPENDS.search(_STRING.sub("", script)) for script in going if _GOES.search(script))
    return targets, len(targets) == 1 and not depends


def _targets(script: str) -> Iterator[str]:
    for match in _GOES.finditer(script := script[:_MAX_SCRIPT]):
        named = match["name"] and re.search(rf"\b{match['name']}\s*=\s*{_TEXT}(?!\s*\+)", script)
        if (url := named["url"] if named else match["url"] or match["url2"]) and "${" not in url:
            yield url.replace("\\/", "/")
