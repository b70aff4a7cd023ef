"""Menus and footers that say what they are. They hold two in five blocks of a page, so are passed over unread."""

import re

from selectolax.lexbor import LexborNode

_ROLES = frozenset({"navigation", "menu", "menubar", "contentinfo", "search"})
_MENU_CLASS = re.compile(r"(?:^|[\s_-])(?:sub|mega|main)?(?:menu|nav|navbar|navigation)(?:$|[\s_-])", re.IGNORECASE)
_BOX_CLASSES = frozenset(
    {"menu", "submenu", "nav", "navbar", "navigation", "navheader", "navfooter"}
    | {"breadcrumb", "breadcrumbs", "pagination"}
)
_LONGEST_ENTRY = 10  # words for each link; a restaurant's menu has more
_MOST_CHECKS = 100  # each reads a whole subtree, and subtrees may nest


class Menus:
    def __init__(self, body: LexborNode) -> None:
        self.checks = 0
        # A menu whose end tag is missing holds the rest of the page, and must be read.
        self.holding_content: set[int] = set()
        for landmark in body.css("main, h1"):
            node: LexborNode | None = landmark
            while node is not None and node.mem_id not in self.holding_content:
                self.holding_content.add(node.mem_id)
                node = node.parent

    def includes(self, node: LexborNode, tag: str, attributes: dict[str, str | None]) -> bool:
        if tag == "nav" or attributes.get("role") in _ROLES:
            is_menu = True
        elif tag == "footer":  # in a quote it names the source, and in an article it may hold the notes
            is_menu = node.parent is not None and node.parent.tag not in ("blockquote", "figure", "article")
        elif classes := attributes.get("class"):
            is_named = _MENU_CLASS.search(classes) if tag == "ul" else not _BOX_CLASSES.isdisjoint(classes.split())
            is_menu = bool(is_named) and self._is_mostly_links(node)
        else:
            return False
        return is_menu and node.mem_id not in self.holding_content

    def _is_mostly_links(self, node: LexborNode) -> bool:
        self.checks += 1
        if self.checks > _MOST_CHECKS:
            return False
        return len(node.text(separator=" ").split()) <= _LONGEST_ENTRY * len(node.css("a"))
