"""Finding and defining sites, for the admin, the API and commands alike."""

from collections.abc import Mapping
from typing import Any

from crawlmgr.accounts import audit
from crawlmgr.engine import urls
from crawlmgr.errors import Refused
from sites.models import Site


def find(reference: str) -> Site | None:
    """The site with this slug or start URL."""
    if reference.isprintable() and (site := Site.objects.filter(slug=reference).first()):
        return site
    try:
        url = urls.typed_url(reference)
    except ValueError as error:
        plain_word = reference.replace("-", "").replace("_", "").isalnum()
        raise Refused(f"{reference!r} is neither a site's slug nor a URL" if plain_word else str(error)) from None
    nearby = Site.lasting().filter(start_urls__contains=urls.split(url).authority).order_by("id")
    matches = [site for site in nearby if urls.key(url) in map(urls.key, site.start_urls)]
    return min(matches, key=lambda site: (url not in site.start_urls, len(site.start_urls)), default=None)


def get(reference: str) -> Site:
    site = find(reference)
    if site is None:
        raise Refused(f"there is no site {reference!r}; `crawlmgr status` lists them")
    return site


def define(reference: str, values: Mapping[str, Any], by: str = "a program") -> Site:
    """Add a site for a URL or take the one that is there, and set options on it."""
    site = find(reference) or Site(start_urls=[reference])
    if site.pk and "://" in reference:  # the user may have corrected http to https, or the reverse
        typed = urls.typed_url(reference)
        site.start_urls = [typed if urls.key(url) == urls.key(typed) else url for url in site.start_urls]
    licence = site.publisher_licence
    for name, value in values.items():
        setattr(site, name, value)
    site.full_clean()
    site.save()
    log_licence(licence, site, by)
    return site


def log_licence(before: str, site: Site, by: str) -> None:
    """For commands, which do not log their other changes."""
    if site.publisher_licence != before:
        action = "recorded a licence" if site.publisher_licence else "withdrew a licence"
        audit.log(by, action, site.publisher_licence or before, [site.slug])
