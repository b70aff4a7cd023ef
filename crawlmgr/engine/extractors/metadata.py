"""What a page declares about itself in its meta tags, microdata and JSON-LD."""

import datetime
import re

from crawlmgr.engine.documents import Document
from crawlmgr.engine.dom.hints import Hint
from crawlmgr.engine.dom.jsonld import Item, read_items, text_of, types_of
from crawlmgr.engine.dom.markup import Markup
from crawlmgr.engine.extractors.references import References

LONGEST_VALUE = 2000

_AUTHOR_TAGS = ("author", "article:author", "citation_author", "dc.creator", "dcterms.creator", "parsely-author")
_DATE_TAGS = (
    *("article:published_time", "datepublished", "citation_publication_date", "citation_date", "dc.date.issued"),
    *("dc.date", "dcterms.created", "dcterms.date", "date", "pubdate", "publish-date", "parsely-pub-date"),
)
_WORK = re.compile(r"Article|Posting|Report|Recipe|Review|Question|Product|HowTo|Course|Event")
_SEPARATOR = re.compile(r" [-|–—·»:]+ ")
_UPDATED = (  # the commonest first, and without a first letter that may be a capital
    *("ast updated", "ast Updated", "ast update", "ast modified", "ast Modified", "ast edited", "ast changed"),
    *("ast reviewed", "Updated on", "Updated:", "uletzt aktualisiert", "ernière mise à jour", "ltima actualización"),
    *("最終更新", "最后更新", "оследнее обновление"),
)
_SAYS_UPDATED, _NAMES_AUTHOR = Hint(*_UPDATED), Hint("author")
_TAG = re.compile(r"<[^<>]*>|&nbsp;")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATES = (
    re.compile(r"(?<!\d)(?P<year>(?:19|20)\d\d)[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)"),
    re.compile(r"(?<!\d)(?P<year>(?:19|20)\d\d) ?年 ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?)"),
    re.compile(r"(?<![\d.])(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>(?:19|20)\d\d)(?!\d)"),
    re.compile(r"^(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?!\d)"),
    re.compile(r"\b(?P<month>[a-z]{3})[a-z]{0,6}\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})"),
    re.compile(r"\b(?P<day>\d\d?) (?P<month>[a-z]{3})[a-z]{0,6},? (?P<year>\d{4})"),
)


class Metadata:
    def __init__(self, markup: Markup) -> None:
        self.markup = markup
        self.items = read_items(markup)
        self.tags: dict[str, str] = {}
        for node in markup.rare("meta"):
            found = node.attributes
            name = found.get("property") or found.get("name") or found.get("itemprop") or found.get("http-equiv")
            if name and (content := _tidy(found.get("content"))):
                self.tags.setdefault(name.lower(), content)
        # The items about the page's subject come before those about the page, and the site's own are left out.
        self.works: list[Item] = [item for item in self.items if _WORK.search(" ".join(types_of(item)))]
        self.works += [item for item in self.items if " ".join(types_of(item)).endswith("Page")]
        self.title = self._tag("og:title") or self._work("headline") or self._title_element()
        self.description = self._tag("description", "og:description") or self._work("description")

    @property
    def types(self) -> set[str]:
        """What kind of page this claims to be, in lower case."""
        declared = [name for item in self.items for name in types_of(item)] + self._tag("og:type").split()
        return {name.lower() for name in declared}

    @property
    def article_body(self) -> str:
        return next((text for item in self.works if (text := text_of(item, "articleBody"))), "")

    @property
    def language(self) -> str:
        root = self.markup.tree.root
        declared = (root.attributes.get("lang") or root.attributes.get("xml:lang")) if root else None
        return _tidy(declared) or self._tag("content-language", "og:locale").replace("_", "-")

    @property
    def canonical_url(self) -> str:
        for link in self.markup.rare("link", "href"):
            if "canonical" in (link.attrs.get("rel") or "").lower().split():
                return References(self.markup).resolve(link.attrs.get("href") or "")
        return ""

    def document(self, text: str, heading: str) -> Document:
        """`heading` is the text's first."""
        title = self._own_title(heading).replace("\xad", "")
        return Document(text, title, self._author(), self._date(), self.description, self.language, self.canonical_url)

    def _own_title(self, heading: str) -> str:
        """Sites add their name to a title, or declare their name or tagline as the title of every page."""
        site, element = self._tag("og:site_name", "application-name"), self._title_element()
        parts = _SEPARATOR.split(element)
        declared = self.title if self.title != site else next((part for part in parts if part != site), site)
        if not declared or (heading and declared.startswith(heading) and _SEPARATOR.match(declared, len(heading))):
            return heading if heading != site else _SEPARATOR.split(declared, 1)[-1]
        is_first = heading and (
            element == heading or (element.startswith(heading) and _SEPARATOR.match(element, len(heading)))
        )
        is_last = len(parts) > 1 and parts[-1] == heading and parts[0] == site
        is_last |= bool(heading) and " " not in element.removesuffix(f": {heading}")[:40] and element.endswith(heading)
        if heading != site and ((is_first and (declared not in element or declared in parts[1:])) or is_last):
            return heading
        name, separator = re.escape(site), _SEPARATOR.pattern
        return re.sub(f"^{name}{separator}|{separator}{name}$", "", declared, count=1) if site else declared

    def _author(self) -> str:
        for name in (self._work("author"), *map(self._tag, _AUTHOR_TAGS)):
            if name and not name.startswith(("http:", "https:")):
                return name
        if not self.markup.has(_NAMES_AUTHOR):  # which is known much sooner than that the selector finds nothing
            return ""
        byline = self.markup.tree.css_first('a[rel~="author"], [itemprop="author"] [itemprop="name"]')
        return _tidy(byline.text())[:200] if byline else ""

    def _date(self) -> str:
        for declared in (self._work("datePublished"), *map(self._tag, _DATE_TAGS)):
            if declared and (day := day_in(declared)):
                return day
        times = self.markup.rare("time")
        first_time = day_in(_tidy(times[0].attributes.get("datetime"))) if times else ""
        return day_in(self.markup.url) or first_time or self._last_updated()

    def _last_updated(self) -> str:
        html = self.markup.html
        for words in _UPDATED if self.markup.has(_SAYS_UPDATED) else ():
            after = html[at + len(words) : at + 1500] if (at := html.rfind(words)) >= 0 else ""
            if day := day_in(" ".join(_TAG.sub(" ", after).split())[:40]):
                return day
        return ""

    def _title_element(self) -> str:
        titles = (node for node in self.markup.rare("title") if node.parent and node.parent.tag != "svg")
        return next((_tidy(node.text()) for node in titles), "")

    def _tag(self, *names: str) -> str:
        return next((self.tags[name] for name in names if name in self.tags), "")

    def _work(self, key: str) -> str:
        return next((_tidy(text) for item in self.works if (text := text_of(item, key))), "")


def _tidy(value: str | None) -> str:
    return " ".join(value.split())[:LONGEST_VALUE] if value else ""


def day_in(text: str) -> str:
    for pattern in _DATES:
        if match := pattern.search(text.lower()):
            try:
                month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"]) + 1
                return datetime.date(int(match["year"]), month, int(match["day"])).isoformat()
            except ValueError:
                continue
    return ""
