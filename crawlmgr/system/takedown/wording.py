"""A takedown in sentences, which the command, the admin and the API share."""

from collections import Counter

from crawlmgr.system.takedown.plans import Plan
from crawlmgr.web.formatting import counted
from stages.models import Tombstone


def subject(plan: Plan) -> str:
    return f"the domain {plan.target}, with all below it" if plan.is_domain else f"the page {plan.target}"


def notes(plan: Plan) -> list[str]:
    found = [f"It is also {alias}, which goes with it." for alias in plan.aliases] + plan.notes
    if plan.earlier:
        found.append(f"{plan.earlier} was taken down on {plan.earlier.created_at:%Y-%m-%d}.")
    if plan.matches_nothing and not plan.earlier:
        found.append("Nothing that is stored matches it.")
    if plan.similar:
        found.append(f"Did you mean {' or '.join(plan.similar)}?")
    if plan.domain:
        found.append(f"This is one page, the front page. For the whole site, take down the domain: {plan.domain}")
    return found


def records_by_site(plan: Plan) -> dict[str, int]:
    """Its own published records, and those of its copies on the same sites."""
    return dict(sorted((plan.records + Counter(copy.site for copy in plan.copies if copy.is_published)).items()))


def matched_nothing(tombstone: Tombstone) -> bool:
    return tombstone.records == 0 and not (tombstone.sites or tombstone.fingerprints.exists())


def outcome(tombstone: Tombstone) -> str:
    if tombstone.records is None or tombstone.copy_of_id:
        return ""
    if matched_nothing(tombstone):
        return "Nothing matched, so nothing was removed. No crawl will ask for it."
    return f"{counted(tombstone.records, 'published record').capitalize()} went."
