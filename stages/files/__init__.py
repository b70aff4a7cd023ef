"""The files of runs in storage: saving them, their Parquet tables, and reading page bodies back."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from crawlmgr.db import database
from crawlmgr.engine.runtime.once import once
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.storage import Place, places
from stages import live
from stages.models import File, Run, StageRun

_SUFFIXES: dict[str, str] = {File.Kind.PAGES: "warc.gz"}


class StorageDown(Unavailable):
    """Storage failed. No page is to blame, so a run is parked until it works again."""


@once
def store() -> Place:
    """The installation's storage as runs use it: timed, and failing with `StorageDown`."""
    place = places.own_storage()
    place.watch = _watch
    return place


def site_folder(site_id: int, slug: str) -> str:
    """With the id, so that a new site never meets the files of a deleted one."""
    return f"sites/{slug}-{site_id}"


def save(run: Run, stage_run: StageRun, kind: str, content: IO[bytes]) -> File:
    """Write a file under a name that no other attempt can have. The caller saves the row in its transaction."""
    name = f"{stage_run.storage_path}/{kind}-{uuid.uuid4().hex[:16]}.{_SUFFIXES.get(kind, 'parquet')}"
    size = content.seek(0, os.SEEK_END)
    store().write(name, content)
    return File(site_id=run.site_id, run=run, kind=kind, name=name, size=size)


@contextmanager
def _watch(operation: str) -> Iterator[None]:
    database.let_go()
    started, failed = time.monotonic(), False
    try:
        yield
    except FileNotFoundError:
        store().probe()  # a file counts as lost only if storage works
        raise
    except Exception as error:  # whatever it is, no page may be blamed for it
        failed, cause = True, error.__cause__ if isinstance(error, Refused) else error
        raise StorageDown(f"{type(cause).__name__}: {cause}"[:300]) from cause
    finally:
        if operation != "list":  # which goes at its reader's pace
            live.storage_used(operation, time.monotonic() - started, failed=failed)
