"""What follows from a visit: a stored page and its links, another hop, a retry, or a failure."""

from django.conf import settings

from crawlmgr.engine import urls
from crawlmgr.engine.discovery.sitemaps import MAX_LISTED_URLS, Listing
from crawlmgr.engine.documents import Scan
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import REDIRECTS
from stages.crawling import sources
from stages.crawling.breaker import OVERLOADED, UNREACHABLE, may_pass
from stages.crawling.frontier import OPEN
from stages.crawling.gate import HostGate
from stages.crawling.ledger import Ledger, lead
from stages.crawling.visits import Visit
from stages.execution.slices import Park, RunFailed
from stages.models import Entry, Page

Kind = Entry.Kind


class Outcomes:
    def __init__(self, ledger: Ledger, gate: HostGate) -> None:
        self.ledger = ledger
        self.gate = gate
        self.breaker = ledger.breaker

    def conclude(self, visit: Visit) -> None:
        entry, reply = visit.entry, visit.reply
        if visit.error or reply is None:
            return self._failed(visit, visit.error or PageError(Reason.BAD_REPLY))
        self.breaker.answered(entry.host, "" if reply.status in REDIRECTS else entry.url)
        if visit.not_modified and visit.page and visit.stored:
            return self.reuse(entry, visit.page, visit.stored, Reason.NOT_MODIFIED)
        if target := reply.location if reply.status in REDIRECTS else visit.scan.moved_to:
            return self.ledger.redirect(entry, target, reply.status)
        if visit.listing:
            return self._listing_read(entry, visit.listing)
        trail = self.ledger.traps.observe(lead(entry), visit.scan.lines)
        if visit.page and visit.page.digest == visit.digest:
            trail = visit.page.trail
        self._follow(entry, visit.scan, trail)
        return self.ledger.keep(visit, trail)

    def reuse(self, entry: Entry, page: Page, stored: Scan, reason: Reason) -> None:
        self.ledger.traps.count(lead(entry), new=not page.trail)
        self._follow(entry, stored, page.trail)
        self.ledger.keep_known(entry, page, reason)

    def host_failed(self, entry: Entry, error: PageError, seconds: float) -> None:
        """The failure is the host's, so it uses up none of the entry's attempts."""
        host = entry.host
        if not may_pass(error) and error.reason is not Reason.TIMED_OUT:
            return self.ledger.settle(entry, error.reason, error.detail)
        self.breaker.failed(host, seconds, surely_the_host=True)
        if (wait := self.breaker.next_probe(host, self.gate.paused_for)) is not None:
            self.gate.pause(wait)
            raise Park(wait, f"{host} is failing ({error}); trying again in {wait:.0f} s")
        was_read = any(urls.host(origin) == host for origin in self.ledger.checkpoint.landed)
        reason, detail = (Reason.HOST_DOWN, f"{host}: {error}") if was_read else (error.reason, error.detail)
        self.ledger.give_up(self.ledger.frontier.entries.filter(status__in=OPEN, host=host), reason, detail)
        if was_read and self.breaker.health(host).good_url:
            raise RunFailed(reason, detail)
        return None

    def _follow(self, entry: Entry, scan: Scan, trail: int) -> None:
        self.ledger.note_landing(entry)
        self.ledger.add(sources.linked(entry, scan, trail, self.ledger.frontier))

    def _listing_read(self, entry: Entry, listing: Listing) -> None:
        ledger = self.ledger
        if entry.kind == Kind.START and entry.url.endswith("/"):  # the pages of /blog/feed/ lie in /blog/
            ledger.frontier.move_root(entry.found_on, ledger.slice.site.root(entry.url.rstrip("/")))
        ledger.note_landing(entry)
        ledger.add(sources.listed(entry, listing, with_dates=ledger.revisits.has_intervals))
        count = len(listing.pages) + len(listing.listings)
        cut = ", which is the limit; any more were left out" if count >= MAX_LISTED_URLS else ""
        ledger.settle(entry, Reason.LISTING_READ, f"{count:,} URLs{cut}")

    def _failed(self, visit: Visit, error: PageError) -> None:
        entry, ledger = visit.entry, self.ledger
        status = visit.reply.status if visit.reply else 0
        if status == 429 or (status == 503 and not entry.attempts):  # a page that is always 503 says nothing of load
            self.gate.pace.slow_down()
        guessed = not entry.found_on and error.reason not in (Reason.BAD_LISTING, Reason.TOO_LARGE)
        if entry.kind == Kind.LISTING and (guessed or error.reason is Reason.NO_LISTING):
            return ledger.settle(entry, Reason.NO_LISTING, error.detail)
        if not may_pass(error):
            if status:
                self.breaker.answered(entry.host)
            if error.reason in (Reason.NOT_FOUND, Reason.BOT_CHALLENGE, Reason.ACCESS_DENIED):
                ledger.traps.count(lead(entry), new=False)
            return ledger.settle(entry, error.reason, error.detail, gone=error.reason is Reason.NOT_FOUND)

        told_when = visit.reply is not None and visit.reply.retry_after is not None
        suspicious = error.reason in UNREACHABLE or (
            error.reason in OVERLOADED and not entry.attempts and not told_when
        )
        untried = not self.breaker.health(entry.host).good_url
        first_contact = entry.kind == Kind.START and len(ledger.slice.site.start_urls) == 1 and not told_when
        if untried and error.reason is not Reason.BAD_REPLY and (first_contact or self.breaker.is_open(entry.host)):
            return self.host_failed(entry, error, visit.seconds)
        if suspicious:
            self.breaker.failed(entry.host, visit.seconds)
        # Silence costs the whole reply time, so it counts double.
        entry.attempts += 2 if error.reason is Reason.NO_ANSWER else 1
        if entry.attempts < settings.MAX_ATTEMPTS:
            return ledger.retry(entry, settings.RETRY_SECONDS * 2 ** (entry.attempts - 1))
        return ledger.settle(entry, error.reason, error.detail)
