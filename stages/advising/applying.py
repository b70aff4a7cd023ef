"""Acting on advice, for the admin, the API and commands alike."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from django.core.exceptions import PermissionDenied, ValidationError

from crawlmgr.accounts import audit
from crawlmgr.accounts.models import User
from crawlmgr.db import database
from crawlmgr.errors import Refused
from sites import editing
from sites.models import Site
from stages import operations
from stages.advising import keeping
from stages.models import Advice, Run


@dataclass
class Applied:
    runs: list[Run] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # by slug, why; that advice stays open


def apply(chosen: Iterable[Advice], by: User | str) -> Applied:
    """Change each site and run it again. One that cannot be changed does not keep the others back."""
    applied = Applied()
    for advice in chosen:
        try:
            with database.writing():
                applied.runs += operations.run_now([_change(advice, by)], str(by))
        except ValidationError as error:
            applied.refused[advice.site.slug] = " ".join(error.messages)
        except (Refused, PermissionDenied) as error:
            applied.refused[advice.site.slug] = str(error)
    return applied


def dismiss(chosen: Iterable[Advice], by: User | str) -> int:
    """Advice of these kinds is not given to their sites again. Returns how much was still open."""
    with database.writing():
        still_open = [
            one for ids in database.chunks(one.pk for one in chosen) for one in keeping.all_open().filter(id__in=ids)
        ]
        for advice in still_open:
            keeping.close(advice, Advice.Status.DISMISSED, str(by))
            audit.log(by, "dismissed advice", advice.text, [advice.site.slug])
    return len(still_open)


def _change(advice: Advice, by: User | str) -> Site:
    before = Site.objects.select_for_update(no_key=True).filter(pk=advice.site_id).first()
    if before is None:
        raise Refused("the site has just been deleted")
    if before.runs.filter(finished_at=None).exists():
        raise Refused("it has an unfinished run, which would miss the change; wait for that, or cancel it")
    keeping.close(advice, Advice.Status.APPLIED, str(by))
    site = editing.edited(before, keeping.values(before, advice), by if isinstance(by, User) else None)
    site.save()
    audit.log(by, "applied advice", editing.describe(before, site), [site.slug])
    return site
