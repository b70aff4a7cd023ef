"""The figures of a selection, which add up over its pieces."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from analytics.datasets.judging import RESERVED, Verdict
from crawlmgr.engine import urls
from crawlmgr.engine.records import Record

MASKED = ("email", "ip", "key", "token")


@dataclass
class Counts:
    """Every record that is read is either kept or dropped for one reason."""

    read: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    marked: Counter[str] = field(default_factory=Counter)  # kept all the same, as the recipe keeps everything
    dropped_chunks: Counter[str] = field(default_factory=Counter)  # of records that are kept
    opt_outs: Counter[str] = field(default_factory=Counter)  # the signals of the records that were reserved
    unjudged: int = 0  # spared the quality rules that need English
    rows: int = 0  # records, or chunks
    characters: int = 0
    tokens: int = 0
    masked: Counter[str] = field(default_factory=Counter)
    sources: Counter[str] = field(default_factory=Counter)  # of the kept records, as are the next five
    splits: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    licenses: Counter[str] = field(default_factory=Counter)
    content_types: Counter[str] = field(default_factory=Counter)
    months: Counter[str] = field(default_factory=Counter)
    hosts: Counter[str] = field(default_factory=Counter)  # by their characters

    @property
    def kept(self) -> int:
        return self.sources.total()

    def add(self, facts: dict[str, Any], source: str, split: str, rows: list[dict[str, Any]]) -> None:
        """A record, as `facts_of` describes it, with those of its rows that are written."""
        self.read += 1
        self.unjudged += facts["is_partial"]
        if rule := facts["rule"]:
            (self.marked if rows else self.dropped)[rule] += 1
        if rule == RESERVED:
            self.opt_outs.update(facts["match"].split("; "))
        if not rows:
            return
        self.sources[source] += 1
        self.splits[split] += 1
        self.languages[facts["language"]] += 1
        self.licenses[facts["license"]] += 1
        self.content_types[facts["content_type"]] += 1
        self.months[facts["month"]] += 1
        if facts["masked"]:
            self.masked += Counter(dict(zip(MASKED, facts["masked"], strict=True)))
        for row in rows:
            self.rows += 1
            self.tokens += row["tokens"]
            self.characters += row["characters"]
            self.hosts[facts["host"]] += row["characters"]

    def include(self, other: dict[str, Any]) -> None:
        """Adds other counts, as JSON has kept them."""
        for name, value in other.items():
            if isinstance(value, dict):
                getattr(self, name).update(value)
            else:
                setattr(self, name, getattr(self, name) + value)


def facts_of(record: Record, verdict: Verdict, rows: list[Record], masked: Counter[str]) -> dict[str, Any]:
    """All that is counted of a record. It holds none of its text."""
    return {
        "rule": verdict.rule,
        "value": verdict.value,
        "match": verdict.match,
        "is_partial": verdict.is_partial,
        "language": record.language,
        "license": record.metadata.get("license") or "",
        "content_type": record.metadata.get("content_type") or "",
        "month": record.fetched_at[:7],
        "host": urls.host(record.url),
        "masked": [masked[kind] for kind in MASKED] if masked else None,
        "measures": [
            {
                "characters": len(row.text),
                "tokens": getattr(row, "tokens", 0),
                "size": len(row.text.encode()) + len(repr(row.fields)) + len(row.url) + len(row.title),
            }
            for row in rows
        ],
    }


def ranked(counts: Counter[str]) -> dict[str, int]:
    """The commonest first, and equals by name, so that the order owes nothing to that of counting."""
    return dict(sorted(((name, count) for name, count in counts.items() if count), key=lambda one: (-one[1], one[0])))
