"""For the admin, the API and the command alike."""

from collections.abc import Collection
from dataclasses import dataclass

from django.core.cache import caches
from django.db.models import Q

from analytics.takedown import exports_holding
from crawlmgr.accounts import audit
from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.errors import Refused
from crawlmgr.system.backups import takedowns
from crawlmgr.system.takedown import plans, purge
from crawlmgr.system.takedown.plans import Copy, Plan, Relation
from stages.corpus import fingerprints
from stages.corpus.tombstones import PURGE, Tombstones
from stages.execution.jobs import lifecycle
from stages.models import Tombstone

WEB_SECONDS = 20  # that a request may spend on its plan


@dataclass(frozen=True)
class Remains:
    """Copies that are beyond crawlmgr's reach, or that it must not change."""

    exports: list[str]
    backups: list[str]
    versions: list[str]  # in a versioned bucket


@dataclass(frozen=True)
class Choice:
    """Which of the copies on other sites go too."""

    taken: list[Copy]
    spared: list[Copy]
    everywhere: bool  # exact duplicates that turn up later on any site stay away too

    def records(self, plan: Plan) -> int:
        return plan.records.total() + sum(copy.is_published for copy in (*plan.copies, *self.taken))


def choose(plan: Plan, *, spare_copies: bool = False, also: Collection[str] = ()) -> Choice:
    """By default the exact ones. `also` names more: by their URLs, or as `exact:SLUG` or `near:SLUG`."""
    wanted = {name: name if name.partition(":")[0] in Relation.values else _key(name) for name in also}
    listed = {name for copy in (*plan.elsewhere, *plan.copies) for name in (copy.group, urls.key(copy.url))}
    if unknown := [name for name, key in wanted.items() if key not in listed]:
        raise Refused(f"{unknown[0]} is not among the copies of {plan.target}; take it down by itself")
    keys, taken, spared = set(wanted.values()), list[Copy](), list[Copy]()
    for copy in plan.elsewhere:
        is_default = copy.relation == Relation.EXACT and not spare_copies
        (taken if is_default or keys & {copy.group, urls.key(copy.url)} else spared).append(copy)
    return Choice(taken, spared, everywhere=not spare_copies)


def take_down(
    typed: str, by: str, note: str = "", *, spare_copies: bool = False, also: Collection[str] = ()
) -> Tombstone:
    """A bare host name is a domain, with all below it. Anything with a scheme or a path is one page."""
    plan = plans.make(typed, spare_copies=spare_copies)
    return carry_out(plan, choose(plan, spare_copies=spare_copies, also=also), by, note)


def carry_out(plan: Plan, choice: Choice, by: str, note: str = "") -> Tombstone:
    """From its commit on, no reader sees any of it."""
    if not "".join(note.split()).isprintable():
        raise Refused("the note holds characters that cannot be stored")
    with database.writing():
        new = {"is_domain": plan.is_domain, "created_by": by, "note": note, "everywhere": choice.everywhere}
        stone, _ = Tombstone.objects.select_for_update().get_or_create(target=plan.target, defaults=new)
        stone.copy_of, stone.relation, stone.purged_at = None, "", None
        stone.records = (stone.records or 0) + choice.records(plan) if plan.is_whole else None
        if choice.everywhere and not stone.everywhere:
            stone.everywhere = True
            stone.fingerprints.exclude(signature=b"").update(everywhere=True)
        stone.save()
        copies = [*plan.copies, *choice.taken]
        others = {copy.url: copy.relation for copy in copies if copy.has_own_url}
        others |= dict.fromkeys(plan.aliases, Relation.ALIAS)
        Tombstone.objects.bulk_create(
            (Tombstone(target=url, copy_of=stone, relation=how, created_by=by) for url, how in others.items()),
            ignore_conflicts=True,
        )
        stone.copies.update(purged_at=None)
        own = (fingerprints.of_target(version, stone) for version in plan.versions)
        fingerprints.save(stone, [*own, *(copy.version for copy in copies)])
        purge.note_sites(stone, has_grown=True)
        audit.log(by, "took down", plan.target)
        lifecycle.request(PURGE)
    caches["pages"].clear()  # of the API's `read`, which cannot be searched by domain
    return stone


def remains(tombstone: Tombstone) -> Remains:
    family = Tombstone.objects.filter(Q(pk=tombstone.pk) | Q(copy_of=tombstone))
    taken = Tombstones(family)
    with_own_urls = [url for url in tombstone.fingerprints.values_list("url", flat=True) if not taken.cover(url)]
    exports = exports_holding(Tombstones([*family, *(Tombstone(target=url) for url in with_own_urls)]))
    return Remains(exports, takedowns.holding(tombstone), tombstone.old_versions.splitlines())


def _key(typed: str) -> str:
    try:
        return urls.key(urls.typed_page(typed))
    except ValueError as error:
        raise Refused(str(error)) from None
