"""How bytes reach each parser."""

import io
import os
import zipfile
from contextlib import suppress

from crawlmgr.engine import content, platforms, urls, warc
from crawlmgr.engine.codings import decode_body
from crawlmgr.engine.documents import ExtractionSettings, RuleTexts
from crawlmgr.engine.extraction import extract_stored
from crawlmgr.engine.fetching import scanning
from crawlmgr.engine.fields import values
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.net import logins, proxies
from crawlmgr.engine.net.protocols.ftp_session import entries_in
from crawlmgr.engine.outcomes import PageError
from crawlmgr.engine.platforms.github import api, places
from crawlmgr.engine.platforms.linkedin import export
from crawlmgr.engine.policy import opt_outs, robots
from crawlmgr.engine.policy.scope import Scope
from crawlmgr.engine.policy.traps import Lead, Traps
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.engine.replies import Reply

URL = "http://site.example/docs/page"


def page(body: bytes, content_type: str = "text/html", url: str = URL) -> None:
    reply = Reply(url, 200, [("Content-Type", content_type)], body)
    Traps().observe(Lead(url), scanning.scan(reply, Wanted(media=("images", "videos"))).lines)
    extract_stored(warc.response_record(reply), "fuzz", ExtractionSettings(keep_links=True, keep_images=True))


def link(data: bytes) -> None:
    text = data.decode(errors="replace")
    if url := urls.resolve(text, URL, "shift_jis"):
        urls.key(url), Scope(["site.example/"]).refusal(url), Traps().observe(Lead(url, url, 1), ["a line"])
    with suppress(ValueError):
        urls.typed_url(text)


def headers(data: bytes) -> None:
    pairs = (line.partition(":") for line in data.decode("latin-1").split("\n"))
    reply = Reply(URL, 200, [(name, value) for name, _, value in pairs], b"<p>text")
    reply.location, reply.retry_after, content.may_hold_text(reply.content_type), opt_outs.of_page(reply)
    extract_stored(warc.response_record(reply), "fuzz", ExtractionSettings())


def site_files(data: bytes) -> None:
    rules = robots.Robots.parse(data)
    rules.allows(URL), opt_outs.SiteSignals(rules.usage, data).of(URL)


def codings(data: bytes) -> None:
    for coding in ("gzip", "deflate", "br", "zstd", "gzip, br"):
        with suppress(PageError):
            decode_body([data[:20], data[20:]], coding, MEBIBYTE)


def word_document(xml: bytes) -> None:
    """Damage to the ZIP itself would seldom get past its checksums."""
    page(zipped({"word/document.xml": xml}), content.DOCX)


def github_reply(body: bytes) -> None:
    for path in ("o", "o?tab=repositories", "o/r", "o/r/tree/HEAD", "o/r/issues", "o/r/issues/1", "o/r/blob/HEAD/a.md"):
        with suppress(PageError):
            page(body, "application/json", f"https://github.com/{path}")


def github_address(data: bytes) -> None:
    text = data.decode(errors="replace")
    if (url := urls.resolve(text, "https://github.com/")) and (place := places.Place.find(url)):
        place.endpoint, place.next_page(url), platforms.for_url(url).refusal(url, ())
    reply = Reply(URL, 403, [("Link", text), ("x-ratelimit-reset", text), ("x-ratelimit-remaining", "0")])
    api.next_url(reply), api.pause_after(reply)


def linkedin_export(data: bytes) -> None:
    archive = data if data.startswith(b"PK") else zipped({"Profile.csv": data, "Shares.csv": data})
    try:
        reduced = export.reduce(io.BytesIO(archive))
    except ValueError:
        return
    page(reduced, export.MEDIA_TYPE)


def ftp_listing(data: bytes) -> None:
    for machine_readable in (True, False):
        list(entries_in(data, machine_readable=machine_readable))
    page(data, "text/uri-list", "ftp://site.example/pub/")


def zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        for name, body in files.items():
            writer.writestr(zipfile.ZipInfo(name), body, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def field_rule(data: bytes) -> None:
    """A rule that was accepted must work on any page."""
    rules = RuleTexts((data.decode(errors="replace"),))
    try:
        rules.parsed()
    except ValueError:
        return
    things = b'{"@type": "Product", "offers": [{"url": "/a"}], "b": [{"c": 2}, {"c": "x"}, null]}'
    html = b"<ul><li id=x>1<li>2</ul><p>(<a>2026-03-04</a><script type=application/ld+json>%s</script>" % things
    for media, body in (("text/html", html), ("application/json", things)):
        with suppress(PageError):
            record = warc.response_record(Reply(URL, 200, [("Content-Type", media)], body))
            extract_stored(record, "fuzz", ExtractionSettings(rules=rules))


def field_value(data: bytes) -> None:
    for read in values.TYPES.values():
        read(data.decode(errors="replace"), values.Locale(URL, ("en", "de", "")[len(data) % 3]))


def login(data: bytes) -> None:
    for parse in (logins.parse_headers, logins.parse_cookies, logins.parse_basic_auth, proxies.parse_proxy):
        with suppress(ValueError):
            parse(data.decode(errors="replace"))


def site_list(data: bytes) -> None:
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawlmgr.settings")
    django.setup()
    from crawlmgr.errors import Refused
    from sites.lists import read_list
    from sites.rules import UrlRule

    for name in ("a.csv", "a.json", "a.txt"):
        with suppress(Refused):
            read_list(data, name)
    with suppress(ValueError):
        UrlRule.parse(data.decode(errors="replace"))
