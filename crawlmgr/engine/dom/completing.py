"""What a browser does to a page before anyone reads it, where that needs no script to be run."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlmgr.engine.dom.hints import Hint
from crawlmgr.engine.dom.markup import Markup

MOST = 500  # changes of each kind, as each may search or copy much of the page

_STREAMED, _SHADOW, _MASKED = Hint('id="S:'), Hint("shadowroot"), Hint("data-cfemail")
_SLOT = re.compile(r"<slot\b([^<>]*)>(.*?)</slot>", re.DOTALL)
_SLOT_NAME = re.compile(r'\bname="([^"]*)"')
_SHADOW_DEPTH = 5


def complete(markup: Markup) -> None:
    for hint, change in ((_STREAMED, _place_streamed), (_SHADOW, _open_shadow_roots), (_MASKED, _unmask)):
        if markup.has(hint):
            change(markup.tree)


def _place_streamed(tree: LexborHTMLParser) -> None:
    """React sends late content in a hidden box, S:1, for the placeholder B:1 with its fallback, or P:1."""
    for key in [node.id or "" for node in tree.css("[hidden][id^='S:']")[:MOST]]:
        content = tree.css_first(f"[id='{key}']") if key[2:].isalnum() else None
        place = tree.css_first(f"template:is([id='B{key[1:]}'], [id='P{key[1:]}'])") if content else None
        if content and place:
            for stale in _fallback(place) if (place.id or "").startswith("B") else ():
                stale.decompose()
            for child in list(content.iter(include_text=True)):
                place.insert_before(child)
            content.decompose()


def _fallback(place: LexborNode) -> list[LexborNode]:
    """Up to the comment that ends its boundary."""
    found, depth, node = list[LexborNode](), 0, place.next
    while node is not None:
        if node.is_comment_node and (comment := node.comment_content or "").lstrip("/").startswith("$"):
            depth += -1 if comment == "/$" else 1
            if depth < 0:
                return found
        found.append(node)
        node = node.next
    return []


def _open_shadow_roots(tree: LexborHTMLParser) -> None:
    """A component shows its template, with its own children in the slots."""
    for _ in range(_SHADOW_DEPTH):
        hosts = {
            host.mem_id: (host, root)
            for root in tree.css("template[shadowrootmode], template[shadowroot]")[:MOST]
            if (host := root.parent)
        }
        if not hosts:
            return
        for host, root in reversed(hosts.values()):  # inner ones first, as a change replaces all that is inside
            host.inner_html = _shown(host, root)


def _shown(host: LexborNode, root: LexborNode) -> str:
    given: dict[str, str] = {}
    for child in host.iter(include_text=True):
        if child.mem_id != root.mem_id:
            name = (child.attributes.get("slot") or "") if child.is_element_node else ""
            given[name] = given.get(name, "") + (child.html or "")

    def filled(slot: re.Match[str]) -> str:
        name = named[1] if (named := _SLOT_NAME.search(slot[1])) else ""
        return own if (own := given.pop(name, "")).strip() else slot[2]

    template = (root.html or "").partition(">")[2].removesuffix("</template>")
    return _SLOT.sub(filled, template) if template.count("<slot") == template.count("</slot>") else template


def _unmask(tree: LexborHTMLParser) -> None:
    """Cloudflare hides all that looks like a mail address, such as package@1.2, by XOR with the first byte."""
    for node in reversed(tree.css("[data-cfemail]")[: 10 * MOST]):
        try:
            key, *masked = bytes.fromhex(node.attributes["data-cfemail"] or "")
        except ValueError:
            continue
        node.replace_with(bytes(byte ^ key for byte in masked).decode(errors="replace").replace("\0", ""))
