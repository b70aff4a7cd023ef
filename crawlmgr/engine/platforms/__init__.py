"""The dispatcher: picks the crawler for a URL by its host name. One module a platform, and a line in `PLATFORMS`."""

import functools
from collections.abc import Collection

from crawlmgr.engine import content, urls
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.net.session import Session
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.plugins import Table
from crawlmgr.engine.replies import Reply, Request

PLATFORMS = Table(
    "platforms",
    {
        "github.com": "crawlmgr.engine.platforms.github:GitHub",
        "www.github.com": "crawlmgr.engine.platforms.github:GitHub",
        "*.linkedin.com": "crawlmgr.engine.platforms.linkedin:LinkedIn",
    },
    "a subclass of Platform",
    lambda plugin: isinstance(plugin, type) and issubclass(plugin, Platform),
)


class Platform:
    """As it stands, the general article crawler. A subclass overrides the steps that its platform does differently.

    One instance serves all sites and threads, so it keeps no state. Its methods fail with `PageError`.
    """

    is_api = False  # if it is, its own terms and limits apply instead of robots.txt, and it has no sitemaps
    reads_sitemaps = True
    takes_login = True  # if not, no request to its hosts carries the site's login, not even that for robots.txt
    delay = 0.0  # the least number of seconds between requests, which also makes them serial
    extras: tuple[str, ...] = ()  # the names of what it gives only on request
    when_forbidden = ""  # advice for a URL that robots.txt forbids

    def handles(self, url: str) -> bool:
        """The general crawler takes the host's other URLs."""
        return True

    def address(self, url: str) -> str:
        """A URL on the host that `fetch` will ask. That host's lease is taken first."""
        return url

    def root(self, url: str) -> str | None:
        """The `host/folder/` under which a start URL's pages lie, if that is not its own folder."""
        return None

    def refusal(self, url: str, extras: Collection[str]) -> Reason | None:
        """Why a URL that `scan` found is not fetched, given the platform extras that the site asks for."""
        return None

    def companions(self, url: str) -> list[str]:
        """What else someone who reads just this one URL expects to get."""
        return []

    def fetch(self, request: Request, client: Session) -> Reply:
        """The reply to store for `request.url`. Make every request with `client.exchange`, and let its errors pass."""
        return client.exchange(request)

    def complaint(self, reply: Reply) -> str:
        """What an error reply says of its cause, for the page's fate."""
        return ""

    def scan(self, reply: Reply) -> Scan:
        """The URLs that a reply leads to."""
        return content.scan(reply)

    def extract(self, reply: Reply, settings: ExtractionSettings) -> list[Document]:
        """From the stored reply alone. Several documents of one page differ in `item` or `url`."""
        return content.extract(reply, settings)


GENERAL = Platform()


def for_url(url: str) -> Platform:
    platform = _for_host(urls.host(url))
    return platform if platform is GENERAL or platform.handles(url) else GENERAL


def host_for(url: str) -> str:
    """The host that is asked for this URL."""
    return urls.host(for_url(url).address(url))


def check_extras(names: Collection[str], start_urls: Collection[str]) -> None:
    """Raises `ValueError` for a name that no start URL's platform knows."""
    known = sorted({name for url in start_urls for name in _for_host(urls.host(url)).extras}) if names else []
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"the start URL's platform has no extra {unknown[0][:40]!r}; it has {', '.join(known) or 'none'}"
        )


def fetch(request: Request, client: Session) -> Reply:
    """A reply in a form that its platform did not expect fails that page alone."""
    platform = for_url(request.url)
    try:
        return platform.fetch(request, client)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        if platform is GENERAL:
            raise
        # Only the kind of error is told, since its text may quote a request with its token.
        raise PageError(Reason.BAD_REPLY, f"{type(platform).__name__} met a {type(error).__name__}") from None


@functools.lru_cache(maxsize=4096)
def _for_host(host: str) -> Platform:
    """`*.example.com` covers the domain and all below it. The most exact name wins."""
    labels = host.split(".")
    for name in (host, *(".".join(["*", *labels[at:]]) for at in range(len(labels)))):
        if name in PLATFORMS:
            platform: Platform = PLATFORMS.load(name)()
            return platform
    return GENERAL
