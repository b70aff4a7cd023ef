"""Concluding what a visit means for its entry, and for the health of its host."""

from dataclasses import dataclass

from django.conf import settings

from crawlmgr.engine.limits import MAX_REDIRECTS
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy.traps import Traps
from crawlmgr.engine.replies import REDIRECTS
from sites.models import Site
from stages.crawling import probes
from stages.crawling.breaker import OVERLOADED, UNREACHABLE, Breaker, may_pass
from stages.crawling.frontier import lead
from stages.crawling.gate import HostGate
from stages.crawling.results import Fetched, Listed, NoPage, Redirected, Result, Retry, Reused
from stages.crawling.revisits import has_intervals
from stages.crawling.visits import Visit
from stages.models import Entry


@dataclass
class Concluder:
    site: Site
    gate: HostGate
    breaker: Breaker
    traps: Traps

    def conclude(self, visit: Visit) -> Result:
        """Raises `Park` or `HostDown` if the fault is the host's, which uses up none of the entry's attempts."""
        entry, reply, page = visit.entry, visit.reply, visit.page
        if visit.error or reply is None:
            return self._failed(visit, visit.error or PageError(Reason.BAD_REPLY))
        self.breaker.answered(entry.host, "" if reply.status in REDIRECTS else entry.url)
        if visit.not_modified and page and visit.stored:
            self.traps.count(lead(entry), new=not page.trail)
            return Reused(page, visit.stored, Reason.NOT_MODIFIED)
        if target := reply.location if reply.status in REDIRECTS else visit.scan.moved_to:
            if entry.hops >= MAX_REDIRECTS:
                return NoPage(Reason.TOO_MANY_REDIRECTS, f"more than {MAX_REDIRECTS}")
            if probes.is_guess(entry) and (entry.hops >= probes.MAX_HOPS or not probes.may_lead_to(target)):
                return NoPage(Reason.NO_LISTING, f"it redirects to {target}")
            return Redirected(target, reply.status)
        if visit.listing:
            return Listed(visit.listing, with_dates=has_intervals(self.site))
        trail = self.traps.observe(lead(entry), visit.scan.lines)
        return Fetched(visit, page.trail if page and page.digest == visit.digest else trail)

    def _failed(self, visit: Visit, error: PageError) -> Result:
        entry, status = visit.entry, visit.reply.status if visit.reply else 0
        if status == 429 or (status == 503 and not entry.attempts):  # a page that is always 503 says nothing of load
            self.gate.pace.slow_down()
        may_exist = may_pass(error) or error.reason in (Reason.BAD_LISTING, Reason.TOO_LARGE, Reason.TIMED_OUT)
        if error.reason is Reason.NO_LISTING or (probes.is_guess(entry) and not may_exist):
            return NoPage(Reason.NO_LISTING, error.detail)
        if probes.is_guess(entry) and may_pass(error):
            return self._guess_failed(entry, error)
        if may_pass(error):
            return self._may_pass(visit, error)
        if status:
            self.breaker.answered(entry.host)
        if error.reason in (Reason.NOT_FOUND, Reason.BOT_CHALLENGE, Reason.ACCESS_DENIED):
            self.traps.count(lead(entry), new=False)
        return NoPage(error.reason, error.detail)

    def _guess_failed(self, entry: Entry, error: PageError) -> Result:
        """Some servers fail on every path that they do not know, so this says little of the host, and is tried less."""
        entry.attempts += 2 if error.reason is Reason.NO_ANSWER else 1
        if entry.attempts < min(2, settings.MAX_ATTEMPTS):
            return Retry(settings.RETRY_SECONDS)
        return NoPage(error.reason, error.detail)

    def _may_pass(self, visit: Visit, error: PageError) -> Result:
        entry, reason = visit.entry, error.reason
        has_retry_after = visit.reply is not None and visit.reply.retry_after is not None
        untried = not self.breaker.health(entry.host).good_url
        first_contact = entry.kind == Entry.Kind.START and len(self.site.start_urls) == 1 and not has_retry_after
        if untried and reason is not Reason.BAD_REPLY and (first_contact or self.breaker.is_open(entry.host)):
            self.breaker.trip(entry.host, error, visit.seconds)
        if reason in UNREACHABLE or (reason in OVERLOADED and not entry.attempts and not has_retry_after):
            self.breaker.failed(entry.host, visit.seconds)
        entry.attempts += 2 if reason is Reason.NO_ANSWER else 1  # silence costs the whole reply time
        if entry.attempts < settings.MAX_ATTEMPTS:
            return Retry(settings.RETRY_SECONDS * 2 ** (entry.attempts - 1))
        return NoPage(reason, error.detail)
