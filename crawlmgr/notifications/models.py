import secrets
import uuid

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from crawlmgr.engine import urls
from sites import validators


def new_salt() -> str:
    return secrets.token_hex(16)


class Recipient(models.Model):
    """An e-mail address or a webhook."""

    address = models.CharField(max_length=500, unique=True, help_text="An e-mail address, or the URL of a webhook.")
    every_run = models.BooleanField(default=False, help_text="Also tell it of each run that went well.")
    tag = models.CharField(
        max_length=100, blank=True, validators=[validators.storable], help_text="Only of sites with this tag."
    )
    allow_private = models.BooleanField(
        "allow a private address", default=False, help_text="For a webhook inside your own network."
    )
    salt = models.CharField(max_length=32, default=new_salt, editable=False)

    class Meta:
        ordering = ["address"]

    def __str__(self) -> str:
        """A webhook's path is often a secret of its own, so logs get the host alone."""
        return urls.origin(self.address) if self.is_webhook else self.address

    def clean(self) -> None:
        self.address, self.tag = self.address.strip().removeprefix("mailto:"), self.tag.strip().lower()
        neither = ValidationError({"address": f"{self.address!r} is neither an e-mail address nor an http(s) URL"})
        if self.is_webhook:
            with validators.as_validation_error("address"):
                self.address = urls.typed_url(self.address)
            if self.address.startswith(("http://", "https://")):
                return
            raise neither
        try:
            validate_email(self.address)
        except ValidationError:
            raise neither from None
        if not settings.EMAIL_URL:
            raise ValidationError({"address": "set EMAIL_URL first, such as smtp+tls://user:password@host:587"})

    @property
    def is_webhook(self) -> bool:
        return "://" in self.address

    @property
    def secret(self) -> str:
        """Signs its webhooks. It is derived from `SECRET_KEY`, so neither the database nor a backup holds it."""
        return salted_hmac("crawlmgr.webhook", self.salt, algorithm="sha256").hexdigest()


class Event(models.TextChoices):
    RUN_FINISHED = "run.finished"
    RUN_FAILED = "run.failed"
    RUN_DEGRADED = "run.degraded"
    STORAGE_SLOW = "storage.slow"
    STORAGE_FAILING = "storage.failing"
    STORAGE_RECOVERED = "storage.recovered"
    TEST = "test"


class Delivery(models.Model):
    """One notification for one recipient. It is written with what it tells of, and sent until it arrives."""

    recipient = models.ForeignKey(Recipient, models.CASCADE, related_name="deliveries")
    message_id = models.UUIDField(default=uuid.uuid4)  # the same in each attempt, so that a receiver can drop repeats
    event = models.CharField(max_length=30, choices=Event)
    summary = models.TextField()
    data = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, db_index=True, help_text="Empty once it has arrived or was given up.")
    attempts = models.PositiveSmallIntegerField(default=0)
    delivered_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "deliveries"
