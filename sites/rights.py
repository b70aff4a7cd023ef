"""Which of a site's options only an admin may change."""

from sites import access
from sites.models import Site
from sites.options import OPTIONS

DESTINATIONS = ("start_urls", "further_hosts")


def reserved(site: Site) -> dict[str, str]:
    """By option, why. An admin allowed private addresses for the hosts that the site had then, and for no others."""
    reasons = {option.name: "only an admin may set this" for option in OPTIONS if option.admin_only}
    if site.publisher_licence:
        reasons |= dict.fromkeys([*DESTINATIONS, "purpose"], "a licence is recorded, so only an admin may change this")
    if site.allow_private or site.proxy:  # a proxy reaches them too
        why = "this site may reach private addresses, so only an admin may change this"
        reasons |= dict.fromkeys(DESTINATIONS, why)
    return reasons


def overstepped(before: Site | None, site: Site) -> dict[str, str]:
    """What of this change needs an admin. Anyone who may edit a site may put an option back to its default."""
    before = before or Site()
    return access.sent_elsewhere(before, site) | {
        name: why
        for name, why in reserved(site).items()
        if getattr(site, name) != getattr(before, name)
        and (name in (*DESTINATIONS, "purpose") or getattr(site, name) != getattr(Site(), name))
    }
