"""The tables of runs, frontiers, pages and leases."""

from stages.models.frontier import QUICK_DELAY, Batch, Checkpoint, Entry, Fate
from stages.models.leases import ChoreState, Host, Lease, SiteFile, Worker
from stages.models.pages import BackupPlace, Page, SiteState, Snapshot, Tombstone
from stages.models.requests import DeletedSite, Export
from stages.models.runs import File, Run, StageRun, Tally

__all__ = [
    "QUICK_DELAY",
    "BackupPlace",
    "Batch",
    "Checkpoint",
    "ChoreState",
    "DeletedSite",
    "Entry",
    "Export",
    "Fate",
    "File",
    "Host",
    "Lease",
    "Page",
    "Run",
    "SiteFile",
    "SiteState",
    "Snapshot",
    "StageRun",
    "Tally",
    "Tombstone",
    "Worker",
]
