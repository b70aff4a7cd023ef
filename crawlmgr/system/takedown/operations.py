"""For the admin, the API and the command alike."""

from dataclasses import dataclass

from django.core.cache import caches

from analytics.takedown import exports_holding
from crawlmgr.accounts import audit
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.errors import Refused
from crawlmgr.system.backups import takedowns
from stages.corpus.tombstones import PURGE, Tombstones
from stages.execution import chores
from stages.models import Tombstone


@dataclass(frozen=True)
class Remains:
    """Copies that are beyond crawlmgr's reach, or that it must not change."""

    exports: list[str]
    backups: list[str]


def take_down(typed: str, by: str, note: str = "") -> Tombstone:
    """A bare host name is a domain, with all below it. Anything with a scheme or a path is one page."""
    typed = typed.strip()
    is_domain = "/" not in typed and "?" not in typed
    try:
        url = urls.typed_url(typed.removeprefix("*."))
    except ValueError as error:
        raise Refused(str(error)) from None
    if not "".join(note.split()).isprintable():
        raise Refused("the note holds characters that cannot be stored")
    with database.writing():
        target = urls.host(url) if is_domain else url
        defaults = {"is_domain": is_domain, "created_by": by, "note": note}
        tombstone, _ = Tombstone.objects.update_or_create(
            target=target, defaults={"purged_at": None}, create_defaults=defaults
        )
        audit.log(by, "took down", target)
        chores.request(PURGE)
    caches["pages"].clear()  # of the API's `read`, which cannot be searched by domain
    return tombstone


def remains(tombstone: Tombstone) -> Remains:
    return Remains(exports_holding(Tombstones([tombstone, *tombstone.copies.all()])), takedowns.holding(tombstone))
