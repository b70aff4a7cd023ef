"""A backup cannot be changed, so the tombstones are kept beside it, and a restore takes them in."""

import io
import json
import logging

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.storage import Place, places
from crawlmgr.system.backups import manifests
from stages.corpus.tombstones import PURGE
from stages.execution import chores
from stages.models import BackupPlace, Tombstone

log = logging.getLogger(__name__)

FILE = "tombstones.json"
FORMAT = 1
_FIELDS = ("target", "is_domain", "note", "created_by")


def remember(url: str) -> None:
    if url != settings.BACKUP_URL:
        BackupPlace.objects.get_or_create(url=places.without_keys(url))


def tell(place: Place) -> None:
    known = {stone["target"]: stone for stone in [*_read(place), *Tombstone.objects.values(*_FIELDS)]}
    if known:
        place.write(FILE, io.BytesIO(json.dumps({"format": FORMAT, "tombstones": list(known.values())}).encode()))


def tell_all() -> None:
    """Storage gets them too, for when it outlives the database."""
    for place in [places.own_storage(), *_places()]:
        try:
            tell(place)
        except Refused as error:
            log.warning("Could not leave the tombstones beside a backup: %s", error)


def take_in(place: Place) -> None:
    """After a restore."""
    stones = [Tombstone(**stone) for source in (place, places.own_storage()) for stone in _read(source)]
    with database.writing():
        Tombstone.objects.bulk_create(stones, ignore_conflicts=True)
        chores.request(PURGE)


def holding(tombstone: Tombstone) -> list[str]:
    """The backups that were made before its pages were purged."""
    found = []
    for place in _places():
        try:
            told = tombstone.target in {stone["target"] for stone in _read(place)}
            for name in manifests.contents(place):
                if tombstone.purged_at is None or manifests.taken_at(name) <= tombstone.purged_at:
                    found.append(
                        f"{place.label}/{name}" + ("" if told else " (a restore would not honour the takedown)")
                    )
        except Refused as error:
            found.append(f"any in {place.label}, which could not be reached ({error})")
    return found


def _places() -> list[Place]:
    """Keys are never stored, so a bucket can be reached only if the environment has some."""
    urls = [settings.BACKUP_URL, *BackupPlace.objects.values_list("url", flat=True)]
    return [places.at(places.with_keys(url, settings.STORAGE_URL)) for url in urls if url]


def _read(place: Place) -> list[dict[str, object]]:
    try:
        return [{name: stone[name] for name in _FIELDS} for stone in json.loads(place.read(FILE))["tombstones"]]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError):
        raise Refused(f"{place.label}/{FILE} is damaged") from None
