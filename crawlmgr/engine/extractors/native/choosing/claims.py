"""What a page says that it is."""

import re
from dataclasses import dataclass

_ARTICLE = frozenset({"article", "newsarticle", "blogposting"})
_DISCUSSION = frozenset({"discussionforumposting", "qapage"})
_TYPES = (
    _ARTICLE,
    {"newsarticle", "reportagenewsarticle"},
    {"product", "productgroup"},
    {"collectionpage", "itemlist", "product.group"},
    _DISCUSSION,
)
_FORUM_URL = re.compile(r"forum|thread|topic|discuss|communit|question|/t/")
_URLS = (_FORUM_URL, re.compile(r"/products?/|/p/|/item"), re.compile(r"collection|categor"))


@dataclass(frozen=True)
class Claims:
    url: str
    title: str
    description: str
    types: set[str]  # of schema.org and Open Graph, in lower case

    @property
    def is_article(self) -> bool:
        """Forums often call their threads articles."""
        is_discussion = self.types & _DISCUSSION or _FORUM_URL.search(self.url) or "/comments/" in self.url
        return bool(self.types & _ARTICLE) and not is_discussion

    @property
    def is_product(self) -> bool:
        return bool(self.types & _TYPES[2])

    @property
    def is_plain(self) -> bool:
        """A page that makes no effort for search engines seldom has advertisements and teasers either."""
        return not self.description and not self.types

    def flags(self) -> list[bool]:
        return [bool(self.types & types) for types in _TYPES] + [bool(url.search(self.url)) for url in _URLS]
