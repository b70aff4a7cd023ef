"""What people ask of the index."""

from analytics.search.jobs import Indexing
from crawlmgr.db import database
from crawlmgr.errors import Refused
from stages.execution.jobs import contract, lifecycle
from stages.models import Job


def rebuild(by: str) -> Job:
    """The table of chunks. The vectors stay, as they depend only on the texts and the model."""
    kind = contract.all_kinds()[Indexing.name]
    if not kind.is_wanted():
        raise Refused("indexing is switched off by CRAWLMGR_SEARCH")
    with database.writing():
        lifecycle.lock_routine(kind.name)
        for job in lifecycle.unfinished().filter(kind=kind.name):
            if running := contract.lock(job.pk):
                lifecycle.start_over(running, rebuild=True)
                return running
        return lifecycle.start(kind, requested_by=by, arguments={"rebuild": True})
