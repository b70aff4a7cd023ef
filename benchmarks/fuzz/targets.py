"""Each parser, with the sound samples that are damaged for it."""

import functools
import gzip
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import brotli

from benchmarks.fuzz import feeding
from benchmarks.fuzz.feeding import URL, zipped
from crawlmgr.engine import content, warc
from crawlmgr.engine.codings import zstd
from crawlmgr.engine.discovery import sitemaps
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.outcomes import PageError
from crawlmgr.engine.replies import Reply

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Target:
    parse: Callable[[bytes], object]
    samples: list[bytes]
    refusals: tuple[type[Exception], ...] = (PageError,)


@functools.cache
def targets() -> dict[str, Target]:
    return _web() | _documents() | _sources() | _options()


def _web() -> dict[str, Target]:
    pages = [path.read_bytes() for path in sorted((ROOT / "stages/demo_site").glob("*.html"))]
    pages.append(
        b'<base href=/><meta http-equiv=refresh content="0;url=a"><p>Text</p>'
        b'<script type=application/ld+json>{"@graph": [{"author": {"name": "x"}, "license": "y"}]}</script>'
    )
    feed = b"<feed xml:base='/a/'><entry><link href='b'/><updated>2026-01-02T03:04:05Z</updated></entry></feed>"
    sitemap = (ROOT / "stages/demo_site/sitemap.xml").read_bytes()
    record = gzip.decompress(warc.response_record(Reply(URL, 200, [], pages[0])))
    return {
        "html": Target(feeding.page, pages),
        "text": Target(
            lambda data: feeding.page(data, "text/plain"), [b"# Title\n\nSome text, 12.50 EUR.\n```\ncode\n```"]
        ),
        "urls": Target(
            feeding.link, [b"http://u:p@xn--bcher-kva.example:80/a/../2026/05/;jsessionid=1?b=%7e&utm_x=1#c"]
        ),
        "headers": Target(
            feeding.headers,
            [
                b"Content-Type: text/html; charset=gbk\nLocation: /a\nRetry-After: Sun, 06 Nov 1994 08:49:37 GMT\n"
                b"X-Robots-Tag: bot: noai\nContent-Signal: ai-input=no\nLink: <a>; rel=license\nRetry-After: 1.5"
            ],
        ),
        "site-files": Target(
            feeding.site_files,
            [
                b"User-agent: *\nDisallow: /*a*b$\nCrawl-delay: 1.5\nContent-Usage: /docs train-ai=n\nSitemap: /a",
                b'[{"location": "/docs/*", "tdm-reservation": 1}]',
            ],
        ),
        "listings": Target(sitemaps.parse_listing, [sitemap, feed, gzip.compress(sitemap), URL.encode()]),
        "codings": Target(
            feeding.codings, [pack(pages[0]) for pack in (gzip.compress, brotli.compress, zstd.compress)]
        ),
        "warc": Target(lambda data: list(warc.read_file(io.BytesIO(data), MEBIBYTE)), [record], (ValueError,)),
    }


def _documents() -> dict[str, Target]:
    word = (
        b'<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body><w:tbl><w:tr>'
        b'<w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr><w:p><w:r><w:t>Text</w:t></w:r></w:p></w:tc></w:tr></w:tbl>'
        b"</w:body></w:document>"
    )
    pdf = (
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Contents 4 0 R>>endobj 4 0 obj<</Length 27>>stream\nBT /F1 9 Tf 9 9 Td (Text)Tj\n"
        b"endstream endobj 5 0 obj<</Title(T)/CreationDate(D:20260102)>>endobj trailer<</Root 1 0 R/Info 5 0 R>>"
    )
    return {
        "markdown": _of_type("text/markdown", b"---\ntitle: A\n---\nB\n===\n[![c](d_(e).png)](<f>)\n[g]: /h\n~~~\n"),
        "json": _of_type("application/json", b'{"name": "A", "b": [1.5, null, {"next": "?c"}]}\n["http://d.example"]'),
        "xml": _of_type(
            "application/xml",
            b'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "f">]><a xmlns:x="y" x:href="b"><title>c&e;</title><p/></a>',
            b'<a b="c"><d>e</d><d f="g">h<![CDATA[i]]></d></a>',
        ),
        "pdf": _of_type("application/pdf", pdf),
        "docx": Target(feeding.word_document, [word]),
        "docx-zip": _of_type(
            content.DOCX, zipped({"word/document.xml": word, "docProps/core.xml": b"<a><b>c</b></a>"})
        ),
        "media": _of_type("text/html", b'<p>A<img width=9><img srcset="a 1.5x, b 9w"><video poster=c><source src=d>'),
    }


def _sources() -> dict[str, Target]:
    shares = b'Date,ShareLink,ShareCommentary,Visibility\n2026-01-02 03:04:05,https://a.example/,"A "b""\n"c",PUBLIC\n'
    person = (
        b'<script type=application/ld+json>{"@graph": [{"@type": "Person", "name": "A", "jobTitle": ["** *"], '
        b'"worksFor": [{"member": {"startDate": 2020}}]}, {"@type": "SocialMediaPosting", "text": "b", "url": "/c"}]}'
    )
    answers = [
        b'{"login": "o", "type": "User", "full_name": "o/r", "license": {"spdx_id": "MIT"}, "topics": ["a"]}',
        b'{"tree": [{"path": "docs/a.md", "type": "blob", "size": 1}], "truncated": false}',
        b'{"issue": {"title": "a", "number": 1, "state": "open", "labels": ["b"]}, "comments": [{"body": "c"}]}',
        b'[{"name": "r", "number": 1}]',
    ]
    listing = b"type=dir;size=1; a\r\nlrwxrwxrwx 1 a b 4 Jan  5 12:30 c -> d\r\n01-05-20  12:30PM  <DIR>  e\r\n# f\r\n"
    return {
        "github": Target(feeding.github_reply, answers),
        "github-urls": Target(
            feeding.github_address, [b"/o/r/tree/a%2Fb/c?sha=d&page=2", b'<a>; rel="next"', b"1790000000"]
        ),
        "linkedin-export": Target(
            feeding.linkedin_export, [shares, b"First Name,Summary\nA,b", zipped({"Shares.csv": shares})]
        ),
        "linkedin-page": _of_type("text/html", person, url="https://www.linkedin.com/in/a"),
        "ftp": Target(feeding.ftp_listing, [listing]),
    }


def _options() -> dict[str, Target]:
    return {
        "site-lists": Target(
            feeding.site_list, [b'Name;URL\r\n"A";a.example', b'[{"url": "a.example"}]', b"/a every=6h"]
        ),
        "rules": Target(
            feeding.field_rule,
            [
                b'a number list = ul > li:nth-child(2n+1)[id^="x"]:not(.b)::attr(id), p:has(> a)::text',
                b"a date required = xpath:concat(//p[position() < last() and contains(., '(')], //@id)",
                b"a url key = jsonld:Product.offers.0.url",
                b"a = json:sort_by(b[?c > `1`], &c)[::2].{d: to_number(c)}",
            ],
        ),
        "values": Target(
            feeding.field_value, [b"-$1,299.50e3", b"Posted 4 March 2026, 10:00 +01", b"2026-03-04", b"../a?b"]
        ),
        "logins": Target(feeding.login, [b"X-Key: a b\nAccept: c", b"Cookie: a=b; c=d", b"http://a:b%40@[::1]:3128/"]),
    }


def _of_type(media: str, *samples: bytes, url: str = URL) -> Target:
    return Target(functools.partial(feeding.page, content_type=media, url=url), list(samples))
