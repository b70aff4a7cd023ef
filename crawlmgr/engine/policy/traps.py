"""Ends crawls that go on for ever: calendars, growing paths and queries, session ids, faceted listings.

A page is *new* if it has a line of text that the run has not met, dates, counters and echoes of its own URL aside.
Otherwise it is *stale*. Each request counts against three lanes: URLs of its shape, its section of the site, and links
from pages that look like the one that named it. A lane closes after `BUDGET` stale pages, and opens again as soon as
one of them turns out to have led to a new page, which is why a long archive is never cut off.

Each version and translation of a site is read as if it were alone, since those repeat one another and yet end.
"""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from urllib.parse import unquote_plus

import orjson

from crawlmgr.engine import urls
from crawlmgr.engine.policy import editions

FORMAT = 1
BUDGET = 30
MAX_LINES = 300  # of a page's longest
SHORT_LINE = 160
REMEMBERED = 4096
MAX_LANES = 2000
MAX_EDITIONS = 64
MAX_THIN_EDITIONS, THIN = 8, 3  # with fewer pages than this, as in an endless chain of /v1/, /v2/ and so on

_CALENDAR_WORDS = frozenset(
    """january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday sunday
    mon tue tues wed thu thur thurs fri sat sun am pm today yesterday tomorrow
    januar februar märz mai juni juli oktober dezember montag dienstag mittwoch donnerstag freitag samstag sonntag
    janvier février mars avril juin juillet août septembre octobre novembre décembre
    lundi mardi mercredi jeudi vendredi samedi dimanche
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    lunes martes miércoles jueves viernes sábado domingo
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
    janeiro fevereiro março maio junho julho setembro outubro novembro dezembro januari februari maart mei augustus
    январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь""".split()  # noqa: SIM905
)
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W_]+")
_MOMENT = re.compile(
    r"\b\d{1,2}\.\d{1,2}\.\d{4}|\b\d{4}\.\d\d?\.\d\d?|:\d\d\.\d+|\b\d+\.\d+ ?(m?s|sec\w*)\b|\d+\.\d{5,}"
)
_DATA = re.compile(r"[$€£¥₹] ?\d[\d.,]*|\b\d[\d.,]* ?(?:[$€£¥₹]|usd|eur|gbp)|(?<![\d.])\d+(?:\.\d+)+")
_DATED_URL = re.compile(r"(?<!\d)(19|20)\d\d[/_-](0?[1-9]|1[0-2])(?:[/_-]\d\d?)?/?$")


@dataclass(frozen=True)
class Lead:
    """How the crawl came to a URL. `trail` stands for the text of the page that named it, or is 0 if that was new."""

    url: str
    found_on: str = ""
    trail: int = 0


def distinctive(lines: list[str]) -> list[str]:
    """The lines that a page is judged by."""
    return sorted(dict.fromkeys(lines), key=len, reverse=True)[:MAX_LINES]


class Traps:
    def __init__(self, saved: bytes = b"") -> None:
        state = orjson.loads(zlib.decompress(saved)) if saved else {}
        if state.get("format") != FORMAT:
            state = {}
        self._lines = _Recent(*state.get("lines", ()))
        self._paths = _Recent(*state.get("paths", ()))
        self._stale: dict[str, int] = state.get("stale", {})  # by lane; 0 says that its last page was new
        self._editions: dict[str, int] = state.get("editions", {})  # their pages

    def save(self) -> bytes:
        state = {"format": FORMAT, "lines": self._lines.save(), "paths": self._paths.save(), "stale": self._stale}
        return zlib.compress(orjson.dumps(state | {"editions": self._editions}), 1)

    def closed_lane(self, lead: Lead) -> str | None:
        """The URL shape of the trap that a link leads into, or None if it is worth a request."""
        if self._is_plain(lead):
            return None
        shape, *others = _lanes(lead)
        own = self._stale.get(shape)
        if own is not None and own >= BUDGET:
            return shape
        if own == 0:
            return None
        return shape if any(self._stale.get(lane, 0) >= BUDGET for lane in others) else None

    def observe(self, lead: Lead, lines: list[str]) -> int:
        """Count a fetched page by its `distinctive` lines, and return the trail for its links."""
        if not lines:  # nothing is known of its text, as with an image
            return 0
        trail = self._read(lead, lines)
        self.count(lead, new=not trail)
        return trail

    def count(self, lead: Lead, *, new: bool) -> None:
        lanes = _lanes(lead)
        plain = self._is_plain(lead)
        self._paths.add(_hash(lead.url.partition("?")[0]))
        if new:
            self._stale[lanes[0]] = 0
            credited = [] if plain else lanes[1:]
            for lane in credited + (_lanes(Lead(lead.found_on)) if lead.trail else []):
                if self._stale.get(lane):
                    del self._stale[lane]
        elif not plain:
            for lane in lanes:
                self._stale[lane] = self._stale.get(lane, 0) + 1
        if len(self._stale) > MAX_LANES:
            self._stale = dict(sorted(self._stale.items(), key=lambda item: -item[1])[: MAX_LANES // 2])

    def _is_plain(self, lead: Lead) -> bool:
        """A new page's link to a new path. There can only be as many of these as the site has content."""
        path = lead.url.partition("?")[0]
        return not lead.trail and _hash(path) not in self._paths and not _DATED_URL.search(path)

    def _read(self, lead: Lead, lines: list[str]) -> int:
        longest = sorted(lines)  # so that the order of equally long lines on the page does not count
        longest.sort(key=len, reverse=True)
        echoes = set(_WORD.findall(unquote_plus(lead.url.split("/", 3)[3]).lower())) | _CALENDAR_WORDS
        new_lines, is_small, is_plain = 0, len(longest) < 100, self._is_plain(lead)
        salt = self._salt(lead.url)
        for line in self._lines.add_all(longest, salt):
            # Reducing a line is the costly step, and a page that is plainly new can do without most of it.
            if new_lines < 3 or (is_small and len(line) < SHORT_LINE and (not is_plain or _DIGIT.search(line))):
                new_lines += self._lines.add(_hash(_reduce(line, echoes)) ^ salt)
            elif not is_small:
                break
        return 0 if new_lines else _hash(" ".join(sorted({_reduce(line, echoes) for line in longest[:3]}))) | 1

    def _salt(self, url: str) -> int:
        """What sets the lines of one edition apart from the same lines in another."""
        version, language, _ = editions.of(url)
        name, known = f"{version} {language}".strip(), self._editions
        if name and name not in known and version.lower() not in editions.CURRENT:
            thin = sum(pages < THIN for pages in known.values())
            name = name if len(known) < MAX_EDITIONS and thin < MAX_THIN_EDITIONS else ""
        if name:
            known[name] = known.get(name, 0) + 1
        return _hash(name)


class _Recent:
    """A set of fixed size. What it forgets looks new, so forgetting can never cut a crawl short."""

    def __init__(self, young: Iterable[int] = (), old: Iterable[int] = ()) -> None:
        self.young, self.old = set(young), set(old)

    def __contains__(self, item: int) -> bool:
        return item in self.young or item in self.old

    def add(self, item: int) -> bool:
        """Whether the item was new."""
        if item in self.young:
            return False
        new = item not in self.old
        self.young.add(item)
        self._age()
        return new

    def add_all(self, lines: list[str], salt: int = 0) -> list[str]:
        """Those that were new."""
        hashes = [zlib.crc32(line.encode("utf-8", "replace"), salt) for line in lines]
        unknown = set(hashes) - self.young - self.old
        new = list(compress(lines, map(unknown.__contains__, hashes)))
        self.young.update(hashes)
        self._age()
        return new

    def _age(self) -> None:
        if len(self.young) >= REMEMBERED:
            self.young, self.old = set(), self.young

    def save(self) -> list[list[int]]:
        return [list(self.young), list(self.old)]


def _reduce(line: str, echoes: set[str]) -> str:
    """A line's words and data (prices, versions, measures), without its dates, counters, ids and echoes."""
    line = line[:2000].lower()
    data = _DATA.findall(_MOMENT.sub("", line)) if _DIGIT.search(line) else []
    words = (word for word in _WORD.findall(line) if word not in echoes)
    # In scripts without spaces a "word" is a whole phrase, so there only its digits go.
    kept = (word if word.isalpha() else "" if word.isascii() else _DIGIT.sub("", word) for word in words)
    return "\0" + " ".join([*filter(None, kept), *data])


def _lanes(lead: Lead) -> list[str]:
    _, authority, path, query = urls.split(lead.url)
    *folders, name = path.rstrip("/").split("/")
    shape = "/".join([*("*" if _DIGIT.search(folder) else folder for folder in folders), "*"])
    if query:
        names = {_DIGIT.sub("", pair.partition("=")[0]) if "=" in pair else "*" for pair in query.split("&")}
        shape += "?" + "&".join(sorted(names))
        if not _DIGIT.search(name) and not re.search(r"=(?=[a-z_-]*\d)[\w-]{12,}", query, re.IGNORECASE):
            shape = shape.replace("*?", f"{name}?")  # but a token, such as a session id, roams over all paths
    lanes = [authority + shape, f"section {authority}/{path.split('/')[1]}"]
    return [*lanes, f"trail {lead.trail}"] if lead.trail else lanes


def _hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) >> 1
