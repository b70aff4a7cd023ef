"""A crawl or a batch is an ordinary run of a temporary site."""

import json
import secrets
from datetime import timedelta
from typing import Any

from django.db.models import Q

from analytics.agents import sites
from analytics.agents.firecrawl import documents
from analytics.models import AgentCrawl
from crawlmgr.accounts import audit
from crawlmgr.accounts.models import User
from crawlmgr.db import database
from crawlmgr.engine import warc
from crawlmgr.engine.outcomes import Outcome, Reason, pages_used
from sites.secrets import seal
from stages import operations
from stages.corpus import snapshots
from stages.execution.jobs import lifecycle
from stages.files import bodies
from stages.models import Entry, Fate, Run, Snapshot

LIFE = timedelta(days=1)
PAGE_DOCUMENTS, PAGE_CHARACTERS = 100, 10_000_000
MAX_ERRORS = 10_000
WEBHOOKS, EXPIRY = "agent_webhooks", "temporary_sites"  # kinds of job

_BODY = ("body_file", "body_offset", "body_length")
_NO_ERRORS = (
    Reason.REDIRECTED,
    Reason.PAGE_LIMIT,
    Reason.CANCELLED,
    Reason.LISTING_READ,
    Reason.FOLLOW_ONLY,
    Reason.TRAP,
)


def start(
    user: User, start_urls: list[str], options: dict[str, Any], formats: list[str], webhook: object, *, is_batch: bool
) -> AgentCrawl:
    site, now = sites.unsaved(user, start_urls, options), database.now()
    site.complete()
    site.slug, site.expires_at = f"{site.slug}-{secrets.token_hex(3)}", now + LIFE  # the plain slug stays free
    with database.writing():
        site.save()
        [run] = operations.run_now([site], str(user))
        audit.log(user, "started a batch" if is_batch else "started a crawl", ", ".join(start_urls)[:2000], [site.slug])
        hook = {"webhook": seal(json.dumps(webhook)), "tell_at": now} if webhook else {}
        lifecycle.request(EXPIRY)
        lifecycle.request(WEBHOOKS)
        return AgentCrawl.objects.create(
            run=run, is_batch=is_batch, formats=formats, expires_at=site.expires_at, user_id=user.pk, **hook
        )


def status_of(run: Run) -> str:
    names: dict[str, str] = {
        Run.Status.SUCCEEDED: "completed",
        Run.Status.FAILED: "failed",
        Run.Status.CANCELLED: "cancelled",
    }
    return names.get(run.status, "scraping")


def progress(run: Run) -> tuple[int, int]:
    """The pages that are done, and all that are known to come."""
    fetch = run.current_stage_runs()["fetch"]
    done = pages_used(fetch.reasons)
    return done, min(done + fetch.pending, run.site.max_pages)


def results(crawl: AgentCrawl, skip: int, limit: int = PAGE_DOCUMENTS) -> tuple[list[dict[str, Any]], int]:
    """Some documents, and how many there are. A batch gives each URL that was asked for, duplicates too."""
    snapshot = (
        Snapshot.objects.filter(run=crawl.run, published_at__isnull=False).select_related("manifest", "site").first()
    )
    if snapshot is None or not crawl.run.is_finished:
        return [], 0
    rows = (snapshots.visible if crawl.is_batch else snapshots.survivors)(
        snapshot, "records_file", "records_row", *_BODY
    )
    own, found, size = rows.slice(min(skip, len(rows)), limit), [], 0
    asked = _asked_for(crawl.run) if crawl.is_batch else {}
    for record, place in zip(snapshots.records_at(own), own.select(_BODY).to_pylist(), strict=True):
        needs_page = place["body_file"] and documents.OF_THE_PAGE.intersection(crawl.formats)
        stored = [one for _, one in bodies.read([bodies.Location(*place.values())])] if needs_page else []
        reply = warc.read_response(stored[0]) if stored else None
        found.append(documents.document(record, crawl.formats, reply, asked.get(record.url, "")))
        if (size := size + sum(len(one) for one in found[-1].values())) > PAGE_CHARACTERS:
            break
    return found, len(rows)


def errors(run: Run) -> dict[str, list[Any]]:
    """Every page that was requested and gave no document."""
    reasons = [one for one in Reason if one.outcome in (Outcome.FAILED, Outcome.DROPPED) and one not in _NO_ERRORS]
    fates = Fate.objects.filter(
        ~Q(entry__kind=Entry.Kind.LISTING), run=run, stage__in=["fetch", "extract"], reason__in=reasons
    )
    failed, blocked = [], []
    for fate in fates.select_related("entry").order_by("id")[:MAX_ERRORS]:
        if fate.reason == Reason.ROBOTS_FORBIDS:
            blocked.append(fate.entry.url)
        else:
            said = f"{fate}.{sites.advice_on(Reason(fate.reason))}"
            failed.append(
                {
                    "id": str(fate.pk),
                    "timestamp": run.finished_at or run.created_at,
                    "url": fate.entry.url,
                    "code": fate.reason,
                    "error": said,
                }
            )
    return {"errors": failed, "robotsBlocked": blocked}


def _asked_for(run: Run) -> dict[str, str]:
    """The start URL for each URL to which one led."""
    return dict(run.entries.filter(kind=Entry.Kind.START).values_list("url", "found_on"))
