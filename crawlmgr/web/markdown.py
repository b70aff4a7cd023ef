"""Crawled Markdown as HTML that runs nothing and loads nothing."""

from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from crawlmgr.engine import urls

MAX_CHARACTERS = 500_000

_parser = MarkdownIt("js-default")  # which treats HTML as text


def rendered(text: str, base_url: str) -> SafeString:
    """Empty if it is too long. A picture becomes its description."""
    return mark_safe(_parser.render(text, {"base": base_url}) if len(text) <= MAX_CHARACTERS else "")


def as_html(text: str) -> str:
    """For a program, with its pictures."""
    return str(MarkdownIt("js-default").render(text))


def _link(renderer: Any, tokens: Any, at: int, options: Any, env: dict[str, str]) -> str:
    target = urls.resolve(tokens[at].attrs["href"], env["base"]) or ""
    return format_html('<a href="{}" rel="noreferrer nofollow">', target) if target.startswith("http") else "<a>"


def _image(renderer: Any, tokens: Any, at: int, options: Any, env: dict[str, str]) -> str:
    return format_html('<span class="cm-tag">image{}</span>', f": {tokens[at].content}" if tokens[at].content else "")


_parser.add_render_rule("link_open", _link)
_parser.add_render_rule("image", _image)
