"""`from crawlmgr.engine import read`."""

import asyncio
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from crawlmgr.engine import Reader, aread, read
from crawlmgr.engine.fetching.cache import Memory
from crawlmgr.engine.fetching.rendering import browsers
from tests.support.environment import ROOT
from tests.support.github import GitHubApi, Repository
from tests.support.web import Answer, page, pdf, prose, redirect, text

LOCAL = {"allow_private": True, "delay": 0}
SCRIPT = """
import sys
import crawlmgr.engine
assert "crawlmgr.engine.library" not in sys.modules
from crawlmgr.engine import read

(reading,) = read(sys.argv[1], allow_private=True, delay=0, cache=sys.argv[2])
print(reading.cached, reading.text, {"django", "celery"} & set(sys.modules))
"""


def gaps(web):
    return [later.started - earlier.ended for earlier, later in pairwise(web.log)]


def test_each_url_gives_its_records_or_its_reason(serve):
    other = serve({"/robots.txt": text("User-agent: *\nDisallow: /staff"), "/": page("elsewhere")})
    cases = {
        "/": (page("the harbour"), "extracted"),
        "/paper": (Answer(pdf("On tides"), type="application/pdf"), "extracted"),
        "/out": (redirect(other.url), "extracted"),
        "/stub": (Answer('<meta http-equiv="refresh" content="0; url=/">'), "extracted"),
        "/staff": (redirect(f"{other.url}staff"), "robots_forbids"),
        "/loop": (redirect("/loop"), "too_many_redirects"),
        "/gone": (Answer("", 404), "not_found"),
        "/film": (Answer(b"\0" * 100, type="video/mp4"), "unwanted_type"),
        "/mine": (page("my own", headers={"Content-Signal": "ai-input=no"}), "reserved"),
        "/mined": (page("a mine"), "reserved"),
    }
    tdmrep = text('[{"location": "/mined", "tdm-reservation": 1}]')
    web = serve({path: answer for path, (answer, _) in cases.items()} | {"/.well-known/tdmrep.json": tdmrep})
    urls = [*(web.origin + path for path in cases), "file:///notes.txt", web.url]
    readings = read(urls, **LOCAL)
    assert [reading.url for reading in readings] == urls
    assert [one.reason for one in readings] == [*(reason for _, reason in cases.values()), "bad_url", "extracted"]
    home, paper, out, stub, *_ = readings
    assert "tells of the harbour" in home.text and not home.error and home.records[0].source == web.host
    assert paper.text == "On tides" and out.records[0].url == other.url and stub.records[0].id == home.records[0].id
    assert readings[6].error == "not found: HTTP 404"
    assert "/staff" not in other.paths and "/mined" not in web.paths and web.paths.count("/robots.txt") == 1


def test_a_repository_comes_with_its_readme(serve, monkeypatch):
    api = GitHubApi({"harbour/tides": Repository({"README.md": "Predicts high water."}, [], {"description": "Tables"})})
    api.web = serve({"*": api})
    monkeypatch.setenv("CRAWLMGR_GITHUB_API_URL", api.web.url)
    monkeypatch.delenv("CRAWLMGR_GITHUB_TOKEN", raising=False)
    (reading,) = read("github.com/harbour/tides", cache=False, **LOCAL)
    assert "Tables" in reading.text and "Predicts high water." in reading.text


@pytest.mark.skipif(not any(map(shutil.which, browsers.PROGRAMS)), reason="needs Chromium")
def test_an_empty_shell_is_rendered_on_request(serve):
    script = Answer(f"root.innerHTML = {prose('tides')!r}", type="text/javascript")
    web = serve({"/": Answer('<title>App</title><div id="root"></div><script src="/a.js"></script>'), "/a.js": script})
    try:
        assert [read(web.url, render=when, **LOCAL)[0].reason for when in ("off", "auto")] == [
            "empty_shell",
            "extracted",
        ]
    finally:
        browsers.close_idle()


def test_the_guard_holds_even_for_a_cached_page(serve):
    web = serve({"/": page("the harbour")})
    assert read(web.url, **LOCAL)[0].records
    web.log.clear()
    assert read(web.url, delay=0)[0].reason == "address_refused" and web.log == []


def test_the_delay_holds_across_calls_and_threads_and_crawl_delay_wins(serve):
    web = serve({"*": lambda asked: page(asked.path), "/robots.txt": text("")})
    slow = serve({"/robots.txt": text("User-agent: *\nCrawl-delay: 0.15"), "/": page("the harbour")})
    with ThreadPoolExecutor() as pool:
        calls = pool.map(lambda n: read([f"{web.url}{n}", slow.url], allow_private=True, delay=0.05), range(3))
        assert all(reading.records for readings in calls for reading in readings)
    assert min(gaps(web)) >= 0.05
    assert min(gap for gap, asked in zip(gaps(slow), slow.log[1:], strict=True) if asked.path == "/") >= 0.15


def test_a_long_retry_after_is_kept_without_being_waited_for(serve):
    web = serve({"/": Answer("", 429, headers={"Retry-After": "600"}), "/tides": page("spring tides")})
    assert read(web.url, **LOCAL)[0].reason == "rate_limited"
    (reading,) = read(f"{web.url}tides", **LOCAL)
    assert reading.reason == "busy" and "may be asked again in" in reading.error and web.page_paths == ["/"]


def test_the_cache_spares_requests_and_serves_other_rules(serve):
    web = serve({"/": page("the harbour"), "/now": page("now", headers={"Cache-Control": "no-store"})}, etags=True)
    first, _ = read([web.url, f"{web.url}now"], **LOCAL)
    web.log.clear()
    again, _ = read([web.url, f"{web.url}now"], field_rules="heading = h1", **LOCAL)
    assert (first.cached, again.cached, web.paths) == (False, True, ["/now"])
    assert again.text == first.text and again.records[0].fields == {"heading": "Logbook"}

    assert read(web.url, max_age=0, **LOCAL)[0].text == first.text and web.log[-1].status == 304
    web.routes["/"] = page("spring tides")
    for options in ({"cache": False}, {"max_age": 0}, {}):
        assert "spring tides" in read(web.url, **options, **LOCAL)[0].text


def test_the_memory_cache_forgets_what_was_used_longest_ago():
    memory = Memory(limit=10)
    memory.set("a", b"aaaa"), memory.set("b", b"bbbb"), memory.get("a"), memory.set("c", b"cccc")
    assert [memory.get(key) for key in "abc"] == [b"aaaa", None, b"cccc"]


def test_a_page_larger_than_the_memory_cache_leaves_no_older_copy_behind():
    memory = Memory(limit=10)
    memory.set("a", b"old"), memory.set("b", b"kept"), memory.set("a", bytes(11))
    assert [memory.get(key) for key in "ab"] == [None, b"kept"]


def test_a_script_needs_no_django_and_shares_a_cache_folder(serve, tmp_path):
    web = serve({"/": page("the harbour")})
    assert read(web.url, cache=tmp_path, **LOCAL)[0].records
    web.log.clear()
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, web.url, tmp_path], cwd=ROOT, env={}, text=True)
    assert printed.startswith("True") and "the harbour" in printed and printed.endswith("set()\n") and web.log == []

    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:60])
    (reading,) = read(web.url, cache=tmp_path, **LOCAL)
    assert reading.records and not reading.cached


def test_async_reads_hosts_side_by_side_and_stops_when_cancelled(serve):
    first, second = (serve({"/": page("the harbour")}, latency=0.1) for _ in range(2))
    web = serve({"*": page("spring tides"), "/robots.txt": text("")})

    async def main():
        cancelled = asyncio.create_task(aread(web.url, allow_private=True, delay=20))
        readings = await aread([first.url, second.url], **LOCAL)
        cancelled.cancel()
        return readings

    started = time.monotonic()
    assert all(reading.records for reading in asyncio.run(main()))  # which waits for the threads
    assert time.monotonic() - started < 15 and web.paths == ["/robots.txt"]
    assert second.log[0].started < first.log[-1].ended and first.log[0].started < second.log[-1].ended


def test_a_login_goes_only_to_the_hosts_named_and_its_pages_only_to_it(serve):
    def members(asked):
        return page("the members") if asked.headers["Authorization"] == "Bearer token-0123" else Answer("", 401)

    web, other = serve({"/": members}), serve({"/": members})
    reader = Reader(bearer_token="token-0123", login_for=web.url, **LOCAL)
    assert [reading.reason for reading in reader.read([web.url, other.url])] == ["extracted", "access_denied"]
    assert read(web.url, **LOCAL)[0].reason == "access_denied" and "token-0123" not in repr(reader)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"delay": -1}, "delay must be"),
        ({"purpose": "fun"}, "training, retrieval, search"),
        ({"field_rules": ["price = div["]}, "not valid CSS"),
        ({"bearer_token": "token"}, "login_for"),
        ({"proxy": "socks5://proxy.test"}, "a proxy is written"),
        ({"cache": __file__}, "cache: cannot use"),
    ],
)
def test_a_bad_option_is_refused_at_once(options, words):
    with pytest.raises(ValueError, match=words):
        Reader(**options)
