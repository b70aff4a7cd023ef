"""robots.txt, by RFC 9309. The directives that a single page carries are in `dom.directives`."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from protego import Protego

from crawlmgr.engine import urls
from crawlmgr.engine.version import PRODUCT_TOKEN

MAX_ROBOTS_BYTES = 512 * 1024

# The colon is optional and common misspellings count, as they do for the search engines that sites test against.
_LINE = re.compile(
    r"(?:(?P<agent>user[-_ ]?agent)|(?P<allow>allow)|(?P<disallow>dis{1,2}al{1,2}[oa]w|diasllow)"
    r"|(?P<delay>crawl[-_ ]?delay)|(?P<sitemap>site-?maps?)|(?P<signal>content-signals?)|(?P<usage>content-usage)"
    r"|(?P<licence>licen[sc]e))"
    r"(?:\s*:|\s|$)",
    re.IGNORECASE,
)
_AGENT = re.compile(r"\*(?!\S)|[\w-]+")
_SECONDS = re.compile(r"(\S+?)\s*(?:s|secs?|seconds?)?", re.IGNORECASE)


@dataclass
class _Group:
    """All that the file says to one agent."""

    rules: list[str] = field(default_factory=list)
    delay: float = 0.0
    usage: list[tuple[str, str]] = field(default_factory=list)
    licences: list[str] = field(default_factory=list)


class Robots:
    """The part of a robots.txt that applies to one product token."""

    def __init__(
        self,
        rules: Iterable[str] = (),
        crawl_delay: float = 0.0,
        sitemaps: Iterable[str] = (),
        usage: Iterable[tuple[str, str]] = (),
        licences: Iterable[str] = (),
    ) -> None:
        self._matcher = Protego.parse("\n".join(["User-agent: *", *rules]))
        self.crawl_delay = crawl_delay
        self.sitemaps = list(dict.fromkeys(sitemaps))
        self.usage = list(usage)  # its Content-Signal and Content-Usage lines, as (name, value)
        self.licences = list(dict.fromkeys(licences))  # references to RSL documents

    @classmethod
    def parse(cls, body: bytes, token: str = PRODUCT_TOKEN) -> Self:
        """Chooses the groups and leaves the matching of paths to protego.

        Left to choose, protego gives a group for `Foo` to `FooBot`, ends a group at any unknown line, and takes time by
        the number of agents times the number of rules.
        """
        token = token.lower()
        groups: dict[str, _Group] = {}
        addressed: dict[str, _Group] = {}
        sitemaps = []
        ungrouped = _Group()
        after_rule = met_agent = in_group = False
        for kind, value in _lines(body):
            in_group = kind == "agent" or (in_group and kind not in ("blank", "sitemap"))
            if kind == "blank":
                continue
            if kind == "licence":  # one that stands apart from any group is for all, as a sitemap is
                for group in addressed.values() if in_group else [ungrouped]:
                    group.licences.append(value)
            elif kind == "agent":
                met_agent = True
                if after_rule:
                    addressed, after_rule = {}, False
                for agent in _agents(value) & {token, "*"}:
                    addressed[agent] = groups.setdefault(agent, _Group())
            elif kind == "sitemap":
                sitemaps.append(value)
            elif kind in ("signal", "usage"):
                after_rule = True
                for group in addressed.values() if met_agent else [ungrouped]:
                    group.usage.append((f"Content-{kind.title()}", value))
            elif kind == "delay":
                for group in addressed.values():
                    group.delay = max(group.delay, _seconds(value))
            else:
                after_rule = True
                for group in addressed.values():
                    group.rules.append(f"{kind}: {value}")
        ours = groups.get(token) or groups.get("*") or _Group()
        usage, licences = ungrouped.usage + ours.usage, filter(None, ours.licences or ungrouped.licences)
        return cls(dict.fromkeys(ours.rules), ours.delay, filter(None, sitemaps), usage, licences)

    def allows(self, url: str) -> bool:
        return self._matcher.can_fetch(urls.without_route(url), "*")


def path_matches(pattern: str, url: str) -> bool:
    """For the paths of other signals: a prefix, in which `*` is any text and a final `$` is the end."""
    first, *pieces = (urls.normalised(pattern.removesuffix("$")) + "\n" * pattern.endswith("$")).split("*")
    target = urls.normalised(urls.without_route(url).removeprefix(urls.origin(url))) + "\n"
    position = len(first) if target.startswith(first) else -1
    for piece in pieces:
        if position >= 0 and (position := target.find(piece, position)) >= 0:
            position += len(piece)
    return position >= 0


def _lines(body: bytes) -> Iterator[tuple[str, str]]:
    """The kind and value of each line that means something."""
    is_wide = body.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = body[:MAX_ROBOTS_BYTES].decode("utf-16" if is_wide else "utf-8", "replace")
    lines = re.split(r"\r\n?|\n", text.lstrip("\ufeff"))
    if len(body) >= MAX_ROBOTS_BYTES:
        lines.pop()  # half a rule would cover more paths than the whole one
    for line in lines:
        if not line.strip():
            yield "blank", ""
        line = line.partition("#")[0].strip()
        if (match := _LINE.match(line)) and match.lastgroup:
            yield match.lastgroup, line[match.end() :].strip()


def _agents(value: str) -> set[str]:
    """The product tokens that a line names, without versions or remarks."""
    return {match[0] for name in value.lower().split(",") if (match := _AGENT.match(name.strip()))}


def _seconds(value: str) -> float:
    match = _SECONDS.fullmatch(value[:40])
    try:
        seconds = float(match[1].replace(",", ".")) if match else 0.0
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) else 0.0
