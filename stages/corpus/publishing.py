"""Publishing moves one pointer. A snapshot from a degraded run is held back until a good run or a person's approval."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce
from django.dispatch import Signal

from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Refused
from sites.models import Site
from stages.execution import fates, runs
from stages.models import Fate, Page, Run, SiteState, Snapshot

FAILED_RUNS = 3
FAILING_FOR = timedelta(days=30)

# The run could not read the page. A limit or a trap, on the other hand, says nothing about it.
_UNREAD = [
    *(reason for reason in fates.FAILURES if reason is not Reason.BODY_MISSING),
    *(Reason.REDIRECTED, Reason.UNWANTED_TYPE, Reason.NO_TEXT, Reason.SOFT_404),
    *(Reason.LOGIN_WALL, Reason.CONSENT_WALL, Reason.EMPTY_SHELL, Reason.INVALID_RECORD, Reason.NO_ITEMS),
    *(Reason.STAND_IN, Reason.TAKEN_DOWN),
]

published = Signal()  # with `snapshot`, inside the transaction that publishes it


def publish(snapshot: Snapshot) -> None:
    """Call this in a transaction."""
    snapshot.published_at = database.now()
    snapshot.save(update_fields=["published_at", "approved_by"])
    SiteState.objects.filter(site_id=snapshot.site_id).update(published=snapshot, held=None)
    Page.objects.filter(site=snapshot.site_id, gone_in=snapshot.run_id).delete()
    published.send(Snapshot, snapshot=snapshot)


def hold(snapshot: Snapshot) -> None:
    SiteState.objects.filter(site_id=snapshot.site_id).update(held=snapshot)


def approve(site: Site, by: str, snapshot_id: int | None = None) -> Snapshot:
    """Publish the held snapshot, if it is the one named. From then on the site is judged by it alone."""
    with database.writing():
        state = SiteState.objects.filter(site=site).first()
        if state:
            runs.lock(state.latest_run_id)  # as `dedupe` does, which may be about to replace it
            state.refresh_from_db()
        if state is None or state.held is None:
            raise Refused(f"{site.slug} has no snapshot that is held back")
        if snapshot_id not in (None, state.held_id):
            raise Refused(
                f"nothing was published: {site.slug} now holds back {state.held} of run {state.held.run_id}, "
                f"and not snapshot {snapshot_id}; look at that one first"
            )
        state.held.approved_by = by
        publish(state.held)
        SiteState.objects.filter(site=site).update(alerted=False)
    return state.held


def unread_pages(run: Run) -> Iterator[QuerySet[Page]]:
    """The pages with records that this run tried and failed to read, some hundreds at a time."""
    unread = Fate.objects.filter(run=run, stage__in=["fetch", "extract"], reason__in=_UNREAD)
    for rows in database.in_pieces(unread, "entry__url", size=500):
        yield Page.objects.filter(key__in=[Page.key_for(run.site_id, url) for _, url in rows], records__gt=0)


def failing_too_long(run: Run) -> set[int]:
    """Pages that have now failed often enough to be removed, if this run is healthy."""
    found = set()
    for pages in unread_pages(run):
        old = pages.filter(failing_since__lte=database.now() - FAILING_FOR).values_list(
            "id", "failed_runs", "failed_in"
        )
        found |= {pk for pk, failed_runs, failed_in in old if failed_runs + (failed_in != run.pk) >= FAILED_RUNS}
    return found


def count_failures(run: Run, given_up: set[int]) -> None:
    """After a healthy run, in its transaction."""
    still_failing: set[int] = set()
    for pages in unread_pages(run):
        still_failing.update(pages.values_list("id", flat=True))
        pages.exclude(failed_in=run.pk).update(
            failed_runs=F("failed_runs") + 1, failed_in=run.pk, failing_since=Coalesce("failing_since", database.now())
        )
    visited = run.site.pages.filter(failed_runs__gt=0, checked_at__gte=run.created_at)
    for ids in database.chunks(set(visited.values_list("id", flat=True)) - still_failing):
        Page.objects.filter(id__in=ids).update(failed_runs=0, failed_in=None, failing_since=None)
    for ids in database.chunks(given_up):
        Page.objects.filter(id__in=ids).delete()
