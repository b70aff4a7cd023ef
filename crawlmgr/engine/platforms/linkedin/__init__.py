"""LinkedIn: a member's own export, and pages that are saved or may be fetched. There is no login and no evasion."""

from urllib.parse import unquote

from crawlmgr.engine import content, urls
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.net.session import Session
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.platforms import Platform
from crawlmgr.engine.replies import Reply, Request

NO_CRAWLERS = 999  # a status of LinkedIn's own


class LinkedIn(Platform):
    reads_sitemaps = False
    takes_login = False
    delay = 2.0
    when_forbidden = (
        "LinkedIn allows no crawling without permission. A member can download their own data under Settings, "
        "Data privacy, and give the ZIP to --linkedin-export"
    )

    def root(self, url: str) -> str:
        """A site is one member's, and is named after them."""
        _, authority, path, _ = urls.split(url)
        return f"{authority}{unquote(path).rstrip('/')}/"

    def fetch(self, request: Request, client: Session) -> Reply:
        reply = client.exchange(request)
        if reply.status == NO_CRAWLERS or "/authwall" in (reply.location or ""):
            raise PageError(Reason.ACCESS_DENIED, self.when_forbidden)
        return reply

    def scan(self, reply: Reply) -> Scan:
        """Only the pages that the user names are read, never other members'."""
        return Scan()

    def extract(self, reply: Reply, settings: ExtractionSettings) -> list[Document]:
        from crawlmgr.engine.platforms.linkedin import pages

        found = pages.documents(reply, settings) if content.media_type(reply) == "text/html" else []
        return found or super().extract(reply, settings)
