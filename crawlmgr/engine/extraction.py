"""From a page to its records."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from crawlmgr.engine import content, extractors, platforms, urls, warc
from crawlmgr.engine.dedupe import signatures
from crawlmgr.engine.documents import Document, ExtractionSettings, Template
from crawlmgr.engine.dom import directives, licences
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import opt_outs
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.engine.records import Metadata, Record, record_id
from crawlmgr.engine.replies import Reply

if TYPE_CHECKING:
    from crawlmgr.engine.extractors.native.template.sightings import Sighting

VERSION = 6  # raise it when a change outside the extractors alters records; a test holds it to that

Made = TypeVar("Made")


@dataclass
class Signed:
    """A record with the signature by which `dedupe` compares it."""

    record: Record
    signature: bytes


@dataclass
class Extracted(Generic[Made]):
    """A page's valid records, and the faults of the others."""

    records: list[Made]
    faults: Counter[str] = field(default_factory=Counter)
    note: str = ""  # how their text falls short of the page

    @property
    def reason(self) -> Reason:
        return Reason.INVALID_RECORD if not self.records else Reason.SOME_INVALID if self.faults else Reason.EXTRACTED

    @property
    def by_fault(self) -> Counter[str]:
        """A record with two faults counts under each, so a site has at most two counts a field."""
        counts: Counter[str] = Counter()
        for faults, records in self.faults.items():
            counts.update(dict.fromkeys(faults.split(", "), records))
        return counts

    @property
    def detail(self) -> str:
        invalid, total = self.faults.total(), self.faults.total() + len(self.records)
        if total == 1 or not invalid:
            return "".join(self.faults) or self.note
        return f"{invalid} of {total}: " + "; ".join(f"{fault} ({n})" for fault, n in self.faults.most_common(5))


def settings_hash(settings: ExtractionSettings) -> str:
    """Without the template, which a page notes apart: one whose body has expired keeps its records under a new one."""
    settings = replace(settings, template=Template())
    plugins = (platforms.PLATFORMS.version(), content.CONTENT_TYPES.version())
    return urls.digest(VERSION, extractors.version(settings.engine), signatures.VERSION, astuple(settings), plugins)


def extract_items(reply: Reply, source: str, settings: ExtractionSettings) -> Extracted[Record]:
    found, media = sort_out(documents_of(reply, settings)), content.media_type(reply)
    records = [
        _record(document, reply, source, media, usual_language=settings.template.language) for document in found.records
    ]
    for record in records if settings.licence.covers(reply.url) else ():
        _note_licence(record.metadata, settings)
    return Extracted(records, found.faults, found.note)


def documents_of(reply: Reply, settings: ExtractionSettings) -> list[Document]:
    media, platform = content.media_type(reply), platforms.for_url(reply.url)
    if not (platform.is_api or Wanted(settings.content_types, settings.media).yields_record(media)):
        raise PageError(Reason.UNWANTED_TYPE, media)
    if settings.refuse_false_pages and directives.of(reply.header_values("x-robots-tag"), []).noindex:
        raise PageError(Reason.NOINDEX, "by X-Robots-Tag")
    documents = platform.extract(reply, settings)
    if settings.refuse_false_pages and documents and not settings.licence.covers(reply.url):
        opt_outs.refuse(opt_outs.of_page(reply, documents[0].metas), settings.purpose)
    return documents


def sort_out(documents: list[Document]) -> Extracted[Document]:
    faults = Counter(document.invalid for document in documents if document.invalid)
    valid = [one for one in documents if not one.invalid and (one.text.strip() or _has_values(one.fields))]
    if not valid and not faults:
        raise PageError(Reason.NO_TEXT)
    return Extracted(list(_told_apart(valid)), faults, valid[0].note if valid else "")


def extract_page(reply: Reply, source: str, settings: ExtractionSettings) -> list[Record]:
    found = extract_items(reply, source, settings)
    if not found.records:
        raise PageError(found.reason, found.detail)
    return found.records


def extract_stored(warc_record: bytes, source: str, settings: ExtractionSettings) -> Extracted[Signed]:
    found = extract_items(warc.read_response(warc_record), source, settings)
    return Extracted(
        [Signed(one, signatures.signature(one.text, one.fields)) for one in found.records], found.faults, found.note
    )


def sight_stored(warc_record: bytes) -> "Sighting | None":
    """What a page shows of its site's template, if it is a real page of HTML."""
    from crawlmgr.engine.content import html
    from crawlmgr.engine.dom import false_pages
    from crawlmgr.engine.extractors import native

    reply = warc.read_response(warc_record)
    if content.media_type(reply) not in content.HTML or platforms.for_url(reply.url) is not platforms.GENERAL:
        return None
    return None if false_pages.check(markup := html.markup_of(reply)) else native.sight(markup)


def rehearse() -> None:
    """Loads the modules and the model that an HTML page needs."""
    reply = Reply("http://example.com/", 200, [("Content-Type", "text/html")], b"<p>Rehearsal</p>")
    extract_stored(warc.response_record(reply), "", ExtractionSettings())


def empty_record(reply: Reply, source: str, error: PageError) -> Record:
    """Stands for a page that yielded nothing, where every page must be accounted for in the output."""
    return _record(Document(text=""), reply, source, content.declared_type(reply.content_type), str(error))


def _record(
    document: Document, reply: Reply, source: str, media: str, error: str = "", usual_language: str = ""
) -> Record:
    text, reservations = _storable(document.text), opt_outs.of_page(reply, document.metas)
    url, fields = _storable(document.url or reply.url), plain(document.fields)
    return Record(
        id=record_id(source, url, document.item),
        text=text,
        source=source,
        url=url,
        title=_storable(document.title),
        language=_language(text, document.declared_language, usual_language),
        fetched_at=reply.fetched_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
        content_hash=signatures.content_hash(text, fields),
        fields=fields,
        metadata=Metadata(
            author=_storable(document.author),
            date=_storable(document.date),
            description=_storable(document.description),
            canonical_url=_storable(document.canonical_url),
            content_type=media,
            license=_storable(document.license or licences.in_headers(reply)),
            opt_outs="; ".join(opt_out.signal for opt_out in reservations),
            reserved_against=",".join(sorted({purpose for opt_out in reservations for purpose in opt_out.purposes})),
            images="\n".join(document.images),
            videos="\n".join(document.videos),
            anchors="\n".join(
                f"{line} {_storable(' '.join(name.split()))[:200]}" for line, name in document.anchors.items()
            ),
            file="",
            note=document.note,
            error=error,
        ),
    )


def _note_licence(metadata: Metadata, settings: ExtractionSettings) -> None:
    """The signals stay listed, but no longer forbid the purpose that is licensed."""
    metadata["license"] = "; ".join(
        filter(None, [f"Held from the publisher: {settings.licence.note}", metadata["license"]])
    )
    metadata["reserved_against"] = ",".join(
        one for one in metadata["reserved_against"].split(",") if one != settings.purpose
    )


def _language(text: str, declared: str, usual: str) -> str:
    from crawlmgr.engine.language import language_of

    return language_of(text, declared, usual) if text else ""


def _storable(text: str) -> str:
    """Without NUL and lone surrogates, which databases and UTF-8 files refuse."""
    return (text if text.isascii() else text.encode(errors="replace").decode()).replace("\0", "")


def _has_values(fields: dict[str, Any]) -> bool:
    return any(value not in (None, "", []) for value in fields.values())


def _told_apart(documents: list[Document]) -> Iterator[Document]:
    """Those with the same key are numbered, since no two records may share an id."""
    seen: Counter[tuple[str, str]] = Counter()
    for document in documents:
        identity = (document.url and urls.key(document.url), document.item)
        seen[identity] += 1
        yield document if seen[identity] == 1 else replace(document, item=f"{document.item} {seen[identity]}")


def plain(value: Any) -> Any:
    """A field as JSON can hold it, whatever a plug-in has made."""
    match value:
        case dict():
            return {_storable(str(name)): plain(entry) for name, entry in value.items()}
        case list() | tuple():
            return list(map(plain, value))
        case float():
            return value if math.isfinite(value) else None
        case int() | None:
            return value
    return _storable(str(value))
