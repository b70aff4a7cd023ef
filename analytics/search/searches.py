"""A search and its results, as the admin, the API and the commands share them."""

import re
from dataclasses import dataclass
from datetime import date
from urllib.parse import quote

from crawlmgr.engine.policy.opt_outs import Purpose
from crawlmgr.errors import Refused

ANY = "any"
PURPOSES = [*map(str, Purpose), ANY]
MAX_LIMIT, MAX_OFFSET, MAX_CHARACTERS = 100, 500, 2000


@dataclass
class Search:
    text: str
    sites: tuple[str, ...] = ()  # slugs
    tag: str = ""
    language: str = ""
    since: date | None = None  # by the date that a page states, or else the day on which it was fetched
    until: date | None = None
    purpose: str = Purpose.RETRIEVAL.value  # what is reserved against it is left out
    limit: int = 10
    offset: int = 0
    per_page: int = 1  # the most hits of one page

    def __post_init__(self) -> None:
        self.text, self.language = self.text[:MAX_CHARACTERS], self.language.strip().lower()
        if self.language and not re.fullmatch("[a-z]{2,3}", self.language):
            raise Refused(f"{self.language!r} is not a language code such as en or de")
        if self.purpose and self.purpose not in PURPOSES:
            raise Refused(f"the purpose must be one of {', '.join(PURPOSES)}")
        if not (1 <= self.limit <= MAX_LIMIT and 1 <= self.per_page <= MAX_LIMIT):
            raise Refused(f"a number of hits must be from 1 to {MAX_LIMIT}")
        if not 0 <= self.offset <= MAX_OFFSET:
            raise Refused(f"the offset must be from 0 to {MAX_OFFSET}")
        self.purpose = "" if self.purpose == ANY else self.purpose


@dataclass
class Hit:
    url: str
    anchor: str
    title: str
    headings: str
    text: str
    score: float
    record_id: str
    chunk_id: str
    site: str
    language: str
    date: str

    @property
    def section(self) -> str:
        """The headings below the title."""
        first, _, rest = self.headings.partition(" > ")
        return rest if first in self.title else self.headings

    @property
    def link(self) -> str:
        """To the passage on the live page."""
        return f"{self.url}#{quote(self.anchor, safe='=/:%')}" if self.anchor and "#" not in self.url else self.url


@dataclass
class Results:
    hits: list[Hit]
    notes: list[str]  # such as that the index is behind
    has_more: bool = False
