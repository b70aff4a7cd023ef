"""What MongoDB holds.

`records` has a document for each stored version of a record, and `spans` says which loads it is part of.
`loads` has a marker for each run, written when its load is whole. Readers go by the markers, so they never see half a
load. The markers live beside the documents, so that an emptied or replaced MongoDB is noticed and filled again.

In version 1 a marker has no `position`, and each document lists its loads in `_seen`. Those are read as they are.
"""

from collections.abc import Iterable

from django.utils import timezone

from analytics.columns import is_chosen
from analytics.mongo.connection import Database, Document
from crawlmgr.engine import urls
from sites.models import Site
from stages import files
from stages.corpus.tombstones import ANY_SITE, Tombstones
from stages.models import Snapshot

PRIVATE = ["_id", "_site", "_key", "_domains", "_seen", "_spans", "_expires_at"]


def site_name(site: Site) -> str:
    return files.site_folder(site.pk, site.slug).rpartition("/")[2]


def token(snapshot: Snapshot) -> str:
    """Names a load. The manifest's name is unique even across a restore, which a snapshot's id is not."""
    return urls.digest(snapshot.manifest.name, *sorted(snapshot.site.analytics_fields))[:16]


def markers(db: Database, sites: Iterable[Site]) -> list[Document]:
    names = [site_name(site) for site in sites]
    return list(db.loads.find({"site": {"$in": names}, "expires_at": {"$gt": timezone.now()}}))


def covered_by(tombstones: Tombstones) -> Document:
    """A site that keeps `content_hash` out of analytics has every version of a record hidden, by its id."""
    found: list[Document] = [
        {"_key": {"$in": sorted(tombstones.keys)}},
        {"_domains": {"$in": sorted(tombstones.domains)}},
    ]
    for source, hashes in tombstones.hashes.items():
        found.append({"content_hash": {"$in": sorted(hashes)}} | ({} if source == ANY_SITE else {"source": source}))
    if tombstones.hashes:
        ids = tombstones.fingerprints.values_list("record_id", flat=True).distinct()
        found.append({"content_hash": {"$exists": False}, "id": {"$in": list(ids)}})
    return {"$or": found}


def remove_taken_down(db: Database, site: Site, tombstones: Tombstones) -> None:
    removed = db.records.delete_many({"_site": site_name(site)} | covered_by(tombstones)).deleted_count
    went_by_id = not is_chosen("content_hash", site.analytics_fields)  # so other versions went too
    if removed and went_by_id:
        db.loads.delete_many({"site": site_name(site)})


def forget_site(db: Database, name: str) -> None:
    db.loads.delete_many({"site": name})
    db.records.delete_many({"_site": name})
    db.places.delete_many({"site": name})
