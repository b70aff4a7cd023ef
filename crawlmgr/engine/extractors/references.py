"""A page's links and image sources as absolute URLs that can stand in Markdown."""

from ada_url import join_url

from crawlmgr.engine.dom.markup import Markup

_SCHEMES = ("http:", "https:", "ftp:", "mailto:", "file:")
_UNSAFE_IN_MARKDOWN = str.maketrans({"(": "%28", ")": "%29", " ": "%20", "|": "%7C", "\\": "%5C"})
_LONGEST_BASE = 2000  # a base is repeated in every link


class References:
    def __init__(self, markup: Markup) -> None:
        self.base = markup.url
        if markup.base_reference and 0 < len(declared := self.resolve(markup.base_reference)) <= _LONGEST_BASE:
            self.base = declared

    def resolve(self, reference: str) -> str:
        """Empty for what leads nowhere, such as `javascript:` and `data:`."""
        try:
            url = join_url(self.base, reference)
        except ValueError:
            return ""
        return url if url.startswith(_SCHEMES) else ""

    def markdown_target(self, reference: str) -> str:
        return as_markdown_target(self.resolve(reference))


def as_markdown_target(url: str) -> str:
    return url.translate(_UNSAFE_IN_MARKDOWN)
