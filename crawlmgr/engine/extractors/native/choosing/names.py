"""The words that authors put in a box's tag, classes and id, and the parts of a page that they stand for."""

import re
from functools import lru_cache

from crawlmgr.engine.extractors.native.outline import Box, Outline
from crawlmgr.engine.extractors.native.outlining.elements import is_hidden

PARTS = {
    "navigation": "<nav> <menu> nav navbar navigation menu menubar megamenu submenu subnav sidenav topnav dropdown",
    "trail": "breadcrumb breadcrumbs crumbs pagination pager paging prev next previous skip",
    "footer": "<footer> footer foot contentinfo copyright colophon legal disclaimer",
    "header": "<header> header masthead topbar banner",
    "aside": "<aside> aside sidebar side complementary rail widget widgets",
    "main": "<main> main",
    "article": "<article> article articlebody story entry",
    "body": "content body text prose richtext rich rte wysiwyg markdown document",
    "comment": "comment comments disqus respond commentlist comentario comentarios commentaire commentaires commenti "
    "kommentar kommentare komentarz komentarze",
    "post": "post posts message reply replies answer answers thread topic postbody forum discussion",
    "related": "related recommended recommendations similar popular trending recent latest more upsell teaser",
    "social": "share sharing social follow like likes reactions vote",
    "promotion": "ad ads advert advertisement sponsor sponsored promo cta newsletter subscribe signup subscription",
    "overlay": "<dialog> dialog modal popup overlay drawer cookie cookies consent gdpr tooltip popover flyout",
    "form": "<form> <fieldset> form search login cart filter filters facet facets sort toolbar",
    "button": "<button> button btn",
    "byline": "author byline meta date time bio tags tag category categories user profile signature",
    "figure": "<figure> <figcaption> caption figure credit image photo gallery video media",
    "product": "product products price sku",
    "description": "description desc details specs specifications features overview summary excerpt",
    "review": "review reviews rating ratings testimonial testimonials",
    "card": "card cards tile grid item items carousel slider slide swiper",
    "folded": "<details> faq faqs accordion tab tabs tabpanel collapse",
    "contents": "toc contents toctree",
    "hidden": "<hidden> <aria-hidden> hidden hide mobile",
    "noscript": "<noscript>",
    "quote": "<blockquote> quote",
    "list": "<li>",
    "definition": "<dl>",
    "table": "<table>",
}
_PART_OF = {word: 1 << index for index, words in enumerate(PARTS.values()) for word in words.split()}
_PART_WORDS = frozenset(_PART_OF)
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_LONGEST_NAME = 200

# A box's tag, its classes, and whatever else describes it.
Name = tuple[str, str, str]


def name_of(box: Box) -> Name:
    attributes = box.attributes
    # The classes of <body> describe the whole page, as in "has-sidebar".
    if not attributes or box.tag in ("body", "html"):
        return box.tag, "", ""
    classes = attributes.get("class")
    if classes and len(attributes) == 1:
        return box.tag, classes[:_LONGEST_NAME], ""
    get = attributes.get
    rest = f"{get('id') or ''} {get('role') or ''} {get('itemprop') or ''} {get('data-testid') or ''}"[:_LONGEST_NAME]
    if is_hidden(attributes):
        rest += " <hidden>"
    if get("aria-hidden") == "true":
        rest += " <aria-hidden>"
    return box.tag, (classes or "")[:_LONGEST_NAME], rest


@lru_cache(maxsize=16384)
def tokens_of(name: Name) -> frozenset[str]:
    """Each class whole, and each of its words."""
    tag, classes, rest = name
    text = f"{classes} {rest} {tag if '-' in tag else ''}"
    return frozenset(f"<{tag}> {text} {' '.join(_WORD.findall(text))}".lower().split())


@lru_cache(maxsize=16384)
def parts_of(name: Name) -> int:
    """A bit for each of `PARTS` that the name suggests."""
    return sum(set(map(_PART_OF.__getitem__, tokens_of(name) & _PART_WORDS)))


def is_footnote(name: Name) -> bool:
    """Footnotes are often marked as asides, yet belong to the text."""
    return "footnote" in name[1]


def part_bits(parts: str) -> int:
    return sum(1 << list(PARTS).index(part) for part in parts.split())


FURNITURE = part_bits("navigation trail footer aside overlay noscript hidden")


def in_furniture(outline: Outline) -> list[bool]:
    """For each block, whether a box around it is named as something that a site puts on every page."""
    inside = [False]
    most = 0.9 * len(outline.blocks)
    for box in outline.boxes[1:]:
        name = name_of(box)
        is_furniture = bool(parts_of(name) & FURNITURE) and not is_footnote(name) and box.end - box.start <= most
        inside.append(inside[box.parent] or is_furniture)
    return [inside[block.box] for block in outline.blocks]
