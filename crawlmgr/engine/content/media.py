"""An image or video that is stored as a file."""

import hashlib

from crawlmgr.engine import urls
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.replies import Reply


def scan(reply: Reply) -> Scan:
    return Scan()


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    fields = {"bytes": len(reply.body), "sha256": hashlib.sha256(reply.body).hexdigest()}
    return Document("", urls.split(reply.url).path.rpartition("/")[2], fields=fields)
