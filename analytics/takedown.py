"""Analytics' part in a takedown. Its readers honour a tombstone at once; this removes the copies."""

from collections.abc import Callable, Iterable

from django.conf import settings

from analytics.datasets import contents
from analytics.mongo import loads
from analytics.mongo.connection import connected
from sites.models import Site
from stages.corpus.tombstones import Tombstones


def purge(tombstones: Tombstones, check: Callable[[], None] = lambda: None, sites: Iterable[Site] = ()) -> None:
    """By URL everywhere, and by content in these sites. Safe to repeat. Raises `Unavailable` if MongoDB is down."""
    if not (tombstones and settings.MONGODB_URL):
        return
    with connected() as db:
        for name, values in (("_key", tombstones.keys), ("_domains", tombstones.domains)):
            db.records.delete_many({name: {"$in": sorted(values)}})
        for site in sites:
            check()
            loads.remove_taken_down(db, site, tombstones)


def exports_holding(tombstones: Tombstones) -> list[str]:
    """The destinations of the sharded exports that were given a covered page."""
    return sorted({dataset.destination for dataset in contents.holding(tombstones)})
