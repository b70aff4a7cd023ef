"""Which loads a document is part of, kept so that a load writes only the documents that come or go.

Each load takes a *place*: a position in a *chain* of its site's loads. A document's `_spans` say from which position
of a chain to which it is there. A load goes on from the last only if that is whole, and else starts a chain of its own,
so loads may overlap, die or come in any order.
"""

import time
import uuid
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from django.utils import timezone

from analytics.mongo.connection import Database, Document

OPEN = 2**62  # the end of a span that has none yet
UNFINISHED_LIFE = timedelta(days=7)
_MARGIN = timedelta(hours=1)  # a load that is about to expire may be swept while the next relies on it


class Place(NamedTuple):
    chain: str
    position: int  # a time in milliseconds, so that one bound leaves out the old versions of all sites

    @property
    def holding(self) -> Document:
        """The condition on `_spans`."""
        return {"$elemMatch": {"chain": self.chain, "from": {"$lte": self.position}, "to": {"$gt": self.position}}}

    @property
    def span(self) -> Document:
        return {"chain": self.chain, "from": self.position, "to": OPEN}


def take_place(db: Database, site: str, load: str) -> Place:
    """The same for all who work on one load."""
    from pymongo.errors import DuplicateKeyError

    while not (place := db.places.find_one({"_id": load})):
        last = db.places.find_one({"site": site}, sort=[("position", -1)]) or {"_id": "", "position": 0}
        base = db.loads.find_one({"site": site, "load": last["_id"], "expires_at": {"$gt": timezone.now() + _MARGIN}})
        place = {
            "site": site,
            "after": last["position"],  # unique in a site
            "chain": last["chain"] if base and last["whole"] else uuid.uuid4().hex[:12],
            "position": max(last["position"] + 1, time.time_ns() // 10**6),
            "whole": False,
            "expires_at": timezone.now() + UNFINISHED_LIFE,
        }
        with suppress(DuplicateKeyError):
            db.places.insert_one(place | {"_id": load})
    return Place(place["chain"], place["position"])


def finish(db: Database, load: str, expires_at: datetime) -> None:
    db.places.update_one({"_id": load}, {"$set": {"whole": True, "expires_at": expires_at}})


def sweep(db: Database, site: str) -> None:
    """Removes what only replaced, abandoned and expired loads hold."""
    now = timezone.now()
    places = list(db.places.find({"site": site}))  # before the markers, since a load writes its marker first
    markers = list(db.loads.find({"site": site, "expires_at": {"$gt": now}}))
    marked = {marker["load"] for marker in markers}
    for place in places:
        place["live"] = place["_id"] in marked or (not place["whole"] and place["expires_at"] > now)
    listed = [marker["load"] for marker in markers if "position" not in marker]
    stale = [("_seen", {"load": {"$nin": listed}}), *(("_spans", gap) for gap in _gaps(places))]
    for field, condition in stale:
        db.records.update_many({"_site": site, field: {"$elemMatch": condition}}, {"$pull": {field: condition}})
    db.records.delete_many({"_site": site, "_spans.0": {"$exists": False}, "_seen.0": {"$exists": False}})
    dead = [{"_id": place["_id"], "position": place["position"]} for place in places if not place["live"]]
    if dead:
        db.places.delete_many({"$or": dead})


def sweep_expired(db: Database) -> None:
    """For the sites that load no more."""
    for site in db.places.distinct("site", {"expires_at": {"$lt": timezone.now() - timedelta(days=2)}}):
        sweep(db, site)


def _gaps(places: list[Document]) -> list[Document]:
    """A condition for each stretch of a chain that has dead places, on the spans that lie wholly within it."""
    gaps = []
    in_order = sorted(places, key=lambda place: (place["chain"], place["position"]))
    for chain, of_chain in groupby(in_order, key=lambda place: place["chain"]):
        live, dead = 0, 0
        for place in of_chain:
            if not place["live"]:
                dead = place["position"]
                continue
            if dead:
                gaps.append({"chain": chain, "from": {"$gt": live}, "to": {"$lte": place["position"]}})
            live, dead = place["position"], 0
        if dead:
            gaps.append({"chain": chain, "from": {"$gt": live, "$lte": dead}})
    return gaps


def stages(markers: list[Document], condition: Document) -> list[Document]:
    """The start of a pipeline: for each of these loads, its documents that meet the condition."""
    listed = sorted(marker["load"] for marker in markers if "position" not in marker)
    placed = [marker for marker in markers if "position" in marker]
    chains: dict[str, list[Document]] = {}
    for marker in placed:
        chains.setdefault(marker["chain"], []).append({key: marker[key] for key in ("position", "run", "crawled_at")})
    oldest = min((marker["position"] for marker in placed), default=OPEN)
    ours = [{"_spans": {"$elemMatch": {"chain": {"$in": list(chains)}, "to": {"$gt": oldest}}}}]
    of_chain = {"$indexOfArray": [list(chains), "$$this.chain"]}  # -1, and so the empty list, for any other
    spanned = {
        "input": {"$arrayElemAt": [{"$literal": [*chains.values(), []]}, of_chain]},
        "as": "load",
        "cond": {"$and": [{"$lte": ["$$this.from", "$$load.position"]}, {"$gt": ["$$this.to", "$$load.position"]}]},
    }
    seen = {
        "input": {"$ifNull": ["$_spans", []]},
        "initialValue": {"$filter": {"input": {"$ifNull": ["$_seen", []]}, "cond": {"$in": ["$$this.load", listed]}}},
        "in": {"$concatArrays": ["$$value", {"$filter": spanned}]},
    }
    return [
        {"$match": {"$or": [*ours, {"_seen.load": {"$in": listed}}]} | condition},
        {"$set": {"_seen": {"$reduce": seen}}},
        {"$unwind": "$_seen"},
        {"$set": {"run": "$_seen.run", "crawled_at": "$_seen.crawled_at"}},
    ]
