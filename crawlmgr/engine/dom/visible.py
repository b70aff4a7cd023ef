"""A page's own visible words, apart from the menus and banners around them."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

MOST_LINKS = 1000

# A longer <noscript> is the page itself, as some forums serve it to crawlers.
_LONGEST_FALLBACK = 400
_MOST_LANDMARKS = 50
_UNSEEN = frozenset({"script", "style", "template", "svg", "select", "textarea", "head", "title", "-comment"})
_CONTROLS = frozenset({"button", "label", "legend"})
_INSTRUCTIONS = frozenset({"pre", "code", "kbd", "samp", "ol", "dl"})
_MEDIA = frozenset({"img", "video", "audio", "iframe", "frame", "embed", "object", "area"})
_HEADINGS = frozenset({"h1", "h2", "h3", "h4"})
_FURNITURE_TAGS = frozenset({"nav", "header", "footer", "aside", "dialog"})
_CONTAINERS = frozenset({"div", "section", "ul", "form", "td"})
_FURNITURE = re.compile(
    r"nav|menu|header|footer|masthead|side-?bar|breadcrumb|modal|dialog|popup|drawer|newsletter|comment|related|"
    r"contentinfo|complementary|copyright"
)
_BANNER = re.compile(r"cookie|consent|gdpr|onetrust|didomi|qc-cmp|cmpbox|sp_message")
_HIDDEN = re.compile(r"display:\s*none")
_WIDE = re.compile("[\u3040-\u9fff\uac00-\ud7af]")


@dataclass
class Visible:
    title: str = ""
    heading: LexborNode | None = None  # the first of the highest rank
    text: str = ""  # without links and the labels of forms
    length: int = 0
    fallback: str = ""  # what shows only when scripts are off
    banner: LexborNode | None = None  # the one that asks about cookies
    links: int = 0
    has_media: bool = False
    asks_password: bool = False
    controls: int = 0  # buttons and fields
    has_instructions: bool = False  # code, keys to press or numbered steps


def visible_in(tree: LexborHTMLParser, most: int, *, trust_names: bool = True) -> Visible:
    """Stops reading once `length` passes `most`, which an ordinary page does within a few paragraphs.

    Without `trust_names`, what is hidden, or furniture only by its class or id, counts as the page's own.
    """
    title = tree.head.css_first("title") if tree.head else None
    seen = Visible(title=text_of(title))
    wrappers = _wrappers(tree)
    pieces = []
    pending = [tree.body.first_child] if tree.body else []
    while pending and seen.length <= most and seen.links <= MOST_LINKS:
        node = pending.pop()
        if node is None:
            continue
        pending.append(node.next)
        if node.is_text_node:
            if piece := " ".join((node.text_content or "").split()):
                pieces.append(piece)
                seen.length += length_of(piece)
        elif node.mem_id in wrappers or _look_at(node, seen, trust_names):
            pending.append(node.first_child)
    seen.text = " ".join(pieces)
    return seen


def text_of(node: LexborNode | None) -> str:
    return " ".join(node.text(separator=" ")[:5000].split()) if node else ""


def length_of(text: str) -> int:
    """In letters. A Chinese, Japanese or Korean character says about as much as three."""
    return len(text) if text.isascii() else len(text) + 2 * len(_WIDE.findall(text[:2000]))


def _look_at(node: LexborNode, seen: Visible, trust_names: bool) -> bool:
    """Notes what the element is, and tells whether to read on inside it."""
    tag = node.tag or ""
    seen.controls += tag in ("button", "input")
    seen.has_instructions |= tag in _INSTRUCTIONS and not text_of(node).startswith(("/", "http"))
    if tag in _UNSEEN or tag in _CONTROLS:
        return False
    if tag == "a" and "href" in node.attrs:
        seen.links += 1
        return False
    if tag == "noscript" and len(text := text_of(node)) < _LONGEST_FALLBACK and len(node.css("a")) <= 2:
        seen.fallback += f"{text} "
        return False
    if tag in _FURNITURE_TAGS or tag in _CONTAINERS:
        return not _is_furniture(node, seen, trust_names)
    if tag in _HEADINGS and (seen.heading is None or tag < str(seen.heading.tag)) and not _is_logo(node):
        seen.heading = node
    elif tag in _MEDIA:
        seen.has_media = True
    elif tag == "input" and (node.attrs.get("type") or "").lower() == "password":
        seen.asks_password = True
    return True


def _is_furniture(node: LexborNode, seen: Visible, trust_names: bool) -> bool:
    attributes = node.attributes
    if not attributes and node.tag in _CONTAINERS:
        return False
    names = f"{attributes.get('id')} {attributes.get('class')} {attributes.get('role')}".lower()
    is_hidden = "hidden" in attributes or _HIDDEN.search(attributes.get("style") or "")
    is_banner = _BANNER.search(names)
    if not (node.tag in _FURNITURE_TAGS or is_banner or (trust_names and (is_hidden or _FURNITURE.search(names)))):
        return False
    if is_banner and not is_hidden and seen.banner is None:
        seen.banner = node
    return True


def _wrappers(tree: LexborHTMLParser) -> set[int]:
    """The elements around the content, which are no furniture whatever their names, such as "has-sidebar", say."""
    wrappers: set[int] = set()
    landmarks = [each for each in tree.css("main, h1, [role=main]")[:_MOST_LANDMARKS] if not _is_logo(each)]
    # The teasers in a sidebar are articles too, so those count only where nothing better does.
    for landmark in landmarks or tree.css("article")[:_MOST_LANDMARKS]:
        node = landmark.parent
        while node and node.mem_id not in wrappers:
            wrappers.add(node.mem_id)
            node = node.parent
    return wrappers


def _is_logo(node: LexborNode) -> bool:
    """A heading that is only an image or a link."""
    return node.tag in _HEADINGS and text_of(node) == text_of(node.css_first("a[href]"))
