"""What the whole fleet shares: who holds what, and how each host must be treated."""

from django.db import models

from stages.models.runs import Run


class Lease(models.Model):
    """The right of one slice to work on a run, a batch, a host or a unit of a job. Times are the database's."""

    name = models.CharField(max_length=300, primary_key=True)
    token = models.UUIDField(db_index=True)
    # A host's lease must outlive a deleted run, whose last request may still be under way.
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, related_name="leases", db_constraint=False)
    owner = models.CharField(max_length=300)
    expires_at = models.DateTimeField()


class Host(models.Model):
    """Written by whoever gives up the host's lease."""

    name = models.CharField(max_length=255, primary_key=True)
    last_reply_at = models.DateTimeField()
    next_fetch_at = models.DateTimeField()
    pace = models.JSONField(default=dict)


class SiteFile(models.Model):
    """A robots.txt, tdmrep.json or licence."""

    url = models.CharField(max_length=400, primary_key=True)
    body = models.BinaryField()
    fetched_at = models.DateTimeField()


class Worker(models.Model):
    """A process that takes slices, and when it was last heard of."""

    name = models.CharField(max_length=300, primary_key=True)
    queues = models.CharField(max_length=100)
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
