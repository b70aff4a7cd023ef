"""What is read from a page: a quick scan while fetching, and its document later."""

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from crawlmgr.engine import urls

if TYPE_CHECKING:
    from crawlmgr.engine.fields.rules import Rules

# Names in `Document.metas` for what is no meta tag.
TDMREP_IN_FILE, INLINE_RSL = "tdm:reservation", "application/rsl+xml"

_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


@dataclass(frozen=True)
class RuleTexts:
    """A site's field rules and selectors as they are written, which can be hashed and sent to the sandbox."""

    fields: tuple[str, ...] = ()
    item: str = ""
    content: str = ""
    removals: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.fields or self.item or self.content or self.removals)

    def parsed(self) -> "Rules":
        from crawlmgr.engine.fields.rules import parse_rules

        return parse_rules(self.fields, self.item, self.content, self.removals)


@dataclass(frozen=True)
class HeldLicence:
    """The user's own agreement with a publisher, which outranks what that publisher's pages reserve."""

    note: str = ""
    hosts: tuple[str, ...] = ()

    def covers(self, url: str) -> bool:
        return bool(self.note) and urls.is_among(url, self.hosts)


@dataclass(frozen=True)
class Template:
    """What a site's pages have shown of one another. Boxes and texts are named by their hashes."""

    furniture: tuple[int, ...] = ()  # boxes that are left out of any page
    margins: tuple[int, ...] = ()  # boxes that are left out of a page that has a `body`
    lines: tuple[int, ...] = ()  # texts that are left out, each with its box
    body: tuple[int, ...] = ()  # boxes whose text is the page's own
    leads: tuple[int, ...] = ()  # and those of its headline and lead
    language: str = ""  # of most pages

    def __bool__(self) -> bool:
        return any(vars(self).values())


@dataclass(frozen=True)
class Ocr:
    languages: tuple[str, ...] = ()  # with none named, English
    pages: int = 200  # of one file
    page_seconds: float = 60


@dataclass(frozen=True)
class ExtractionSettings:
    """Everything besides the page that decides its records."""

    engine: str = "native"
    keep_links: bool = False
    keep_images: bool = False
    refuse_false_pages: bool = True  # and those marked noindex, or reserved against the purpose
    purpose: str = "training"
    rules: RuleTexts = RuleTexts()
    content_types: tuple[str, ...] = ()  # that yield records; with none named, all
    media: tuple[str, ...] = ()  # the kinds that are stored as files
    detect_false_pages: bool = True  # if not, error pages and walls pass, though noindex and reservations still count
    licence: HeldLicence = HeldLicence()
    template: Template = Template()
    ocr: Ocr | None = None  # for the pages of a PDF that have no text layer


@dataclass
class Scan:
    links: list[str] = field(default_factory=list)
    listings: list[str] = field(default_factory=list)  # the feeds and sitemaps that it names
    moved_to: str | None = None  # set if the page is a stub that only forwards the reader
    lines: list[str] = field(default_factory=list)  # its visible text, by which traps are told
    media: list[str] = field(default_factory=list)  # the images and videos that it shows, if they are to be stored
    body_bytes: int = 0  # unpacked, of a stored page; 0 if that is not known


@dataclass
class Document:
    """The main content of a page as Markdown, with what the page says about itself."""

    text: str
    title: str = ""
    author: str = ""
    date: str = ""  # ISO 8601, the day only
    description: str = ""
    declared_language: str = ""
    canonical_url: str = ""
    license: str = ""
    metas: list[tuple[str, str]] = field(default_factory=list)  # its meta tags, as (name, content)
    fields: dict[str, Any] = field(default_factory=dict)
    images: list[str] = field(default_factory=list)
    videos: list[str] = field(default_factory=list)
    item: str = ""  # its key among the documents of one page
    url: str = ""  # if it has one of its own
    invalid: str = ""  # how it breaks the field rules
    anchors: dict[int, str] = field(default_factory=dict)  # by line of the text, from 1: the fragment that leads there
    note: str = ""  # how the text falls short of the file


def as_word(content: bytes) -> str:
    """One of `Scan.lines`, for content whose text is unknown. Traps disregard digits, so it has none."""
    return hashlib.blake2b(content, digest_size=16).hexdigest().translate(_AS_LETTERS)
