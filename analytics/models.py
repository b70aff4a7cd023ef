import uuid

from django.db import models
from django.utils import timezone

from sites import validators
from sites.secrets import SecretField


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


class SavedRecipe(models.Model):
    """The options of a dataset under a name, to be built on request or on a schedule."""

    name = models.SlugField(max_length=100, unique=True)
    options = models.JSONField(default=dict)  # those that are set, without secrets
    place = SecretField()  # the URL in the option `to`, with its keys
    next_build_at = models.DateTimeField(null=True)
    changed_at = models.DateTimeField(auto_now=True)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class EvaluationSet(models.Model):
    """Texts that must not be trained on. They are kept here, so that every worker has them."""

    name = models.CharField(max_length=120, unique=True)
    digest = models.CharField(max_length=64)  # of the texts
    texts = models.PositiveIntegerField()
    words = models.PositiveIntegerField()
    content = models.BinaryField()  # a Parquet table, with each text and its row in the file
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Dataset(models.Model):
    """One build of a recipe. It lies in crawlmgr's storage, or in a place to which a takedown can only point."""

    class Status(models.TextChoices):
        BUILDING = "building"
        READY = "ready"
        FAILED = "failed"
        CANCELLED = "cancelled"
        WITHDRAWN = "withdrawn"  # it holds what has been taken down since

    recipe = models.ForeignKey(SavedRecipe, models.SET_NULL, null=True, related_name="datasets")
    status = models.CharField(max_length=10, choices=Status, default=Status.READY)
    detail = models.TextField(blank=True, help_text="Why it is not ready, or what a loader must know of it.")
    destination = models.TextField()  # without secrets
    place = SecretField()  # its URL; none if it lies in crawlmgr's storage, or an earlier version wrote it
    marker = models.CharField(max_length=32, blank=True)  # names its hidden folder in the place, until that is removed
    folder = models.CharField(max_length=32, blank=True)  # a name for the files of its latest attempt
    is_listed = models.BooleanField(default=True)  # unlike one that only chooses the records of a single file
    sites = models.JSONField(default=list)  # slugs
    snapshots = models.JSONField(default=list)
    takedowns = models.JSONField(default=dict)  # by each site's id, how many had touched it
    settings = models.JSONField(default=dict)
    manifest = models.TextField(blank=True)  # as in its file
    pieces = models.JSONField(default=list)  # see `datasets.build.pieces`
    records = models.PositiveBigIntegerField(default=0)
    size = models.PositiveBigIntegerField(default=0, help_text="In bytes.")
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.destination

    @property
    def is_stored_here(self) -> bool:
        """An earlier version's has no folder, and always lies elsewhere."""
        return not self.place and bool(self.folder or not self.records)

    @classmethod
    def listed(cls) -> "models.QuerySet[Dataset]":
        return cls.objects.filter(is_listed=True).defer("manifest", "pieces")


class CachedWork(models.Model):
    """A file of a build that a later one can use again: judged records, or compared ones."""

    owner = models.CharField(max_length=100)  # a recipe or a place, whose next build takes this one's room
    folder = models.CharField(max_length=32)  # of the attempt that made or used it
    key = models.CharField(max_length=32)  # a hash of all that shaped it
    site_id = models.BigIntegerField(default=0)  # none for compared records, which hold no text
    takedowns = models.PositiveIntegerField(default=0)  # that had touched the site
    first = models.BigIntegerField(default=0)  # of its records' addresses
    last = models.BigIntegerField(default=0)
    name = models.CharField(max_length=255)
    size = models.BigIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["key", "site_id", "first"])]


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
