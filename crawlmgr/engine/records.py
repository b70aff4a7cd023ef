"""The record: one extracted document, as users receive it."""

from dataclasses import dataclass, field, make_dataclass
from typing import Any, TypedDict, TypeVar

from crawlmgr.engine import urls

Kind = TypeVar("Kind", bound="Record")


class Metadata(TypedDict):
    """Every record has every key, with one type, so that loaders which infer a schema find the same in each file."""

    author: str
    date: str
    description: str
    canonical_url: str
    content_type: str
    license: str  # as the page declares it
    opt_outs: str  # the signals that it carries, separated by semicolons
    reserved_against: str  # the purposes that those forbid, separated by commas
    images: str  # their URLs, one a line: an empty list would have no type
    videos: str
    anchors: str  # one a line: a line number in the text, a space, and the fragment that leads there on the page
    file: str  # where in storage an image or video is kept
    note: str  # how the text falls short of its file, as when rows were left out
    error: str


@dataclass
class Record:
    id: str
    text: str
    source: str
    url: str
    title: str
    language: str
    fetched_at: str  # ISO 8601, in UTC
    content_hash: str
    metadata: Metadata
    fields: dict[str, Any] = field(default_factory=dict)


@dataclass
class ChangedRecord(Record):
    """An entry of a change feed. A removed record has no text."""

    change: str = ""


def record_id(source: str, url: str, item: str = "") -> str:
    return urls.digest(source, urls.key(url), item)


def extended(kind: type[Record], **columns: Any) -> type[Record]:
    """A kind of record with further columns, given with their types."""
    added = [(name, column, field(default_factory=column)) for name, column in columns.items()]
    return make_dataclass(kind.__name__, added, bases=(kind,)) if columns else kind


def as_kind(kind: type[Kind], record: Record, **values: Any) -> Kind:
    return kind(**vars(record) | values)
