"""A backup cannot be changed, so the tombstones are kept beside it, and a restore takes them in."""

import io
import json
import logging
from typing import Any

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.storage import Place, places
from crawlmgr.system.backups import manifests
from stages.corpus import fingerprints
from stages.corpus.fingerprints import Version
from stages.corpus.tombstones import PURGE
from stages.execution.jobs import lifecycle
from stages.models import BackupPlace, Tombstone

log = logging.getLogger(__name__)

FILE = "tombstones.json"
FORMAT = 2  # 1 had only the first four fields
_FIELDS = ("target", "is_domain", "note", "created_by", "relation", "everywhere")
_PRINT_FIELDS = ("source", "record_id", "url", "content_hash", "everywhere")


def remember(url: str) -> None:
    BackupPlace.objects.get_or_create(url=places.without_keys(url))


def tell(place: Place) -> None:
    known = {stone["target"]: stone for stone in [*_read(place), *map(_to_json, Tombstone.objects.order_by("id"))]}
    if known:
        place.write(FILE, io.BytesIO(json.dumps({"format": FORMAT, "tombstones": list(known.values())}).encode()))


def tell_all() -> None:
    """Storage gets them too, for when it outlives the database. A place that fails is noted, and tried again."""
    for url, place in {"": places.own_storage(), **known_places()}.items():
        try:
            tell(place)
            note_told(url)
        except Refused as error:
            log.warning("Could not leave the tombstones beside a backup: %s", error)
            if url:
                BackupPlace.objects.update_or_create(url=url, defaults={"is_told": False})


def note_told(url: str) -> None:
    BackupPlace.objects.filter(url=url, is_told=False).update(is_told=True)


def take_in(place: Place) -> None:
    """After a restore."""
    stones = [stone for source in (place, places.own_storage()) for stone in _read(source)]
    with database.writing():
        for stone in stones:
            values = {name: stone[name] for name in _FIELDS if name in stone}
            original = Tombstone.objects.filter(target=stone.get("copy_of") or "").first()
            tombstone, _ = Tombstone.objects.get_or_create(
                target=stone["target"], defaults=values | {"copy_of": original}
            )
            found = (
                Version(**one | {"signature": bytes.fromhex(one["signature"])}) for one in stone.get("fingerprints", ())
            )
            if fingerprints.save(tombstone, found):
                Tombstone.objects.filter(pk=tombstone.pk).update(purged_at=None)
        lifecycle.request(PURGE)


def holding(tombstone: Tombstone) -> list[str]:
    """The backups that were made before its pages were purged."""
    found = []
    for place in known_places().values():
        try:
            told = tombstone.target in {stone["target"] for stone in _read(place)}
            for name in manifests.contents(place):
                if tombstone.purged_at is None or manifests.taken_at(name) <= tombstone.purged_at:
                    found.append(
                        f"{place.label}/{name}" + ("" if told else " (a restore would not honour the takedown yet)")
                    )
        except Refused as error:
            found.append(f"any in {place.label}, which could not be reached ({error})")
    return found


def known_places() -> dict[str, Place]:
    """By URL. Keys are never stored, so a bucket can be reached only if the environment has some."""
    urls = {url: url for url in BackupPlace.objects.values_list("url", flat=True)}
    urls |= {places.without_keys(settings.BACKUP_URL): settings.BACKUP_URL} if settings.BACKUP_URL else {}
    return {name: places.at(places.with_keys(url, settings.STORAGE_URL)) for name, url in urls.items()}


def _to_json(tombstone: Tombstone) -> dict[str, Any]:
    found = tombstone.fingerprints.values(*_PRINT_FIELDS, "signature")
    return {name: getattr(tombstone, name) for name in _FIELDS} | {
        "copy_of": tombstone.copy_of.target if tombstone.copy_of else None,
        "fingerprints": [one | {"signature": bytes(one["signature"]).hex()} for one in found],
    }


def _read(place: Place) -> list[dict[str, Any]]:
    try:
        content = json.loads(place.read(FILE))
        if content["format"] > FORMAT:
            raise Refused(f"{place.label}/{FILE} needs a newer crawlmgr")
        return [stone | {name: stone[name] for name in _FIELDS[:4]} for stone in content["tombstones"]]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError):
        raise Refused(f"{place.label}/{FILE} is damaged") from None
