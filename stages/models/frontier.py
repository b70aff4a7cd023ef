"""A run's own queue of URLs, and what became of each."""

from uuid import UUID

from django.db import models
from django.utils import timezone

from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import Reason
from stages.models.runs import Run, reason_choices
from stages.models.templates import SiteTemplate

QUICK_DELAY = 0.1  # below this, a site's batches are extracted as they come


class Batch(models.Model):
    """Pages that `fetch` committed together, and that `extract` takes together."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="batches")
    pages = models.PositiveIntegerField()
    extracted = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)


class Entry(models.Model):
    """A URL in a run's frontier."""

    class Kind(models.IntegerChoices):
        """In the order in which they are taken. A start URL's redirects are of its kind."""

        START = 0
        LISTING = 1
        PAGE = 2

    class Status(models.IntegerChoices):
        WAITING = 0
        IN_FLIGHT = 1
        SET_ASIDE = 2  # it looks like a trap, unless something still proves otherwise
        SETTLED = 3
        REFUSED = 4  # never queued

    run = models.ForeignKey(Run, models.CASCADE, related_name="entries", db_index=False)
    key = models.UUIDField(unique=True)  # one column for run and URL stays fast under stale statistics
    url = models.TextField()
    host = models.CharField(max_length=255)
    kind = models.PositiveSmallIntegerField(choices=Kind)
    status = models.PositiveSmallIntegerField(choices=Status)
    source = models.CharField(max_length=30, choices=reason_choices)
    found_on = models.TextField(blank=True)
    priority = models.IntegerField(default=0)
    rank = models.PositiveSmallIntegerField(default=0)  # its page's, which orders entries of one priority
    depth = models.PositiveIntegerField(default=0)
    hops = models.PositiveSmallIntegerField(default=0)  # redirects that led here
    trail = models.PositiveIntegerField(default=0)  # see crawlmgr.engine.policy.traps
    modified_at = models.DateTimeField(null=True)  # as a sitemap or feed says
    attempts = models.PositiveSmallIntegerField(default=0)
    available_at = models.DateTimeField(null=True)
    suspect = models.BooleanField(default=False)  # it was in flight when a worker died
    batch = models.ForeignKey(Batch, models.DO_NOTHING, null=True, related_name="entries", db_constraint=False)

    class Meta:
        indexes = [
            models.Index(
                fields=["run", "status", "kind", "-hops", "-priority", "-rank", "depth", "id"], name="frontier_order"
            ),
            models.Index(fields=["run", "status"], condition=models.Q(available_at__isnull=False), name="retrying"),
        ]

    def __str__(self) -> str:
        return self.url

    @staticmethod
    def key_for(run_id: int, url: str) -> UUID:
        return Entry.key_of(run_id, urls.key(url))

    @staticmethod
    def key_of(run_id: int, url_key: str) -> UUID:
        return UUID(urls.digest("run", run_id, url_key))


class Fate(models.Model):
    """The outcome of one input of a stage, in the stage's latest attempt."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="fates", db_index=False)
    # No cascade, so that Django can delete a run's rows without loading them.
    entry = models.ForeignKey(Entry, models.DO_NOTHING, related_name="fates", db_constraint=False)
    stage = models.CharField(max_length=30)
    reason = models.CharField(max_length=30, choices=reason_choices)
    detail = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["run", "stage", "reason", "id"], name="fates_by_reason")]

    def __str__(self) -> str:
        return Reason(self.reason).told(self.detail)


class Checkpoint(models.Model):
    """What one slice of `discover` or `fetch` hands on to the next."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True)
    roots = models.JSONField(default=dict)  # by start URL, for those that have moved
    landed = models.JSONField(default=list)  # the origins on which a start URL was read
    seeded = models.JSONField(default=list)  # the origins whose sitemaps are in the frontier
    probed = models.JSONField(default=list)  # the origins on which other names for a sitemap have been considered
    vain = models.JSONField(default=dict)  # by URL, when an earlier run guessed at a listing there and found none
    start_listings = models.JSONField(default=list)  # the listings that a start URL is or leads to
    known_pages_added = models.BooleanField(default=False)
    listings = models.PositiveIntegerField(default=0)
    feeds = models.PositiveIntegerField(default=0)
    cookies = models.JSONField(default=list)
    hosts = models.JSONField(default=dict)  # the circuit breaker's state
    traps = models.BinaryField(default=b"")
    template = models.ForeignKey(
        SiteTemplate, models.SET_NULL, null=True, related_name="checkpoints"
    )  # set by `extract`
