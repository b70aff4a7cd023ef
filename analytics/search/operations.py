"""What people ask of the index."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from analytics.search import status
from analytics.search.jobs import Embedding, Indexing
from crawlmgr.accounts import audit
from crawlmgr.db import database
from crawlmgr.errors import Refused
from stages.execution.jobs import contract, foreground, lifecycle
from stages.models import Job, Routine

PATIENCE_SECONDS = 20  # longer than the lease of a killed command lasts

Watch = Callable[[], None]


def rebuild(by: str) -> Job:
    """The table of chunks. The vectors stay, as they depend only on the texts and the model."""
    kind = contract.all_kinds()[Indexing.name]
    if not kind.is_wanted():
        raise Refused("indexing is switched off by CRAWLMGR_SEARCH")
    with database.writing():
        lifecycle.lock_routine(kind.name)
        audit.log(by, "rebuilt", "the search index")
        for job in lifecycle.unfinished().filter(kind=kind.name):
            if running := contract.lock(job.pk):
                lifecycle.start_over(running, rebuild=True)
                return running
        return lifecycle.start(kind, requested_by=by, arguments={"rebuild": True})


def catch_up(watching: Callable[[str], AbstractContextManager[Watch]] = lambda kind: nullcontext(lambda: None)) -> str:
    """In this process. Says what it is waiting for, if it gives up. After a failure, searches say that it is behind."""
    foreground.tidy()
    for name, is_needed in ((Indexing.name, status.needs_indexing), (Embedding.name, status.needs_embedding)):
        with watching(name) as watch:
            while contract.all_kinds()[name].is_wanted() and (
                is_needed() or lifecycle.unfinished().filter(kind=name).exists()
            ):
                foreground.do(name, watch, PATIENCE_SECONDS)
                if job := lifecycle.unfinished().filter(kind=name).first():
                    return f"{job.title} is waiting: {foreground.waiting_for(job)}"
                if Routine.objects.get(name=name).error:
                    return ""
    return ""
