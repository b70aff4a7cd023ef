"""Rendering, in real Chromium."""

import json
import select
import shutil
import socket
import sys
from dataclasses import replace

import psutil
import pytest

from crawlmgr.config import environment
from crawlmgr.engine.fetching.rendering import browsers
from crawlmgr.engine.limits import MEBIBYTE, Limits
from crawlmgr.engine.net import guard
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.system.takedown import operations as takedowns
from stages.models import Fate, Tombstone
from tests.support.crawling import crawl, rerun
from tests.support.processes import wait_until
from tests.support.web import Answer, page, prose, redirect, text

pytestmark = [
    pytest.mark.slow,
    pytest.mark.one_database,
    pytest.mark.skipif(not any(map(shutil.which, browsers.PROGRAMS)), reason="needs Chromium"),
    pytest.mark.xdist_group("rendering"),  # so that they share one browser
]

SHELL = '<!doctype html><title>App</title><body><div id="root"></div><script src="/app.js"></script>'
# Like a bundler's, it shows nothing until its style sheet has loaded.
APP = """const styles = Object.assign(document.createElement('link'), {rel: 'stylesheet', href: '/app.css'});
styles.onload = async () => { root.innerHTML = await (await fetch('/api' + location.pathname)).json() };
document.head.append(styles)"""
ADDITION = """<div id="late"></div><script>
late.attachShadow({mode: 'open'}).innerHTML = '<p>A script added these words, ' + 'in a component of its own.</p>'
</script>"""


@pytest.fixture(scope="module", autouse=True)
def _end_browsers():
    yield
    browsers.close_idle()


def script(source):
    return Answer(source, type="text/javascript")


def data(subject, extra=""):
    article = f"<article><h1>Logbook</h1><p>Loaded for {subject}.</p>{prose(subject)}{extra}</article>"
    return Answer(json.dumps(article), type="application/json")


def test_auto_renders_only_empty_shells_and_off_none(state, serve):
    routes = {
        "/": Answer(SHELL),
        "/deep": Answer(SHELL),
        "/plain": page("plain", extra=ADDITION),
        "/app.js": script(APP),
    }
    routes |= {"/api/": data("home", '<a href="/deep">on</a> <a href="/plain">on</a>'), "/api/deep": data("the deep")}
    web = serve(routes, etags=True)
    assert crawl(web).fates("extract") == {"/": Reason.EMPTY_SHELL} and web.page_paths == ["/"]

    crawled = crawl(web, render="auto")
    assert crawled.paths == ["/", "/deep", "/plain"]
    assert (crawled.holding("Loaded for"), crawled.holding("A script added")) == (2, 0)
    assert web.paths.count("/app.js") == 1 and "/app.css" not in web.paths

    web.routes["/api/deep"] = data("a later day")  # behind a shell that has not changed
    crawled = crawl(web)
    assert crawled.holding("a later day") == 1
    web.stop()
    assert rerun(crawled, "extract").holding("Loaded for") == 2


def test_always_renders_every_page_and_a_scripts_move_is_a_redirect(state, serve):
    web = serve({"/": page("home", extra="<script>location = '/new'</script>"), "/new": page("new", extra=ADDITION)})
    crawled = crawl(web, render="always")
    assert crawled.fates("fetch") == {"/": Reason.REDIRECTED, "/new": Reason.FETCHED}
    assert crawled.holding("A script added these words, in a component") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs several loopback addresses")
def test_the_browsers_own_requests_obey_the_guard_and_robots_txt(state, serve, monkeypatch):
    """The site's address counts as public here. The other, on which this test listens, stays private."""
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        inner = f"127.0.0.1:{tcp.getsockname()[1]}"
        ways = f"""<img src="//{inner}/"><iframe src="//{inner}/"></iframe><script src="//{inner}/"></script>
        <link rel="preconnect" href="//{inner}"><link rel="prefetch" href="//{inner}/"><script>
        const url = 'http://{inner}/';
        new WebSocket('ws://{inner}/'); new EventSource(url); navigator.sendBeacon(url); open(url);
        new Worker(URL.createObjectURL(new Blob([`fetch('${{url}}'); new WebSocket('ws://{inner}/')`])));
        const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{udp.getsockname()[1]}'}},
          {{urls: 'turn:{inner}?transport=tcp', username: 'a', credential: 'b'}}]}});
        peer.createDataChannel('a'); peer.setLocalDescription();
        Promise.allSettled([url, '/hop', '/staff', '/open'].map(one => fetch(one))).then(all =>
          document.querySelector('article p').append(' They were ' + all.map(one => one.status).join(' ')));
        </script>"""
        routes = {"/": page("home", extra=ways), "/hop": redirect(f"http://{inner}/"), "/open": text("Words")}
        web = serve(routes | {"/robots.txt": text("User-agent: *\nDisallow: /staff")})
        monkeypatch.setattr(guard, "is_public", lambda address: address == web.host)
        crawled = crawl(web, render="always", allow_private=False)
        assert crawled.holding("They were rejected rejected rejected fulfilled") == 1
        assert sorted(web.page_paths) == ["/", "/hop", "/open"]
        assert select.select([tcp, udp], [], [], 0)[0] == []


def test_memory_is_bounded_even_while_a_request_is_awaited():
    hog = "<script>fetch('/slow'); setTimeout(() => { kept = new Uint8Array(500e6).fill(1) }, 100)</script>"
    awaited = []

    def load_until_it_is_ended(request, is_script):
        awaited.append(request.url)
        wait_until(lambda: browser.process.poll() is not None, 30)

    limits = Limits(render_bytes=450 * MEBIBYTE)
    with pytest.raises(PageError, match="needs more than 450 MiB"), browsers.borrowed(lambda: None) as browser:
        browser.show("http://127.0.0.1/", hog, "test", load_until_it_is_ended, limits, lambda: None)
    assert awaited == ["http://127.0.0.1/slow"]


def test_a_page_that_never_ends_fails_alone_and_leaves_no_process(state, serve, settings):
    settings.LIMITS, family = replace(settings.LIMITS, render_seconds=3), []

    def note_processes(asked):
        drivers = [one for one in psutil.Process().children() if "rendering" in " ".join(one.cmdline())]
        family.extend(process for one in drivers for process in (one, *one.children(recursive=True)))
        return script("while (true);")

    routes = {"/": page("home", "/stuck", "/after"), "/stuck": Answer(SHELL), "/after": page("after")}
    crawled = crawl(serve(routes | {"/app.js": note_processes}), render="auto")
    assert crawled.paths == ["/", "/after"]
    assert Fate.objects.get(reason=Reason.RENDER_FAILED).detail == "not finished in 3 s"
    assert family and wait_until(lambda: not any(map(is_alive, family)), 10)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_missing_browser_is_named(state, serve, monkeypatch):
    browsers.close_idle()
    monkeypatch.setenv("CRAWLMGR_CHROMIUM", "no-such-browser")
    run = crawl(serve({"/": Answer(SHELL)}), render="auto").run
    assert run.reason == Reason.NO_BROWSER and "no-such-browser is not on PATH" in run.detail


def test_the_limits_are_settings(monkeypatch):
    monkeypatch.setenv("CRAWLMGR_RENDER_SECONDS", "5")
    monkeypatch.setenv("CRAWLMGR_RENDER_MB", "600")
    assert (environment.limits().render_seconds, environment.limits().render_bytes) == (5, 600 * MEBIBYTE)


def test_a_rendered_page_loads_nothing_that_was_taken_down_in_a_read_as_in_a_run(serve, api):
    web = serve({"/": Answer(SHELL), "/app.js": script(APP), "/api/": data("the harbour")})
    Tombstone.objects.create(target=f"{web.url}api/", created_by="test")
    answer = api.post("read/", {"urls": web.url, "allow_private": True, "render": "always", "delay": 0})
    assert answer.status_code == 200 and "harbour" not in answer.content.decode()
    crawl(web, render="always")
    assert web.paths.count("/app.js") == 2 and "/api/" not in web.paths


def test_hash_routes_are_pages_of_their_own(state, serve):
    router = """(onhashchange = async () => {
    root.innerHTML = await (await fetch('/api/' + location.hash.slice(2))).json() })()"""
    menu = '<a href="#/">home</a> <a href="#/keys">keys</a> <a href="#/tapes">tapes</a>'
    routes = {f"/api/{name}": data(f"the view {name}", menu) for name in ("", "keys", "tapes")}
    web = serve(routes | {"/": Answer(SHELL), "/app.js": script(router)})
    crawled = crawl(web, render="auto")
    assert crawled.paths == ["/", "/#/keys", "/#/tapes"] and crawled.holding("the view keys") == 1
    assert not any("#" in path for path in web.paths)
    takedowns.take_down(f"{web.url}#/keys", "test", "")
    assert crawled.paths == ["/", "/#/tapes"]


@pytest.mark.parametrize(
    "trigger",
    [
        "<button onclick='more()'>Load more</button><form action='/sent'><button>Show more</button></form>",
        "<div style='height: 3000px'></div><script>onscroll = () => n < 9 && more()</script>",
    ],
    ids=["button", "scrolling"],
)
def test_what_a_page_loads_on_request_is_loaded(state, serve, trigger):
    more = """<script>let n = 0; async function more() { const reply = await fetch('/part/' + ++n);
    if (reply.ok) late.insertAdjacentHTML('beforeend', await reply.json()) }</script><div id=late></div>"""
    routes = {"/part/1": data("one"), "/part/2": data("two", "<a href='/old'>old</a>"), "/old": text("An old post.")}
    web = serve(routes | {"/": page("home", extra=more + trigger)})
    assert crawl(web, render="always").paths == ["/", "/old"] and "/sent?" not in web.paths
