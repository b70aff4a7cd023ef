"""The tables of runs, frontiers, pages, jobs, takedowns and leases."""

from stages.models.advice import Advice
from stages.models.frontier import QUICK_DELAY, Batch, Checkpoint, Entry, Fate
from stages.models.jobs import Job, Routine, Unit
from stages.models.leases import Host, Lease, SiteFile, Worker
from stages.models.pages import BackupPlace, Page, SiteState, Snapshot
from stages.models.requests import Capture, Export
from stages.models.runs import File, Run, StageRun, Tally
from stages.models.takedowns import DeletedSite, Fingerprint, Removal, Tombstone, Trace, WithheldBody
from stages.models.templates import SiteTemplate

__all__ = [
    "QUICK_DELAY",
    "Advice",
    "BackupPlace",
    "Batch",
    "Capture",
    "Checkpoint",
    "DeletedSite",
    "Entry",
    "Export",
    "Fate",
    "File",
    "Fingerprint",
    "Host",
    "Job",
    "Lease",
    "Page",
    "Removal",
    "Routine",
    "Run",
    "SiteFile",
    "SiteState",
    "SiteTemplate",
    "Snapshot",
    "StageRun",
    "Tally",
    "Tombstone",
    "Trace",
    "Unit",
    "WithheldBody",
    "Worker",
]
