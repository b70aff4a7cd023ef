"""A list of URLs, one a line (RFC 2483). An FTP folder arrives as one."""

from crawlmgr.engine import urls
from crawlmgr.engine.discovery.sitemaps import MAX_LISTED_URLS
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan, as_word
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply


def scan(reply: Reply) -> Scan:
    text = reply.body.decode(errors="replace")
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    links = [url for line in lines[:MAX_LISTED_URLS] if (url := urls.resolve(line, reply.url))]
    # Without its own name, a folder that contains itself is seen to bring nothing new. An archive's folders differ only
    # in their numbers, which traps disregard, so the rest becomes one word.
    return Scan(links, lines=[as_word(text.replace(reply.url, "").encode())])


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    raise PageError(Reason.INDEX_PAGE)
