"""GitHub, through its REST API. Pages keep the URLs that a browser shows; only their requests go to the API."""

import contextlib
from collections.abc import Collection, Iterator

from crawlmgr.engine import urls
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.net.session import Session
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.platforms import Platform
from crawlmgr.engine.platforms.github import api, documents, files
from crawlmgr.engine.platforms.github.places import Kind, Place
from crawlmgr.engine.replies import Reply, Request


class GitHub(Platform):
    is_api = True
    extras = ("source", "issues")
    delay = 60 / 900  # the secondary limit allows 900 reads a minute

    def handles(self, url: str) -> bool:
        return Place.find(url) is not None

    def address(self, url: str) -> str:
        with contextlib.suppress(PageError):  # a bad setting, which `fetch` reports
            return api.base_url(url)
        return url

    def root(self, url: str) -> str:
        return f"{urls.split(Place.of(url).home).authority}/{Place.of(url).name}/"

    def refusal(self, url: str, extras: Collection[str]) -> Reason | None:
        place = Place.of(url)
        if place.kind in (Kind.ISSUES, Kind.ISSUE):
            return None if "issues" in extras else Reason.NOT_ASKED_FOR
        if place.kind is Kind.FILE and not files.is_documentation(place.path):
            return None if "source" in extras else Reason.NOT_ASKED_FOR
        return None

    def companions(self, url: str) -> list[str]:
        place = Place.of(url)
        return [f"{place.home}?tab=readme-ov-file"] if place.kind is Kind.REPOSITORY else []

    def fetch(self, request: Request, client: Session) -> Reply:
        return api.fetch(Place.of(request.url), request, client)

    def complaint(self, reply: Reply) -> str:
        return api.complaint(reply)

    def scan(self, reply: Reply) -> Scan:
        with _expecting_its_form():
            return documents.scan(Place.of(reply.url), reply)

    def extract(self, reply: Reply, settings: ExtractionSettings) -> list[Document]:
        with _expecting_its_form():
            return documents.extract(Place.of(reply.url), reply, settings)


@contextlib.contextmanager
def _expecting_its_form() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError) as error:
        raise PageError(Reason.UNPARSEABLE, f"GitHub's API answered in an unknown form: {error!r}"[:200]) from None
