"""Replies as servers really send them."""

import gzip
import itertools
import ssl
import time
import zlib
from dataclasses import replace

import brotli
import pytest
import trustme

from crawlmgr.engine.codings import zstd
from crawlmgr.engine.outcomes import Reason
from tests.support.crawling import crawl
from tests.support.web import Answer, html, page, pdf, prose, redirect

pytestmark = pytest.mark.one_database

BODY = html("the old bridge").encode()


def site_with(serve, answer):
    return serve({"/": page("home", "/a", "/b"), "/a": answer, "/b": page("the neighbour")})


def drip():
    for _ in range(200):
        time.sleep(0.05)
        yield b"<p>"


def test_bodies_are_read_whatever_their_type_and_coding_say(state, serve):
    codings = {"gzip": gzip.compress, "br": brotli.compress, "zstd": zstd.compress, "none": bytes}
    codings |= {"deflate": zlib.compress, "Deflate": lambda body: zlib.compress(body)[2:-4]}
    types = [None, "", "text/html,text/html", "TEXT/HTML", "text/plain", "application/octet-stream", "application/xml"]
    routes = {
        f"/c{name}": Answer(pack(html(f"/c{name}").encode()), headers={"Content-Encoding": name})
        for name, pack in codings.items()
    }
    routes |= {f"/t{n}": Answer(html(f"/t{n}"), type=kind) for n, kind in enumerate(types)}
    routes["/pdf"] = Answer(pdf("This entry tells of /pdf"))
    crawled = crawl(serve({"/": page("home", *routes)} | routes))
    assert [path for path in routes if crawled.holding(f"tells of {path}") != 1] == []
    assert crawled.holding("<p>") == 0


def test_text_is_decoded_as_browsers_do(state, serve):
    routes = {
        "старый мост": Answer(b"\xef\xbb\xbf" + html("старый мост").encode(), type="text/html; charset=windows-1251"),
        "镕铸的古桥": Answer(html("镕铸的古桥", head="<meta charset=gb2312>").encode("gbk"), type="text/html"),
        "“café” €5": Answer(html("“café” €5").encode("cp1252"), type="text/html; charset=iso-8859-1"),
        "①の橋": Answer(html("①の橋").encode("cp932"), type="text/html; charset=Shift_JIS"),
        "γέφυρα": Answer(html("γέφυρα").encode("utf-16"), type=None),
    }
    paths = {f"/{number}": answer for number, answer in enumerate(routes.values())}
    crawled = crawl(serve({"/": page("home", *paths)} | paths))
    assert [crawled.holding(phrase) for phrase in routes] == [1] * len(routes)
    assert crawled.holding("\ufeff") == 0


@pytest.mark.parametrize(
    "broken",
    [
        Answer(BODY[:300], headers={"Content-Length": len(BODY)}),
        Answer(iter([b"500\r\n<p>cut"]), headers={"Transfer-Encoding": "chunked"}),
        Answer(gzip.compress(BODY)[:200], headers={"Content-Encoding": "gzip"}),
        Answer(status=502),
    ],
)
def test_a_broken_reply_is_asked_for_again(state, serve, broken):
    web = site_with(serve, lambda asked: broken if asked.count == 1 else Answer(BODY))
    assert crawl(web).holding("the old bridge") == 1
    assert web.paths.count("/a") == 2


def test_retries_back_off_and_end(state, serve, settings):
    web = site_with(serve, Answer(status=500))
    assert crawl(web).fates("fetch")["/a"] is Reason.SERVER_ERROR
    gaps = [b.started - a.ended for a, b in itertools.pairwise(asked for asked in web.log if asked.path == "/a")]
    assert [gap >= settings.RETRY_SECONDS * 2**n for n, gap in enumerate(gaps)] == [True] * 3


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda asked: Answer(drip()), Reason.TIMED_OUT),
        (lambda asked: Answer(itertools.repeat(b"x" * 65536)), Reason.TOO_LARGE),
        (Answer(b"x", headers={"Content-Length": 10**10}), Reason.TOO_LARGE),
        (Answer(gzip.compress(bytes(3_000_000)), headers={"Content-Encoding": "gzip"}), Reason.TOO_LARGE),
        (lambda asked: Answer(itertools.repeat(b"x" * 65536), type="video/mp4"), Reason.UNWANTED_TYPE),
        (Answer(b"\x89PNG\r\n\x1a\n\0\0"), Reason.UNWANTED_TYPE),
        (Answer(status=410), Reason.NOT_FOUND),
        (Answer(status=304), Reason.BAD_REDIRECT),
    ],
)
def test_a_page_past_a_limit_fails_alone_and_at_the_first_try(state, serve, settings, answer, reason):
    settings.LIMITS = replace(settings.LIMITS, reply_seconds=2, body_bytes=1_000_000)
    web = site_with(serve, answer)
    crawled = crawl(web)
    assert (crawled.fates("fetch")["/a"], crawled.paths, web.paths.count("/a")) == (reason, ["/", "/b"], 1)


def test_an_unknown_authority_is_refused_until_the_site_names_it(state, serve):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    secure = serve({"/": page("home", "/a"), "/a": page("a", extra=prose("long", 900))}, host="127.0.0.1", tls=context)
    plain = serve({"/": redirect(secure.url, 301)}, host="127.0.0.1")
    refused = crawl(plain).run
    assert (refused.reason, secure.log) == (Reason.BAD_CERTIFICATE, [])
    assert "issuer" in refused.detail
    assert crawl(plain, ca_certificate=authority.cert_pem.bytes().decode()).paths == ["/", "/a"]


def test_a_missing_intermediate_certificate_is_named_and_can_be_given(state, serve):
    root, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    intermediate = root.create_child_ca()
    leaf = intermediate.issue_cert("127.0.0.1")
    with leaf.cert_chain_pems[0].tempfile() as certificate, leaf.private_key_pem.tempfile() as key:
        context.load_cert_chain(certificate, key)
    web = serve({"/": page("home")}, host="127.0.0.1", tls=context)
    refused = crawl(web, ca_certificate=root.cert_pem.bytes().decode()).run
    assert refused.reason == Reason.BAD_CERTIFICATE and "intermediate certificate" in refused.detail
    assert crawl(web, ca_certificate=intermediate.cert_pem.bytes().decode()).paths == ["/"]


def test_a_certificate_for_another_name_is_refused(state, serve):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("other.example").configure_cert(context)
    crawled = crawl(serve({"/": page("home")}, tls=context), ca_certificate=authority.cert_pem.bytes().decode())
    assert crawled.run.reason == Reason.BAD_CERTIFICATE and "mismatch" in crawled.run.detail
    assert "intermediate" not in crawled.run.detail


def test_the_guard_refuses_loopback_by_address_and_by_name(state, serve):
    web = serve({"/": page("home")}, host="127.0.0.1")
    for url in (web.url, f"http://localhost:{web.port}/", f"http://0x7f.1:{web.port}/x"):
        assert crawl(url, allow_private=False).run.reason == Reason.ADDRESS_REFUSED
    assert web.log == []


def test_the_guard_judges_each_hop(state, serve, monkeypatch):
    inner = serve({"/": page("private")}, host="127.0.0.2")
    outer = serve({"/": redirect(inner.url)})
    monkeypatch.setattr("crawlmgr.engine.net.guard.is_public", lambda address: address == outer.host)
    assert crawl(outer, allow_private=False).run.reason == Reason.ADDRESS_REFUSED
    assert outer.page_paths == ["/"] and inner.log == []


def test_a_206_is_a_page_only_if_it_covers_the_whole_resource(state, serve):
    def ranged(subject, more):
        body = html(subject)
        return Answer(body, 206, headers={"Content-Range": f"bytes 0-{len(body) - 1}/{len(body) + more}"})

    crawled = crawl(serve({"/": page("home", "/all", "/part"), "/all": ranged("all", 0), "/part": ranged("part", 9)}))
    assert crawled.paths == ["/", "/all"] and crawled.fates("fetch")["/part"] is Reason.TRUNCATED
