"""A list of URLs, one a line (RFC 2483). An FTP folder arrives as one."""

from crawlmgr.engine import urls
from crawlmgr.engine.discovery.sitemaps import MAX_LISTED_URLS
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def scan(reply: Reply) -> Scan:
    text = reply.body.decode(errors="replace")
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    links = [url for line in lines[:MAX_LISTED_URLS] if (url := urls.resolve(line, reply.url))]
    # Without its own name, a folder that contains itself is seen to bring nothing new. The rest becomes one word of
    # letters, because traps are told without regard to numbers, and an archive's folders differ in nothing else.
    return Scan(links, lines=[urls.digest(text.replace(reply.url, "")).translate(_AS_LETTERS)])


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    raise PageError(Reason.INDEX_PAGE)
