"""What would give the user the site that they probably meant."""

from django.db import models
from django.utils import timezone

from sites.models import Site
from stages.models.runs import Run


class Advice(models.Model):
    """One change of one option. A site has at most one that is open, and nothing applies it but a person."""

    class Kind(models.TextChoices):
        RENDERING = "rendering", "Its pages are built in the browser"
        FOLDER = "folder", "Its pages lie outside the start folder"
        HOST = "host", "Its pages lie on another host"
        PAGE_LIMIT = "page_limit", "The page limit cut off its sitemap"
        EDITIONS = "editions", "It has several versions or translations"
        SCANS = "scans", "Its documents are scans"
        BARREN = "barren", "Most requests gave no records"

    class Status(models.TextChoices):
        OPEN = "open"
        APPLIED = "applied"
        DISMISSED = "dismissed"  # and so it is not given again

    site = models.ForeignKey(Site, models.CASCADE, related_name="advice")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+", help_text="Whose fates gave rise to it.")
    kind = models.CharField(max_length=20, choices=Kind)
    text = models.TextField(help_text="The evidence, and what to do.")
    option = models.CharField(max_length=40, help_text="The site option that it would change.")
    value = models.JSONField(help_text="What the option would be set to or, if it is a list, would gain.")
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)
    closed_by = models.CharField(max_length=150, blank=True)

    class Meta:
        verbose_name_plural = "advice"
        constraints = [
            models.UniqueConstraint(fields=["site"], condition=models.Q(status="open"), name="one_open_advice")
        ]

    def __str__(self) -> str:
        return self.text
