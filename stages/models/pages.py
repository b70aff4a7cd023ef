"""What lasts from run to run: pages, snapshots, and the pointer that publishes one."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import models
from django.utils import timezone

from crawlmgr.db import database, inserting
from crawlmgr.engine import urls
from sites.models import Site
from stages.models.runs import File, Run, reason_choices


class Page(models.Model):
    """What is known of one URL of a site."""

    RECORD_FIELDS = ("records_digest", "records_file_id", "records_row", "records", "media_file_id")
    REMEMBERED = (*RECORD_FIELDS, "body_length")

    site = models.ForeignKey(Site, models.CASCADE, related_name="pages")
    key = models.UUIDField(unique=True)
    url = models.TextField()
    found_on = models.TextField(blank=True)
    depth = models.PositiveIntegerField(default=0)
    trail = models.PositiveIntegerField(default=0)
    led_to_record = models.BooleanField(default=False)
    rank = models.PositiveSmallIntegerField(default=0)  # from 0 to 9, by PageRank; the higher are fetched first
    failed_runs = models.PositiveIntegerField(default=0)  # healthy runs in a row that could not read it
    failed_in = models.BigIntegerField(null=True)  # the last of them, so that a rerun does not count twice
    failing_since = models.DateTimeField(null=True)

    etag = models.TextField(blank=True)
    last_modified = models.TextField(blank=True)
    opt_outs = models.TextField(blank=True)  # what the site's own files reserved of it at the time
    licences = models.JSONField(null=True)  # the RSL documents that it links to, if any
    checked_at = models.DateTimeField()  # the last reply that held it, or said that it is unchanged
    reply_seconds = models.FloatField(default=0)
    digest = models.CharField(max_length=32)  # of the body, and of the headers that bear on its records

    body_file = models.ForeignKey(File, models.SET_NULL, null=True, related_name="+")
    body_offset = models.PositiveBigIntegerField(default=0)
    body_length = models.PositiveIntegerField(default=0)
    links_file = models.ForeignKey(File, models.SET_NULL, null=True, related_name="+")
    links_row = models.PositiveIntegerField(default=0)

    extracted_digest = models.CharField(max_length=32, blank=True)  # the body that was last extracted
    settings_hash = models.CharField(max_length=32, blank=True)  # and the settings that were used
    template = models.CharField(max_length=16, null=True)  # noqa: DJ001  # the digest of the site's template, if it had one
    reason = models.CharField(max_length=30, blank=True, choices=reason_choices)  # and how that went
    detail = models.TextField(blank=True)

    records_digest = models.CharField(max_length=32, blank=True)  # the body that its records came from
    records_file = models.ForeignKey(File, models.RESTRICT, null=True, related_name="+")
    records_row = models.PositiveIntegerField(default=0)
    records = models.PositiveIntegerField(default=0)
    invalid = models.PositiveIntegerField(default=0)  # records that broke the field rules
    faults = models.JSONField(null=True)  # their numbers by fault, if there are any
    media_file = models.ForeignKey(File, models.SET_NULL, null=True, related_name="+")  # if it is an image or video
    withheld = models.BooleanField(default=False)  # its body holds a record that was taken down, so it is not kept

    # A run changes nothing lasting until it is published.
    gone_in = models.BigIntegerField(null=True)  # the run that found it gone; it is deleted if that is published
    undo: Any = models.JSONField(null=True)  # its records as a snapshot was published with them; see `remember`

    def __str__(self) -> str:
        return self.url

    @staticmethod
    def key_for(site_id: int, url: str) -> UUID:
        return UUID(urls.digest("site", site_id, urls.key(url)))

    @staticmethod
    def save_all(pages: list["Page"], fields: list[str]) -> None:
        """An upsert, which is many times faster than `bulk_update`."""
        inserting.insert(pages, "key", update=fields)

    @staticmethod
    def mark_gone(site_id: int, gone: Iterable[str], run_id: int | None) -> None:
        """Or, with no run, take the mark off."""
        for keys in database.chunks(Page.key_for(site_id, url) for url in gone):
            Page.objects.filter(key__in=keys).update(gone_in=run_id)

    def remember(self, published_id: int | None) -> None:
        """Call this before changing its body or records. The note lapses when the site publishes another snapshot."""
        if published_id and not self.has_changed_since(published_id):
            self.undo = {"snapshot": published_id} | {name: getattr(self, name) for name in self.REMEMBERED}

    def has_changed_since(self, published_id: int | None) -> bool:
        return self.undo is not None and self.undo["snapshot"] == published_id

    def is_extracted_with(self, settings_hash: str) -> bool:
        return (self.extracted_digest, self.settings_hash) == (self.digest, settings_hash)


class Snapshot(models.Model):
    """A site's records at one time, with the duplicates marked. It never changes."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="snapshots")
    run = models.ForeignKey(Run, models.RESTRICT, related_name="snapshots")
    format = models.PositiveSmallIntegerField()
    manifest = models.ForeignKey(File, models.RESTRICT, related_name="+")
    records = models.PositiveIntegerField()
    duplicates = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    figures = models.JSONField(default=dict)  # by which later runs are judged
    concerns = models.JSONField(default=list)  # why it was held back
    published_at = models.DateTimeField(null=True)
    approved_by = models.CharField(max_length=150, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"snapshot {self.pk}"


class SiteState(models.Model):
    """Where a site's crawling stands. A site that has never run has none."""

    site = models.OneToOneField(Site, models.CASCADE, primary_key=True, related_name="state")
    latest_run = models.OneToOneField(Run, models.RESTRICT, related_name="latest_of")
    published = models.OneToOneField(Snapshot, models.RESTRICT, null=True, related_name="published_for")
    held = models.OneToOneField(Snapshot, models.RESTRICT, null=True, related_name="held_for")
    alerted = models.BooleanField(default=False)  # since its last good run
    takedowns = models.PositiveIntegerField(default=0)  # by which a build notices that one has overtaken it


class BackupPlace(models.Model):
    """Somewhere that a backup went, so that a takedown can reach it. The URL is without its keys."""

    url = models.CharField(max_length=1000, primary_key=True)
    newest_at = models.DateTimeField(null=True)  # when its newest whole backup was taken
    is_told = models.BooleanField(default=True)  # False while the tombstones could not be written beside its backups

    def __str__(self) -> str:
        return self.url
