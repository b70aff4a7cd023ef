"""Rules tried on one stored page. Unlike `extract`, this keeps the invalid items, so that their faults can be seen."""

from dataclasses import dataclass, field
from typing import Any

from crawlmgr.engine import extraction, warc
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.outcomes import Reason

ITEMS = 10
CHARACTERS = 2000


@dataclass
class TriedItem:
    text: str  # its start
    fields: dict[str, Any]
    invalid: str  # how it breaks the rules


@dataclass
class Trial:
    url: str
    reason: Reason
    detail: str = ""
    records: int = 0
    invalid: int = 0
    items: list[TriedItem] = field(default_factory=list)  # some of them, in the page's order


def try_rules(warc_record: bytes, settings: ExtractionSettings) -> Trial:
    reply = warc.read_response(warc_record)
    documents = extraction.documents_of(reply, settings)
    found = extraction.sort_out(documents)
    # A fault far down a long list matters more than one more good item.
    faulty = [place for place, document in enumerate(documents) if document.invalid][: ITEMS // 2]
    shown = sorted([*dict.fromkeys([*faulty, *range(len(documents))])][:ITEMS])
    items = [
        TriedItem(*extraction.plain([one.text[:CHARACTERS], one.fields, one.invalid]))
        for one in map(documents.__getitem__, shown)
    ]
    return Trial(reply.url, found.reason, found.detail, len(found.records), found.faults.total(), items)
