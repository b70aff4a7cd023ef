"""How a publisher reserves pages against a use: TDMRep, Content-Signal, Content-Usage, RSL and noai."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from crawlmgr.engine import urls
from crawlmgr.engine.documents import INLINE_RSL, TDMREP_IN_FILE
from crawlmgr.engine.dom import directives
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import rsl
from crawlmgr.engine.policy.robots import path_matches
from crawlmgr.engine.replies import Reply

TDMREP_PATH = "/.well-known/tdmrep.json"
MAX_RULES = 1000

# What the site's files said of a page is stored with it under this header, so that `extract` needs only the page.
SITE_HEADER = "X-Crawler-Opt-Out"


class Purpose(StrEnum):
    TRAINING = "training"
    RETRIEVAL = "retrieval"
    SEARCH = "search"


_MINING = frozenset({Purpose.TRAINING, Purpose.RETRIEVAL})  # TDMRep is not meant to keep a page out of search
_LABELS = {
    "Content-Signal": {"ai-train": {Purpose.TRAINING}, "ai-input": {Purpose.RETRIEVAL}, "search": {Purpose.SEARCH}},
    "Content-Usage": {
        "train-ai": {Purpose.TRAINING},
        "train-genai": {Purpose.TRAINING},
        "ai-use": {Purpose.RETRIEVAL},
        "search": {Purpose.SEARCH},
    },
}
_PREFERENCE = re.compile(r"(?<![\w-])([\w-]++)\s*+=\s*+\"?(\w+)")  # tried once a word, so it stays linear
_TDMREP_FILE = "tdm-reservation in tdmrep.json"


@dataclass(frozen=True)
class OptOut:
    signal: str
    purposes: frozenset[Purpose]


class SiteSignals:
    """What an origin's robots.txt and tdmrep.json reserve, which is known before a page is fetched."""

    def __init__(self, usage_lines: Iterable[tuple[str, str]] = (), tdmrep: bytes = b"") -> None:
        self._statements: dict[str, list[tuple[str, str]]] = {}
        for name, value in list(usage_lines)[:MAX_RULES]:
            path, preferences = [*value.split(None, 1), ""][:2] if value.startswith(("/", "*")) else ("", value)
            self._statements.setdefault(name, []).append((urls.normalised(path), preferences))
        self._tdm_rules = _tdm_rules(tdmrep)

    def of(self, url: str) -> list[OptOut]:
        found: list[OptOut] = []
        for name, statements in self._statements.items():
            matching = [(len(path), preferences) for path, preferences in statements if path_matches(path, url)]
            longest = max((length for length, _ in matching), default=0)
            found += _refusals(name, (text for length, text in matching if length == longest), "in robots.txt")
        if next((reserved for location, reserved in self._tdm_rules if path_matches(location, url)), False):
            found.append(OptOut(_TDMREP_FILE, _MINING))
        return found


def of_licence(licence: rsl.Licence, url: str) -> list[OptOut]:
    purposes: dict[str, set[Purpose]] = {}
    for why, purpose in licence.refusals(url):
        purposes.setdefault(why, set()).update([Purpose(purpose)] if purpose else [])
    return [OptOut(f"RSL licence that {why}", frozenset(against)) for why, against in purposes.items()]


def as_header(opt_outs: Iterable[OptOut]) -> str:
    return "; ".join(f"{opt_out.signal}: {','.join(sorted(opt_out.purposes))}" for opt_out in opt_outs)


def of_page(reply: Reply, metas: Iterable[tuple[str, str]] = ()) -> list[OptOut]:
    """All that is reserved of a fetched page, given its meta tags as (name, content)."""
    metas = [(name.strip().lower(), content.strip()) for name, content in metas]
    found = list(_from_header(reply.header(SITE_HEADER.lower())))
    # The header overrides tdmrep.json, and the document's own word both.
    stated = [("header", value) for value in reply.header_values("tdm-reservation")]
    stated += [("meta tag", content) for name, content in metas if name == "tdm-reservation"]
    stated += [("in the document", content) for name, content in metas if name == TDMREP_IN_FILE]
    if stated := [(place, value) for place, value in stated if value in ("0", "1")]:
        found = [opt_out for opt_out in found if opt_out.signal != _TDMREP_FILE]
        if stated[-1][1] == "1":
            found.append(OptOut(f"tdm-reservation {stated[-1][0]}", _MINING))
    for name in _LABELS:
        found += _refusals(name, reply.header_values(name.lower()), "header")
    for inline in [content for name, content in metas if name == INLINE_RSL][: rsl.MAX_DOCUMENTS]:
        found += of_licence(rsl.Licence(inline.encode(errors="replace")), reply.url)
    if directives.of(reply.header_values("x-robots-tag"), metas).noai:
        found.append(OptOut("noai", frozenset({Purpose.TRAINING})))
    return list(dict.fromkeys(found))


def refuse(opt_outs: Iterable[OptOut], purpose: str) -> None:
    if signals := [opt_out.signal for opt_out in opt_outs if purpose in opt_out.purposes]:
        raise PageError(Reason.RESERVED, f"against {purpose}, by {' and '.join(signals)}")


def _refusals(name: str, statements: Iterable[str], place: str) -> Iterator[OptOut]:
    for label, value in dict.fromkeys(pair for text in statements for pair in _PREFERENCE.findall(text.lower())):
        if value in ("n", "no", "disallow") and label in _LABELS[name]:
            yield OptOut(f"{name} {label}={value} {place}", frozenset(_LABELS[name][label]))


def _from_header(value: str) -> Iterator[OptOut]:
    for part in filter(None, value.split("; ")):
        signal, _, purposes = part.rpartition(":")
        yield OptOut(signal, frozenset(purpose for purpose in Purpose if purpose in purposes))


def _tdm_rules(body: bytes) -> list[tuple[str, bool]]:
    """A file that is no list of rules reserves nothing: many servers answer any path with their home page."""
    try:
        rules = json.loads(body)
    except (ValueError, RecursionError):
        return []
    return [
        (rule["location"], str(rule["tdm-reservation"]) in ("1", "True"))
        for rule in (rules if isinstance(rules, list) else [rules])[:MAX_RULES]
        if isinstance(rule, dict) and isinstance(rule.get("location"), str) and "tdm-reservation" in rule
    ]
