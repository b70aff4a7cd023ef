"""Doing jobs in the test's own thread, and looking into stored files."""

import gzip
import io
from contextlib import closing

import pyarrow.parquet as pq

from crawlmgr.db import database
from stages.corpus.tombstones import PURGE
from stages.execution.jobs import foreground, runner
from stages.execution.leases import Holder
from stages.models import Routine, Tombstone, Unit


def one_slice(job):
    """Whether or not its units' waits are over."""
    Unit.objects.filter(job=job).update(due_at=database.now())
    with closing(Holder()) as holder:
        return runner.run_slice(holder, job.pk)


def do(name, patience=0):
    foreground.do(name, patience=patience)
    assert Routine.objects.get(name=name).error == ""


def purge():
    do(PURGE, patience=10)
    assert not Tombstone.objects.filter(purged_at=None).exists(), list(Unit.objects.values())


def readable(name, content):
    if name.endswith(".parquet") and content.endswith(b"PAR1"):
        return str(pq.read_table(io.BytesIO(content)).to_pylist()).encode()
    return gzip.decompress(content) if name.endswith(".gz") else content


def files_holding(words, folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in found if words.encode() in readable(path.name, path.read_bytes())]
