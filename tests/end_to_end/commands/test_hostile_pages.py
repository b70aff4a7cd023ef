"""Each bomb fails alone, with the default limits and under a cap on memory."""

import itertools
import resource
import zlib

from tests.support.web import Answer, page, text, xml

GIGABYTE = 1024**3


def compression_bomb():
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(bytes(10_000_000)) + packer.flush(zlib.Z_FULL_FLUSH)
    return start + (packer.compress(bytes(10_000_000)) + packer.flush(zlib.Z_FULL_FLUSH)) * 300


def entity_bomb():
    levels = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    doctype = f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{levels}]>'
    return f'<?xml version="1.0"?>{doctype}<urlset><url><loc>&e11;</loc></url></urlset>'


def test_bombs_fail_alone(crawlmgr, serve):
    bombs = {
        "/packed": Answer(compression_bomb(), headers={"Content-Encoding": "gzip"}),
        "/nested": Answer("<div>" * 100_000 + "deep" + "</div>" * 100_000),
        "/endless": lambda asked: Answer(itertools.repeat(b"<p>more</p>" * 6000)),
    }
    routes = {"/": page("home", *bombs, "/fine"), "/fine": page("fine"), "/robots.txt": text("Sitemap: /entities.xml")}
    web = serve(routes | bombs | {"/entities.xml": xml(entity_bomb())})
    cap = lambda: resource.setrlimit(resource.RLIMIT_DATA, (GIGABYTE, GIGABYTE))  # noqa: E731
    crawlmgr("crawl", web.url, "--allow-private", "--delay", "0", preexec_fn=cap)
    discover, fetch, extract, _ = crawlmgr.status()[0]["stages"]
    assert discover["reasons"]["bad_listing"] == 1
    assert fetch["reasons"] == {"fetched": 3, "too_large": 2}
    assert extract["reasons"] == {"extracted": 2, "too_nested": 1}
