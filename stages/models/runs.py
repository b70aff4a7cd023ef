"""Runs, their stages and their counts."""

from collections import Counter
from functools import cached_property

from django.db import models
from django.utils import timezone

from crawlmgr.engine.outcomes import Outcome, Reason
from sites.models import Site


def reason_choices() -> list[tuple[str, str]]:
    return [(reason.value, reason.label) for reason in Reason]


class Run(models.Model):
    """One crawl of a site."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        PARKED = "parked"
        PAUSED = "paused"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)
    UNFINISHED = (*ACTIVE, Status.PARKED, Status.PAUSED)

    site = models.ForeignKey(Site, models.CASCADE, related_name="runs")
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    stage = models.CharField(max_length=30, help_text="The stage that it is in, or ended in.")
    slot = models.DateTimeField(null=True, help_text="The due time for which the schedule started it.")
    started_by = models.CharField(max_length=150, blank=True, help_text="Empty if the schedule did.")
    full = models.BooleanField(default=False, help_text="Every page is downloaded, changed or not.")
    source_import = models.CharField(max_length=32, blank=True, db_default="")  # whose pages it has instead of requests
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    archived = models.BooleanField(default=False, help_text="Its URLs and their fates have moved to a file.")
    reason = models.CharField(max_length=30, blank=True, choices=reason_choices, help_text="Why it failed.")
    detail = models.TextField(blank=True, help_text="More on why it failed, or what it is waiting for.")

    wake_at = models.DateTimeField(default=timezone.now)  # when `tick` wakes it, or takes it for stalled
    waiting_for = models.CharField(max_length=255, blank=True)  # a host that another run holds
    waiting_since = models.DateTimeField(null=True)
    chain = models.PositiveIntegerField(default=0)  # of the messages about it, only the newest chain goes on
    resends = models.PositiveIntegerField(default=0)  # since a slice last began
    outages = models.PositiveIntegerField(default=0)  # slices in a row that storage stopped
    crashes = models.PositiveIntegerField(default=0)  # slices in a row that died

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["status", "wake_at"]), models.Index(fields=["waiting_for", "waiting_since"])]
        constraints = [
            models.UniqueConstraint(fields=["site"], condition=models.Q(finished_at=None), name="one_unfinished_run"),
            models.UniqueConstraint(fields=["site", "slot"], name="one_run_a_slot"),
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def is_finished(self) -> bool:
        return self.finished_at is not None

    @cached_property
    def is_held(self) -> bool:
        """It succeeded, but its records looked degraded, and nobody has published them."""
        snapshot = self.snapshots.first() if self.status == Run.Status.SUCCEEDED else None
        return snapshot is not None and snapshot.published_at is None

    @property
    def is_attended(self) -> bool:
        """Whether a person started it, or a stage of it again."""
        return bool(self.started_by) or self.stage_runs.exclude(started_by="").exists()

    @property
    def cause(self) -> str:
        return Reason(self.reason).told(self.detail) if self.reason else self.detail

    def current_stage_runs(self) -> dict[str, "StageRun"]:
        """The latest attempt at each stage, in the order of the stages. Prefetch `stage_runs__tallies` for counts."""
        return {stage_run.stage: stage_run for stage_run in self.stage_runs.all()}


class StageRun(models.Model):
    """One attempt at a stage."""

    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        DONE = "done"
        RETRYING = "retrying"  # by itself, after its run has ended
        FAILED = "failed"
        CANCELLED = "cancelled"

    run = models.ForeignKey(Run, models.CASCADE, related_name="stage_runs")
    stage = models.CharField(max_length=30)
    attempt = models.PositiveIntegerField(default=1)
    started_by = models.CharField(max_length=150, blank=True, db_default="", help_text="Who reran it, if anyone.")
    afresh = models.BooleanField(default=False, help_text="Earlier results are not reused, even where they would do.")
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    server = models.CharField(max_length=255, blank=True, help_text="The machine that last worked on it.")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    detail = models.TextField(blank=True, help_text="Why it is retrying.")
    storage_path = models.CharField(max_length=255)
    inputs = models.PositiveIntegerField(default=0, help_text="Each gets exactly one outcome.")
    produced = models.PositiveIntegerField(default=0, help_text="Records.")
    invalid = models.PositiveIntegerField(default=0, help_text="Records that broke the site's field rules.")
    faults = models.JSONField(default=dict, help_text="Their numbers by fault.")
    cursor = models.JSONField(default=dict)  # how far its slices have come, where no other table says so

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.stage} of run {self.run_id}"

    @property
    def reasons(self) -> Counter[Reason]:
        return Counter({Reason(tally.reason): tally.count for tally in self.tallies.all() if tally.count})

    @property
    def outcomes(self) -> dict[Outcome, int]:
        reasons = self.reasons
        return {outcome: sum(n for reason, n in reasons.items() if reason.outcome is outcome) for outcome in Outcome}

    @property
    def pending(self) -> int:
        return self.inputs - self.reasons.total()

    @property
    def seconds(self) -> float | None:
        return ((self.finished_at or timezone.now()) - self.started_at).total_seconds() if self.started_at else None


class Tally(models.Model):
    """How many of a stage run's inputs ended for one reason. Counting the fates themselves would be slow."""

    stage_run = models.ForeignKey(StageRun, models.CASCADE, related_name="tallies", db_index=False)
    reason = models.CharField(max_length=30, choices=reason_choices)
    count = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stage_run", "reason"], name="one_tally_a_reason")]


class File(models.Model):
    """A file in storage. It is written before this row, and never changes."""

    class Kind(models.TextChoices):
        URLS = "urls"
        PAGES = "pages"
        LINKS = "links"
        RECORDS = "records"
        MANIFEST = "manifest"
        MEDIA = "media"  # one image or video
        GRAPH = "graph"
        FATES = "fates"  # of a run whose frontier has left the database
        PACKED = "packed"  # no longer a file of its own: its rows lie in packs, where they keep their address

    STORED = ~models.Q(kind="packed")

    site = models.ForeignKey(Site, models.CASCADE, related_name="files")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="files")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=255, unique=True)
    named_by = models.BigIntegerField(null=True, db_index=True)  # the newest snapshot that needs it
    size = models.PositiveBigIntegerField()
    is_pack = models.BooleanField(default=False)  # made by compaction; see `files.packs`
    base = models.ForeignKey("self", models.RESTRICT, null=True, related_name="+")  # see `files.lists`
    traced = models.BooleanField(default=False)  # of pages and records: `Trace` says what it holds
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["kind", "created_at"]),
            models.Index(
                fields=["site"],
                condition=models.Q(traced=False) & (models.Q(kind="pages") | models.Q(kind="records")),
                name="untraced",
            ),
        ]

    def __str__(self) -> str:
        return self.name
