"""What fetching learns from a reply. It runs in the sandbox where a page is large or suspect."""

import re
from dataclasses import dataclass, field, replace
from hashlib import sha1

from crawlmgr.engine import content, platforms, warc
from crawlmgr.engine.documents import Scan
from crawlmgr.engine.dom import directives
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy import traps
from crawlmgr.engine.policy.opt_outs import SITE_HEADER
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.engine.replies import Reply

BEARING_HEADERS = ("content-type", "x-robots-tag", "tdm-reservation", "content-signal", "content-usage")

_LOAD_MORE = re.compile(rb"<button\b(?![^<>]*hx-get)[^<>]{0,1000}>\s*(?:<span[^<>]{0,200}>\s*)?[Ll]oad [Mm]ore")


@dataclass
class Download:
    """All that is kept of a reply."""

    digest: str  # of the body, and of the headers that bear on its records
    warc_record: bytes
    scan: Scan = field(default_factory=Scan)


def pack(reply: Reply, opt_outs: str) -> Download:
    """No parser sees the page, so this is safe for any."""
    if opt_outs:
        reply = replace(reply, headers=[(SITE_HEADER, opt_outs), *reply.headers])
    paging = reply.header_values("link") if platforms.for_url(reply.url).is_api else []
    bearing = repr([opt_outs, *map(reply.header_values, BEARING_HEADERS), *paging]).encode()
    return Download(sha1(bearing + reply.body, usedforsecurity=False).hexdigest()[:32], warc.response_record(reply))


def pack_and_scan(reply: Reply, opt_outs: str, wanted: Wanted) -> Download:
    download = pack(reply, opt_outs)
    download.scan = scan(reply, wanted)
    return download


def scan_stored(warc_record: bytes, wanted: Wanted) -> Scan:
    return scan(warc.read_response(warc_record), wanted)


def scan(reply: Reply, wanted: Wanted) -> Scan:
    platform = platforms.for_url(reply.url)
    found = platform.scan(reply)
    if not platform.is_api and not directives.of(reply.header_values("x-robots-tag"), []).nofollow:
        found.links += [url for url, _ in directives.links(reply, "next") if url not in found.links]
    found.lines = traps.distinctive(found.lines)
    if wanted.media and not platform.is_api:
        from crawlmgr.engine.dom import media

        images, videos = _shown(reply)
        found.media += images if "images" in wanted.media else []
        found.media += [url for url in videos if not media.is_player(url)] if "videos" in wanted.media else []
    return found


def _shown(reply: Reply) -> tuple[list[str], list[str]]:
    from crawlmgr.engine.content import html, text
    from crawlmgr.engine.dom import media

    kind = content.media_type(reply)
    if kind in content.HTML:
        return media.of_page(html.markup_of(reply))
    return text.images(reply) if kind.startswith("text/") else [], []


def is_shell(reply: Reply) -> bool:
    """Whether a page has nothing to say until its scripts have run, or has a button that loads the rest."""
    from crawlmgr.engine.content import html
    from crawlmgr.engine.dom import false_pages

    return bool(_LOAD_MORE.search(reply.body)) or false_pages.check(html.markup_of(reply)) is Reason.EMPTY_SHELL
