"""What people ask for, and jobs build."""

from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone


class Export(models.Model):
    """A file of published records, kept for a day."""

    class Status(models.TextChoices):
        BUILDING = "building"
        READY = "ready"
        FAILED = "failed"

    LIFE = timedelta(days=1)

    site_ids = models.JSONField(default=list)
    label = models.CharField(max_length=100, help_text="The site's slug, or how many sites it holds.")
    format = models.CharField(max_length=20)
    dataset_id = models.BigIntegerField(null=True)  # whose job builds it, if it was asked for with a recipe's options
    status = models.CharField(max_length=10, choices=Status, default=Status.BUILDING)
    requested_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    name = models.CharField(max_length=255, blank=True)  # in storage: of the folder of its parts, or else of its file
    parts = models.JSONField(default=list)  # each one's name, and how many of its bytes belong to the export
    size = models.PositiveBigIntegerField(default=0, help_text="In bytes.")
    count = models.PositiveBigIntegerField(default=0, help_text="Records, or pages in a WARC file.")
    detail = models.TextField(blank=True, help_text="Why it failed, or what it lacks.")

    def __str__(self) -> str:
        return f"{self.label}.{self.format}"

    @property
    def expires_at(self) -> datetime | None:
        return self.finished_at and self.finished_at + self.LIFE


class Capture(models.Model):
    """A reply in an archive that is being imported. It is kept until its site's run has taken it over."""

    source_import = models.CharField(max_length=32)
    authority = models.CharField(max_length=261)
    site_id = models.BigIntegerField(default=0)  # none until its run starts, or if its host is left out
    key = models.UUIDField(db_index=True)  # of the import and the URL
    url = models.TextField()
    fetched_at = models.DateTimeField()
    reason = models.CharField(max_length=30, blank=True)  # why it is no page
    detail = models.TextField(blank=True)
    digest = models.CharField(max_length=32, blank=True)
    file = models.CharField(max_length=100, blank=True)  # in storage, where its page waits as a WARC record
    offset = models.PositiveBigIntegerField(default=0)
    length = models.PositiveIntegerField(default=0)
    body_bytes = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["source_import", "authority"]), models.Index(fields=["site_id", "id"])]
