"""What has been taken down or deleted, and what is kept in order to find it and to tell of it."""

from django.db import models
from django.utils import timezone

from stages.models.runs import File


class Tombstone(models.Model):
    """A URL or domain that has been taken down. It is never fetched or given out again."""

    class Relation(models.TextChoices):
        EXACT = "exact", "an exact duplicate of"
        NEAR = "near", "a near duplicate of"
        ALIAS = "alias", "another address of"

    target = models.CharField(max_length=2048, unique=True)
    is_domain = models.BooleanField(default=False)
    copy_of = models.ForeignKey("self", models.CASCADE, null=True, related_name="copies")
    relation = models.CharField(max_length=10, choices=Relation, blank=True, help_text="To `copy_of`.")
    everywhere = models.BooleanField(default=True, help_text="Exact duplicates on other sites stay away too.")
    sites = models.JSONField(default=list, help_text="The slugs of the sites that had stored it or a copy.")
    records = models.PositiveIntegerField(null=True, help_text="How many published records went, with the copies.")
    note = models.TextField(blank=True)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    purged_at = models.DateTimeField(null=True, help_text="When the last stored copy was gone.")
    old_versions = models.TextField(blank=True, help_text="Why a versioned bucket may still hold it.")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.target


class Fingerprint(models.Model):
    """One version of a record that was taken down, by which its copies are known. It holds no text."""

    tombstone = models.ForeignKey(Tombstone, models.CASCADE, related_name="fingerprints")
    source = models.CharField(max_length=100)  # its site's slug, which outlasts the site
    record_id = models.CharField(max_length=32)
    url = models.TextField()
    content_hash = models.CharField(max_length=64, db_index=True)
    signature = models.BinaryField(default=b"")  # with one, its near duplicates on the same site stay away too
    everywhere = models.BooleanField(default=False)  # its exact duplicates stay away on every site

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["source", "record_id", "content_hash", "tombstone"], name="one_fingerprint_a_version"
            )
        ]


class WithheldBody(models.Model):
    """A stored page that turned out to hold a copy of something taken down. The next purge removes it."""

    file = models.ForeignKey(File, models.CASCADE, related_name="+")
    url = models.TextField()


class Trace(models.Model):
    """Says that a file holds a URL, a domain or a content hash, so that a takedown reads no other file."""

    pk = models.CompositePrimaryKey("digest", "file_id")
    digest = models.BigIntegerField()
    file = models.ForeignKey(File, models.CASCADE, related_name="+")


class Removal(models.Model):
    """A record that has left snapshots that were published with it. The change feed tells of it from here."""

    site_id = models.BigIntegerField()  # no foreign key, since the site may be gone too
    record_id = models.CharField(max_length=32)
    url = models.TextField()
    first_snapshot = models.BigIntegerField()
    last_snapshot = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site_id", "record_id"], name="one_removal_a_record")]


class DeletedSite(models.Model):
    """Its rows are gone. A job notes its records for the change feed, and then empties its folder."""

    folder = models.CharField(max_length=255)
    deleted_at = models.DateTimeField(default=timezone.now)
    site_id = models.BigIntegerField(null=True)
    slug = models.CharField(max_length=100, blank=True)
    start_urls = models.JSONField(default=list)
    tags = models.JSONField(default=list)
    runs = models.JSONField(default=dict)  # by id, when each was over
    snapshots = models.JSONField(default=list)  # the published ones, oldest first: id, run, time, manifest
    files = models.JSONField(default=list)  # in which those have their records
    noted = models.PositiveIntegerField(default=0)  # how many of those have their records in `Removal`
    emptied_at = models.DateTimeField(null=True)
