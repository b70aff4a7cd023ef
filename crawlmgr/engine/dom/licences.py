"""The licence that a page declares for itself."""

import re

from crawlmgr.engine import urls
from crawlmgr.engine.dom import directives, jsonld
from crawlmgr.engine.dom.hints import Hint
from crawlmgr.engine.dom.markup import Markup
from crawlmgr.engine.replies import Reply

MAX_LENGTH = 300

_JSON_LD = re.compile(r'"license"\s*:\s*(?:\[\s*)?(?:\{[^{}]{0,500}?"(?:url|@id)"\s*:\s*)?"([^"]{1,300})"')
_FOOTER_LINKS = (
    ":is(footer, [role=contentinfo], [class*=footer], [id*=footer], [class*=copyright]) a[href]"
    ":not(figure a, [class*=caption] a, blockquote a, article footer a)"
)
_NAMES_ANY, _NAMES_KNOWN = Hint("license"), Hint(".org/licen", ".org/publicdomain", "government-licence")
_KNOWN = re.compile(
    r"https?://(?:www\.)?(?:creativecommons\.org/(?:licenses|publicdomain)/\w|(?:opensource|spdx|gnu|apache)\.org/licen[sc]es?/\w"
    r"|opendatacommons\.org/licenses/\w|nationalarchives\.gov\.uk/doc/open-government-licence)"
)
_META_NAMES = ("license", "dc.license", "dcterms.license", "dc.rights.uri")


def in_headers(reply: Reply) -> str:
    return next((url[:MAX_LENGTH] for url, _ in directives.links(reply, "license")), "")


def in_markup(markup: Markup, metas: list[tuple[str, str]]) -> str:
    """A URL, or a name such as CC-BY-4.0. What the head says outranks a link in the body, which may be an image's."""
    links = [link for link in markup.rare("link") if "license" in (link.attrs.get("rel") or "").lower().split()]
    anchors = markup.tree.css("a[rel~=license]") if markup.has(_NAMES_ANY) else []
    declared = [
        *(_address(link.attrs.get("href"), markup) for link in links),
        *(content.strip() for name, content in metas if name.lower() in _META_NAMES),
        *(match[1].replace("\\/", "/") for script in jsonld.scripts(markup) if (match := _JSON_LD.search(script))),
        *(_address(link.attrs.get("href"), markup) for link in anchors[-1:]),
    ]
    return (next(filter(None, declared), "") or _in_footer(markup))[:MAX_LENGTH]


def _in_footer(markup: Markup) -> str:
    """A link to a known licence anywhere else may be that of a picture, or the page's subject."""
    if not markup.has(_NAMES_KNOWN):
        return ""
    links = (_address(link.attrs.get("href"), markup) for link in markup.tree.css(_FOOTER_LINKS))
    return next(filter(_KNOWN.match, links), "")


def _address(reference: str | None, markup: Markup) -> str:
    return (reference and urls.resolve(reference, markup.url)) or ""
