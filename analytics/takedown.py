"""Analytics' part in a takedown. Its readers honour a tombstone at once; this removes the copies."""

import uuid
from collections.abc import Callable

from django.conf import settings

from analytics.datasets import contents
from analytics.mongo import loads
from analytics.mongo.connection import connected
from crawlmgr.db import database
from stages import files
from stages.corpus.graph import nodes
from stages.corpus.tombstones import Tombstones
from stages.models import File


def purge(tombstones: Tombstones, check: Callable[[], None] = lambda: None) -> None:
    """Safe to repeat. Raises `Unavailable` if MongoDB or storage is down."""
    if not tombstones:
        return
    for rows in database.in_pieces(File.objects.filter(kind=File.Kind.GRAPH), "name"):
        for pk, name in rows:
            check()
            _rewrite_graph(pk, name, tombstones)
    if settings.MONGODB_URL:
        with connected() as db:
            db.records.delete_many(loads.covered_by(tombstones))


def exports_holding(tombstones: Tombstones) -> list[str]:
    """The destinations of the sharded exports that were given a covered page."""
    return sorted({dataset.destination for dataset in contents.holding(tombstones)})


def _rewrite_graph(pk: int, name: str, tombstones: Tombstones) -> None:
    try:
        before = nodes.read(name)
    except FileNotFoundError:  # it has just been collected
        return
    after = [node for node in before if not node.is_covered_by(tombstones)]
    if len(after) == len(before):
        return
    content = nodes.encode(after)
    new_name, size = f"{name.rpartition('-')[0]}-{uuid.uuid4().hex[:16]}.parquet", len(content.getvalue())
    files.store().write(new_name, content)
    with database.writing():
        replaced = File.objects.filter(pk=pk, name=name).update(name=new_name, size=size)
    files.store().delete(name if replaced else new_name)
