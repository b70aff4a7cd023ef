"""A small client of a crawlmgr server's API."""

import os
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import requests

from crawlmgr.engine.training.chunk_records import ChunkRecord

Shape = TypeVar("Shape")
ATTEMPTS = 5  # when the server asks for patience


class ApiError(Exception):
    """`code` is the API's own, such as `not_found` or `cursor_too_old`."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.code = status, code


@dataclass
class Site:
    slug: str
    name: str
    start_urls: list[str]
    tags: list[str]
    status: str
    records: int


@dataclass
class Run:
    id: int
    site: str
    status: str
    stage: str
    finished_at: str | None
    reason: str
    detail: str


@dataclass
class Hit:
    url: str
    anchor: str
    title: str
    headings: str
    text: str
    score: float
    record_id: str
    site: str


@dataclass
class Change(ChunkRecord):
    """A record or a chunk. If it is `removed`, delete whatever has an id that begins with its own."""

    change: str = ""
    vector: list[float] = field(default_factory=list)


class Client:
    """By default, of the server and token in `CRAWLMGR_URL` and `CRAWLMGR_TOKEN`."""

    def __init__(self, url: str = "", token: str = "", timeout: float = 120) -> None:
        url, token = (
            url or os.environ.get("CRAWLMGR_URL", "http://127.0.0.1:8000"),
            token or os.environ.get("CRAWLMGR_TOKEN", ""),
        )
        self._base, self._timeout = f"{url.rstrip('/').removesuffix('/api/v1')}/api/v1/", timeout
        self._session = requests.Session()
        self._session.headers["Authorization"] = f"Token {token.strip()}"

    def sites(self, **filters: str) -> Iterator[Site]:
        return (_as(Site, one) for one in self._all("sites/", filters))

    def add_site(self, url: str, **options: Any) -> Site:
        """Or set the options on the site that starts there."""
        return _as(Site, self.request("POST", "sites/", {"reuse": "true"}, {"start_urls": [url], **options}))

    def crawl(self, site: Site | str, *, full: bool = False) -> Run:
        slug = site.slug if isinstance(site, Site) else site
        return _as(Run, self.request("POST", "runs/", body={"site": slug, "full": full}))

    def runs(self, **filters: str) -> Iterator[Run]:
        return (_as(Run, one) for one in self._all("runs/", filters))

    def wait(self, run: Run | int, timeout: float | None = None) -> Run:
        """Until it has ended, well or not. Raises `TimeoutError`."""
        number, until = (
            run.id if isinstance(run, Run) else run,
            time.monotonic() + (1e9 if timeout is None else timeout),
        )
        while True:
            seconds = int(max(0, min(20, until - time.monotonic())))
            if (found := _as(Run, self.request("GET", f"runs/{number}/", {"wait": seconds}))).finished_at:
                return found
            if time.monotonic() >= until:
                raise TimeoutError(f"run {number} is still {found.status}")
            time.sleep(0.5)

    def search(self, question: str, **filters: Any) -> list[Hit]:
        """What the server notes, such as that its index is behind, comes as a warning."""
        answer = self.request("GET", "search/", {"q": question, **filters})
        for note in answer["notes"]:
            warnings.warn(note, stacklevel=2)
        return [_as(Hit, one) for one in answer["results"]]

    def feed(self, cursor_file: str | os.PathLike[str] | None = None, *, cursor: str = "", **options: Any) -> "Feed":
        return Feed(self, options, Path(cursor_file) if cursor_file else None, cursor)

    def request(self, method: str, path: str, query: dict[str, Any] | None = None, body: Any = None) -> Any:
        """Any route. Raises `ApiError`."""
        for attempt in range(1, ATTEMPTS + 1):
            answer = self._session.request(method, self._base + path, params=query, json=body, timeout=self._timeout)
            if answer.status_code != 429 or attempt == ATTEMPTS:
                break
            time.sleep(int(wait) if (wait := answer.headers.get("Retry-After", "")).isdecimal() else 5)
        said = answer.json() if "json" in answer.headers.get("Content-Type", "") and answer.content else {}
        if not answer.ok:
            raise ApiError(answer.status_code, said.get("code", ""), said.get("detail", f"HTTP {answer.status_code}"))
        for warning in said.get("warnings", ()) if isinstance(said, dict) else ():
            warnings.warn(warning, stacklevel=3)
        return said

    def _all(self, path: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
        while True:
            answer = self.request("GET", path, query)
            yield from answer["results"]
            if not answer["next"]:
                return
            query = dict(parse_qsl(urlsplit(answer["next"]).query))  # a proxy may have put another host in it


class Feed:
    """Each loop over it gives the changes since the last. The cursor moves once a whole page has been taken."""

    def __init__(self, client: Client, options: dict[str, Any], file: Path | None, cursor: str) -> None:
        self._client, self._options, self._file = client, options, file
        self.cursor = cursor or (file.read_text().strip() if file and file.exists() else "")

    def __iter__(self) -> Iterator[Change]:
        while True:
            answer = self._client.request("GET", "feed/", self._options | {"cursor": self.cursor})
            yield from (_as(Change, one) for one in answer["results"])
            self.cursor = answer["cursor"]
            if self._file:
                (partial := self._file.with_name(f"{self._file.name}.partial")).write_text(self.cursor)
                partial.replace(self._file)
            if not answer["next"]:
                return


def _as(shape: type[Shape], values: dict[str, Any]) -> Shape:
    """A newer server may say more."""
    return shape(**{one.name: values[one.name] for one in fields(shape) if one.name in values})  # type: ignore[arg-type]
