"""Tells a crawl's webhook that it has started, of each page, and how it ended."""

import hashlib
import hmac
import json
import logging
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils.crypto import salted_hmac

from analytics.agents.firecrawl import crawls
from analytics.models import AgentCrawl
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.politeness import NoDelay
from crawlmgr.engine.net.session import Session
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Request
from sites.secrets import reveal
from stages.execution.jobs.contract import JobSlice
from stages.models import Run

log = logging.getLogger(__name__)

SECONDS = 10
MAX_ATTEMPTS = 7  # over about half an hour

_LAST = 2**31 - 1  # what has been told once the end has


def secret_of(user_id: int) -> str:
    return salted_hmac("crawlmgr.firecrawl", str(user_id), algorithm="sha256").hexdigest()


def tell(slice: JobSlice) -> None:
    """An event may come twice after a kill, with the same `webhookId`."""
    if not (crawl := AgentCrawl.objects.filter(pk=slice.unit).select_related("run__site").first()):
        return
    hook, row = json.loads(reveal(crawl.webhook)), AgentCrawl.objects.filter(pk=crawl.pk)
    with closing(
        Session(NoDelay(), Access(settings.USER_AGENT, settings.AGENTS_ALLOW_PRIVATE), settings.LIMITS)
    ) as session:
        for number, event, values in _events(crawl, with_pages="page" in hook["events"]):
            try:
                if event in hook["events"]:
                    _post(session, crawl, hook, values | {"webhookId": f"{crawl.pk}-{number}"}, event)
            except PageError as error:
                log.warning("Could not tell %s of %s: %s", urls.origin(hook["url"]), crawl.run, error)
                wait = timedelta(seconds=settings.RETRY_SECONDS * 4**crawl.attempts)
                again = database.now() + wait if crawl.attempts + 1 < MAX_ATTEMPTS else None
                with slice.transaction():
                    row.update(attempts=crawl.attempts + 1, tell_at=again)
                return
            with slice.saving():
                row.update(told=number + 1, attempts=0)
            crawl.attempts = 0
    with slice.transaction():  # the end of the run makes it due again
        has_just_ended = (
            not crawl.run.is_finished and Run.objects.select_for_update(no_key=True).get(pk=crawl.run_id).is_finished
        )
        row.update(tell_at=database.now() if has_just_ended else None)


def _events(crawl: AgentCrawl, *, with_pages: bool) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """Those that are still to be told, each with its number."""
    if not crawl.told:
        yield 0, "started", {}
    if not crawl.run.is_finished or crawl.told >= _LAST:
        return
    skip = max(crawl.told - 1, 0)
    while with_pages and (found := crawls.results(crawl, skip)[0]):
        yield from ((number, "page", {"data": [one]}) for number, one in enumerate(found, skip + 1))
        skip += len(found)
    if crawl.run.status == Run.Status.SUCCEEDED:
        yield _LAST - 1, "completed", {}
    else:
        yield _LAST - 1, "failed", {"success": False, "error": crawl.run.cause or "It was cancelled."}


def _post(session: Session, crawl: AgentCrawl, hook: dict[str, Any], values: dict[str, Any], event: str) -> None:
    kind = f"{'batch_scrape' if crawl.is_batch else 'crawl'}.{event}"
    body = json.dumps(
        {"success": True, "type": kind, "id": str(crawl.pk), "data": [], "metadata": hook["metadata"]} | values
    ).encode()
    signature = hmac.new(secret_of(crawl.user_id).encode(), body, hashlib.sha256).hexdigest()
    headers = hook["headers"] | {"Content-Type": "application/json", "X-Firecrawl-Signature": f"sha256={signature}"}
    database.let_go()
    if (
        not 200
        <= (status := session.exchange(Request(hook["url"], "POST", headers, body, seconds=SECONDS)).status)
        < 300
    ):
        raise PageError(Reason.SERVER_ERROR if status >= 500 else Reason.CLIENT_ERROR, f"HTTP {status}")
