"""Records as Firecrawl's documents."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from django.conf import settings

from crawlmgr.engine import content
from crawlmgr.engine.documents import Scan
from crawlmgr.engine.dom import encoding
from crawlmgr.engine.records import Record
from crawlmgr.engine.replies import Reply
from crawlmgr.engine.runtime import sandbox
from crawlmgr.web import markdown

OF_THE_PAGE = {"rawHtml", "links"}  # the formats that need more than the record


def document(
    record: Record, formats: Collection[str], reply: Reply | None = None, source_url: str = ""
) -> dict[str, Any]:
    about = {"title": record.title, "description": record.metadata.get("description"), "language": record.language}
    about |= {
        "contentType": record.metadata.get("content_type"),
        "sourceURL": source_url or record.url,
        "url": record.url,
    }
    found: dict[str, Any] = {"metadata": {name: value for name, value in about.items() if value} | {"statusCode": 200}}
    warnings = [record.metadata.get("note")]
    if "markdown" in formats or not formats:
        found["markdown"] = record.text
    if "html" in formats:
        found["html"] = markdown.as_html(record.text)
    if reply is None:
        warnings += [
            f"{name} is not available, as the page is not stored" for name in sorted(OF_THE_PAGE.intersection(formats))
        ]
    else:
        found |= _of_page(reply, formats)
    return found | ({"warning": "; ".join(filter(None, warnings))} if any(warnings) else {})


def joined(records: Sequence[Record]) -> Record:
    """A page may give several records, and a scrape gives one document."""
    return replace(records[0], text="\n\n".join(record.text for record in records))


def _of_page(reply: Reply, formats: Collection[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if "rawHtml" in formats and content.media_type(reply) in content.HTML:
        found["rawHtml"] = encoding.decode(reply.body, reply.content_type)
    if "links" in formats:
        [scan] = sandbox.each(content.scan, [reply], settings.LIMITS)
        found["links"] = scan.links if isinstance(scan, Scan) else []
    return found
