"""URL rules: a priority and a recrawl interval by pattern, written as `PATTERN priority=10 every=6h`."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from crawlmgr.engine.policy.patterns import Patterns

_SETTING = re.compile(r"\s+(\w+)\s*=\s*(\S+)$")
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_NAMED = {"hourly": "1h", "daily": "1d", "weekly": "1w", "monthly": "30d"}


@dataclass(frozen=True)
class UrlRule:
    pattern: Patterns
    priority: int | None = None
    interval: timedelta | None = None

    @classmethod
    def parse(cls, line: str) -> Self:
        pattern, settings = line, {}
        while match := _SETTING.search(pattern[-80:]):
            pattern = pattern[: -len(match[0])]
            settings[match[1].lower()] = match[2].lower()
        if not settings or settings.keys() - {"priority", "every"}:
            raise ValueError(f"{line!r} must be a pattern followed by priority=NUMBER, every=TIME or both")
        priority, every = settings.get("priority"), settings.get("every")
        if priority and not re.fullmatch(r"[+-]?[0-9]{1,3}", priority):
            raise ValueError(f"in {line!r}, the priority must be a whole number from -999 to 999")
        span = re.fullmatch(r"([1-9][0-9]{0,3})([hdw])", _NAMED.get(every, every)) if every else None
        if every and not span:
            raise ValueError(f"in {line!r}, the interval must be hours, days or weeks, such as 6h, 1d or 2w")
        interval = int(span[1]) * _UNITS[span[2]] if span else None
        return cls(Patterns([pattern.strip()]), int(priority) if priority else None, interval)


@dataclass(frozen=True)
class UrlRules:
    """For each of the two settings, the first matching rule that has it counts."""

    rules: list[UrlRule]

    def priority(self, url: str) -> int:
        return next((rule.priority for rule in self.rules if rule.priority is not None and rule.pattern.match(url)), 0)

    def interval(self, url: str) -> timedelta | None:
        return next((rule.interval for rule in self.rules if rule.interval and rule.pattern.match(url)), None)

    @property
    def shortest_interval(self) -> timedelta | None:
        return min((rule.interval for rule in self.rules if rule.interval), default=None)
