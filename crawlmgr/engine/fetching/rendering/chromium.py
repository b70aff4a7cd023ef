"""The child process that drives Chromium through Playwright."""

import contextlib
import os
import shutil
import sys
import threading
import time
from multiprocessing.connection import Connection

import psutil
from playwright.sync_api import Browser, Error, Page, Route, sync_playwright

from crawlmgr.engine import urls
from crawlmgr.engine.fetching.rendering.messages import IDLE_SECONDS, Needed, Shown, ToRender
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply

QUIET_SECONDS = 0.5  # without a request or a change, after which a page is taken as finished
BLANK_SECONDS = 3  # the same for a page that shows next to nothing yet
SETTLING_SECONDS = 6  # for one that never comes to rest
MORE_ROUNDS, MORE_SECONDS = 30, 12  # of scrolling, and of pressing "load more"
REACTING_SECONDS = 0.3  # for a page to begin to load more

_ARGUMENTS = [
    # No name or address resolves, so what routing does not see (WebSockets, prefetches, workers) goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_BEAR_ON_TEXT = ("script", "xhr", "fetch")
_NOT_PASSED_ON = frozenset({"cookie", "user-agent", "host", "connection", "content-length", "accept-encoding"})
_NOT_PASSED_BACK = frozenset({"set-cookie", "content-encoding", "content-length", "transfer-encoding"})

_STATE = "[document.documentElement.outerHTML.length, (document.body?.innerText ?? '').trim().length]"
# A component's text lies in its shadow tree, which serialising leaves out. `noscript` is not what the page shows.
_SERIALISE = """() => {
  const inert = document.implementation.createHTMLDocument('');
  const copy = node => {
    const clone = inert.importNode(node, false);
    const slotted = node.localName === 'slot' && node.assignedNodes?.();
    for (const child of slotted?.length ? slotted : (node.shadowRoot ?? node).childNodes)
      if (child.localName !== 'noscript') clone.appendChild(copy(child));
    return clone;
  };
  return '<!doctype html>' + copy(document.documentElement).outerHTML;
}"""

# Only a control that leads nowhere by itself is pressed: a link is followed by the crawl, and a form is left alone.
_ASK_FOR_MORE = r"""() => {
  const more = new RegExp('^\\W*((load|show|view|see) (more|older|earlier)|' +
    'more (posts|results|articles|stories|items)|' +
    'older (posts|entries)|(mehr|weitere( \\S+)?) (laden|anzeigen)|(charger|voir|afficher) plus|' +
    '(cargar|ver|mostrar|carregar) m(ás|ais)|(carica|mostra) altr|meer laden|(показать|загрузить) (ещё|еще|больше)|' +
    'もっと見る|さらに表示|加载更多|查看更多|더 ?보기)', 'i');
  const isIdle = one => !one.disabled && !(one.form && one.type === 'submit') &&
    /^(#|javascript:|$)/.test(one.getAttribute('href') ?? '') && !/^#!?\/./.test(one.getAttribute('href') ?? '');
  const controls = [...document.querySelectorAll('button, a, [role=button], input[type=button]')];
  const control = controls.reverse().find(one =>
    one.offsetParent && isIdle(one) && !one.closest('nav, header') &&
    more.test((one.innerText || one.value || '').trim()));
  for (const box of [document.scrollingElement, ...document.querySelectorAll('main, main > *, body > *, body > * > *')])
    if (box && box.scrollHeight > box.clientHeight) box.scrollTop = box.scrollHeight;
  dispatchEvent(new Event('scroll'));
  control?.click();
  return Boolean(control);
}"""


class _Tab:
    def __init__(self, to_render: ToRender, page: Page, parent: Connection) -> None:
        self.to_render, self.page, self.parent = to_render, page, parent
        self.served = False
        self.moved_to = ""
        self.last_change = time.monotonic()
        self.loading_seconds = 0.0

    def show(self) -> Shown | PageError:
        self.page.context.route("**/*", self._route)
        self.page.goto(self.to_render.url, wait_until="commit", timeout=0)
        self._settle()
        if self.moved_to:
            return Shown(moved_to=self.moved_to)
        self._load_more()
        html = self.page.evaluate(_SERIALISE)
        if len(html) > self.to_render.most_bytes:
            return PageError(Reason.TOO_LARGE, f"more than {self.to_render.most_bytes:,} bytes when rendered")
        return Shown(html)

    @property
    def _own_time(self) -> float:
        return time.monotonic() - self.loading_seconds

    def _state(self) -> list[int]:
        """The lengths of the markup and of the text."""
        return list(self.page.evaluate(f"document.documentElement ? {_STATE} : [0, 0]"))

    def _settle(self) -> None:
        until, state = self._own_time + SETTLING_SECONDS, None
        while not self.moved_to and self._own_time < until:
            self.page.wait_for_timeout(100)
            if state != (state := self._state()):
                self.last_change = time.monotonic()
            if time.monotonic() - self.last_change > (QUIET_SECONDS if state[1] > 100 else BLANK_SECONDS):
                return

    def _load_more(self) -> None:
        """For as long as the text grows."""
        until = self._own_time + MORE_SECONDS
        for _ in range(MORE_ROUNDS):
            (markup, text), asked = self._state(), time.monotonic()
            if self._own_time > until or markup > self.to_render.most_bytes / 2:
                return
            pressed = self.page.evaluate(_ASK_FOR_MORE)
            self.page.wait_for_timeout(REACTING_SECONDS * 1000)
            if pressed or self.last_change > asked or self._state()[0] != markup:
                self._settle()
            if self.moved_to or self._state()[1] <= text:
                return

    def _route(self, route: Route) -> None:
        request = route.request
        with contextlib.suppress(Error):  # the page may have gone meanwhile
            if request.is_navigation_request():
                return self._navigate(route)
            if request.resource_type == "stylesheet":  # bundlers give up on a page whose styles fail to load
                return route.fulfill(content_type="text/css", body="")
            url = urls.resolve(request.url, self.to_render.url)
            if not url or request.resource_type not in _BEAR_ON_TEXT or request.method not in ("GET", "POST"):
                return route.abort()
            headers = {name: value for name, value in request.headers.items() if name not in _NOT_PASSED_ON}
            asked = time.monotonic()
            self.parent.send(
                Needed(url, request.method, headers, request.post_data_buffer, request.resource_type == "script")
            )
            reply: Reply | None = self.parent.recv()
            self.last_change = time.monotonic()
            self.loading_seconds += self.last_change - asked
            if reply is None:
                return route.abort()
            given = {name: value for name, value in reply.headers if name.lower() not in _NOT_PASSED_BACK}
            return route.fulfill(status=reply.status, headers=given, body=reply.body)
        return None

    def _navigate(self, route: Route) -> None:
        """Only the page itself is shown: no frame, no pop-up, and no page that it leads to."""
        try:
            is_own = route.request.frame == self.page.main_frame
        except Error:  # a pop-up's first request has no frame yet
            is_own = False
        if is_own and not self.served:
            self.served = True
            return route.fulfill(
                content_type="text/html; charset=utf-8", body=self.to_render.html.encode(errors="replace")
            )
        is_elsewhere = urls.without_route(route.request.url) != urls.without_route(self.to_render.url)
        if is_own and route.request.method == "GET" and is_elsewhere:
            self.moved_to = route.request.url
        return route.fulfill(status=204)  # which leaves the page as it is


def _show(browser: Browser, to_render: ToRender, parent: Connection) -> Shown | PageError:
    """Each page has a context of its own, so that nothing passes from one site to another."""
    try:
        with browser.new_context(
            user_agent=to_render.user_agent, service_workers="block", accept_downloads=False
        ) as context:
            return _Tab(to_render, context.new_page(), parent).show()
    except Error as error:
        return PageError(Reason.RENDER_FAILED, error.message.partition("\n")[0][:200])


def _end_with_parent(parent: int, folder: str) -> None:
    """A script that never ends keeps the main thread from noticing that the parent has died."""
    while os.getppid() == parent:
        time.sleep(0.5)
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def serve(program: str, folder: str) -> None:
    threading.Thread(target=_end_with_parent, args=[os.getppid(), folder], daemon=True).start()
    parent = Connection(os.dup(sys.stdin.fileno()))
    # Chromium's own sandbox cannot start as root.
    sandboxed = os.geteuid() != 0 and os.environ.get("CRAWLMGR_CHROMIUM_SANDBOX") != "0"
    with sync_playwright() as playwright, contextlib.suppress(EOFError, OSError):
        try:
            browser = playwright.chromium.launch(executable_path=program, args=_ARGUMENTS, chromium_sandbox=sandboxed)
        except Error as error:
            hint = "; where its sandbox cannot work, set CRAWLMGR_CHROMIUM_SANDBOX=0" if sandboxed else ""
            parent.send(f"{program} did not start ({error.message.splitlines()[0][:120]}){hint}")
            return
        parent.send("")
        while parent.poll(IDLE_SECONDS):
            parent.send(_show(browser, parent.recv(), parent))


if __name__ == "__main__":
    try:
        serve(*sys.argv[1:])
    finally:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
