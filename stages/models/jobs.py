"""Work that belongs to no run."""

from django.db import models
from django.utils import timezone


class Job(models.Model):
    """Its steps come one after another, and the units of a step are shared among the workers."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    kind = models.CharField(max_length=100)
    key = models.CharField(max_length=100, blank=True)  # tells apart the jobs of a kind that may go on side by side
    title = models.CharField(max_length=300)
    arguments = models.JSONField(default=dict)  # never a secret
    requested_by = models.CharField(max_length=150, blank=True, help_text="Empty if it started by itself.")
    tied = models.BooleanField(default=False, help_text="Only the command that started it can do it, and it ends too.")
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    step = models.CharField(max_length=100, blank=True, help_text="The step that it is in, or ended in.")
    created_at = models.DateTimeField(default=timezone.now)
    progressed_at = models.DateTimeField(default=timezone.now, help_text="When work was last committed.")
    finished_at = models.DateTimeField(null=True)
    workers = models.JSONField(default=list, help_text="The processes that have worked on it.")
    detail = models.TextField(blank=True, help_text="What came of it, or why it failed.")

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "key"], condition=models.Q(finished_at=None), name="one_unfinished_job"
            )
        ]

    def __str__(self) -> str:
        return f"job {self.pk}"

    @property
    def is_finished(self) -> bool:
        return self.finished_at is not None


class Unit(models.Model):
    """A piece of a job's step, which one slice at a time works on."""

    class Status(models.TextChoices):
        OPEN = "open"
        DONE = "done"
        FAILED = "failed"

    job = models.ForeignKey(Job, models.CASCADE, related_name="units", db_index=False)
    step = models.CharField(max_length=100)
    name = models.CharField(max_length=255)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    cursor = models.JSONField(default=dict)  # how far it has come, and what it has made for later steps
    items = models.PositiveBigIntegerField(default=0)  # the files, records or rows that it has done
    due_at = models.DateTimeField(default=timezone.now)
    sent_until = models.DateTimeField(null=True)  # until then, a message about it is taken to be on its way
    sends = models.PositiveIntegerField(default=0)  # since a slice last began
    failures = models.PositiveIntegerField(default=0)  # slices in a row that failed or died
    waits = models.PositiveIntegerField(default=0)  # slices in a row that an outage or another job stopped
    detail = models.TextField(blank=True, help_text="Why it failed, or what it is waiting for.")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["job", "status", "id"])]


class Routine(models.Model):
    """When a kind of job that starts by itself is next due. One that has no row is due now."""

    name = models.CharField(max_length=100, primary_key=True)
    due_at = models.DateTimeField(null=True)
    done_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)  # of its last job
