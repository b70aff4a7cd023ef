"""The library's call: URLs in, records out."""

import asyncio
import contextlib
import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from crawlmgr.engine.documents import ExtractionSettings, Ocr, RuleTexts
from crawlmgr.engine.fetching.cache import MAX_AGE, Cache, Folder, Memory, Store
from crawlmgr.engine.fetching.client import Client
from crawlmgr.engine.fetching.fetcher import RENDERING, Fetcher
from crawlmgr.engine.library.gate import LocalGate
from crawlmgr.engine.library.readings import Reading, UrlReader
from crawlmgr.engine.limits import Limits
from crawlmgr.engine.net import logins
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.proxies import parse_proxy
from crawlmgr.engine.policy.opt_outs import Purpose
from crawlmgr.engine.records import Record
from crawlmgr.engine.runtime import tesseract
from crawlmgr.engine.urls import host, typed_url
from crawlmgr.engine.version import user_agent

__all__ = ["Reader", "Reading", "Record", "aread", "read"]

HOSTS_AT_ONCE = 16

_memory = Memory()


@dataclass(kw_only=True, repr=False)
class Reader:
    """Options for many calls, named as a site's are. A bad one raises `ValueError` here. Any thread may use it."""

    delay: float = 1.0
    patience: float = 30  # the longest Crawl-delay or Retry-After that is waited for
    contact: str = ""  # for the User-Agent
    cache: bool | str | PathLike[str] = True  # in this process's memory, or in a folder
    max_age: float = MAX_AGE
    limits: Limits = field(default_factory=Limits)

    purpose: str = Purpose.RETRIEVAL
    keep_links: bool = False
    keep_images: bool = False
    render: str = "off"
    ocr: bool = False
    ocr_languages: Iterable[str] = ()
    field_rules: Iterable[str] = ()
    item_selector: str = ""
    content_selector: str = ""
    remove_selectors: Iterable[str] = ()

    allow_private: bool = False
    ca_certificate: str = ""
    proxy: str = ""
    login_for: Iterable[str] = ()  # the hosts that get the secrets below
    headers: Mapping[str, str] = field(default_factory=dict)
    cookies: Mapping[str, str] = field(default_factory=dict)
    basic_auth: str = ""
    bearer_token: str = ""
    platform_token: str = ""

    def __post_init__(self) -> None:
        for name in ("delay", "patience", "max_age"):
            if not (isinstance(value := getattr(self, name), int | float) and 0 <= value < math.inf):
                raise ValueError(f"{name} must be a number of seconds, not {value!r}")
        for name, choices in (("purpose", list(Purpose)), ("render", list(RENDERING))):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        rules = RuleTexts(
            _several(self.field_rules), self.item_selector, self.content_selector, _several(self.remove_selectors)
        )
        if rules:
            rules.parsed()
        ocr = Ocr(tuple(map(tesseract.name_of, _several(self.ocr_languages)))) if self.ocr else None
        self._settings = ExtractionSettings(
            keep_links=self.keep_links, keep_images=self.keep_images, purpose=str(self.purpose), rules=rules, ocr=ocr
        )
        self._login, self._proxy, self._store = self._parse_login(), parse_proxy(self.proxy), self._open_store()

    def read(self, urls: str | Iterable[str]) -> list[Reading]:
        """One reading for each URL, in their order. A URL that cannot be read raises nothing."""
        with _until_left() as called_off:
            return self._read(_several(urls), called_off)

    async def aread(self, urls: str | Iterable[str]) -> list[Reading]:
        """The same without blocking the event loop. Cancelling it stops its requests."""
        with _until_left() as called_off:
            return await asyncio.to_thread(self._read, _several(urls), called_off)

    def _read(self, urls: tuple[str, ...], called_off: threading.Event) -> list[Reading]:
        by_host: dict[str, list[str]] = {}
        for url in dict.fromkeys(urls):
            by_host.setdefault(_host_of(url), []).append(url)
        pool = ThreadPoolExecutor(HOSTS_AT_ONCE)
        try:
            groups = pool.map(lambda of_host: self._read_host(of_host, called_off), by_host.values())
            readings = {reading.url: reading for group in groups for reading in group}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return [readings[url] for url in urls]

    def _read_host(self, urls: list[str], called_off: threading.Event) -> list[Reading]:
        gate = LocalGate(self.delay, self.patience, called_off)
        access = Access(
            user_agent(self.contact), self.allow_private, self.ca_certificate, login=self._login, proxy=self._proxy
        )
        cache = Cache(self._store, access, self.render) if self._store else None
        with contextlib.closing(Client(gate, access, self.limits)) as client:
            url_reader = UrlReader(Fetcher(client, gate.obey, self.render, cache), self._settings, self.max_age)
            return [url_reader.read(url) for url in urls]

    def _parse_login(self) -> logins.Login | None:
        if not (self.headers or self.cookies or self.basic_auth or self.bearer_token or self.platform_token):
            return None
        # An agent reads whatever URL it is told to, so the URL alone must not earn a secret.
        if not (own := [typed_url(one) for one in _several(self.login_for)]):
            raise ValueError("login_for must name the hosts that may get the headers, cookies, password or token")
        if self.basic_auth and self.bearer_token:
            raise ValueError("give basic_auth or bearer_token, not both")
        return logins.Login(
            own,
            headers=logins.parse_headers("\n".join(f"{name}: {value}" for name, value in self.headers.items())),
            cookies=logins.parse_cookies("\n".join(f"{name}={value}" for name, value in self.cookies.items())),
            basic_auth=logins.parse_basic_auth(self.basic_auth),
            bearer_token=logins.parse_token(self.bearer_token),
            platform_token=logins.parse_token(self.platform_token),
        )

    def _open_store(self) -> Store | None:
        if not self.cache:
            return None
        return _memory if self.cache is True else Folder(Path(self.cache).expanduser())


def read(urls: str | Iterable[str], **options: Any) -> list[Reading]:
    """The records of one URL or many. The options are those of `Reader`."""
    return Reader(**options).read(urls)


async def aread(urls: str | Iterable[str], **options: Any) -> list[Reading]:
    """`read` for asyncio."""
    return await Reader(**options).aread(urls)


@contextlib.contextmanager
def _until_left() -> Iterator[threading.Event]:
    """Ctrl-C or a cancellation leaves the block while threads are at work, and they must then stop."""
    called_off = threading.Event()
    try:
        yield called_off
    finally:
        called_off.set()


def _several(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def _host_of(typed: str) -> str:
    try:
        return host(typed_url(typed))
    except ValueError:
        return ""
