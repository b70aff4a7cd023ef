import uuid

from django.db import models
from django.utils import timezone

from sites import validators


class SavedQuery(models.Model):
    """A query under a name, for everyone to run."""

    name = models.CharField(max_length=100, unique=True, validators=[validators.storable])
    query = models.JSONField()
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "saved queries"

    def __str__(self) -> str:
        return self.name


class Dataset(models.Model):
    """A sharded export. It lies outside crawlmgr's storage, so a takedown can only point to it."""

    destination = models.TextField()  # without secrets
    sites = models.JSONField(default=list)  # slugs
    snapshots = models.JSONField(default=list)
    settings = models.JSONField(default=dict)
    records = models.PositiveBigIntegerField(default=0)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.destination


class DatasetPages(models.Model):
    """Which pages of a host went into a dataset. Its snapshots may be long gone when a takedown asks."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="pages")
    host = models.CharField(max_length=255, db_index=True)
    digests = models.BinaryField()  # of the URL keys, 8 bytes each


class SiteToForget(models.Model):
    """A deleted site whose documents are still to be removed from MongoDB."""

    name = models.CharField(max_length=255)
    deleted_at = models.DateTimeField(default=timezone.now)


class Epoch(models.Model):
    """A moment at which the feed looked at what the sites had published. A cursor names one."""

    number = models.BigIntegerField(primary_key=True)
    token = models.CharField(max_length=16)  # by which a cursor from another installation is known
    created_at = models.DateTimeField(default=timezone.now)


class FeedEntry(models.Model):
    """What a site had published, from one epoch until before another."""

    site_id = models.BigIntegerField()  # no foreign keys, since sites and snapshots go while cursors stay
    slug = models.CharField(max_length=100)
    tags = models.JSONField()
    snapshot_id = models.BigIntegerField()
    state = models.CharField(max_length=32)
    since = models.BigIntegerField(db_index=True)
    until = models.BigIntegerField(null=True, db_index=True)


class SearchTable(models.Model):
    """A table of the search index. Readers see the version that is named here, whatever a writer is doing."""

    name = models.CharField(max_length=20, primary_key=True)
    folder = models.CharField(max_length=100)
    layout = models.CharField(max_length=32)  # a hash of all that shapes its rows
    version = models.BigIntegerField(default=0)  # 0 until it has rows


class IndexedSite(models.Model):
    """How far a table has followed a site."""

    table = models.ForeignKey(SearchTable, models.CASCADE, related_name="sites")
    site_id = models.BigIntegerField()  # no foreign key, since its rows must still be removed when the site is gone
    state = models.CharField(max_length=32, blank=True)  # empty while it has only a part of the site's changes
    languages = models.JSONField(default=dict)  # its chunks by language

    class Meta:
        constraints = [models.UniqueConstraint(fields=["table", "site_id"], name="one_row_an_indexed_site")]


class AgentCrawl(models.Model):
    """A crawl or a batch that was started through Firecrawl's API. Its site is temporary."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.OneToOneField("stages.Run", models.CASCADE, related_name="+")
    is_batch = models.BooleanField(default=False)
    formats = models.JSONField()
    expires_at = models.DateTimeField()
    webhook = models.TextField(blank=True)  # as JSON, and sealed, since its URL and headers may hold secrets
    user_id = models.BigIntegerField()  # whose secret signs it
    told = models.PositiveIntegerField(default=0)  # of its events, in their order
    attempts = models.PositiveSmallIntegerField(default=0)  # at the next
    tell_at = models.DateTimeField(null=True, db_index=True)
