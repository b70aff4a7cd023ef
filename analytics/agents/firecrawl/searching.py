"""Firecrawl's search of the web, answered from the corpus."""

from typing import Any

from analytics.agents.firecrawl import documents
from analytics.search import searches
from analytics.search.excerpts import excerpt
from analytics.search.finding import find
from analytics.search.searches import Search
from crawlmgr.engine import urls
from sites.models import Site
from stages.corpus import browsing


def search(given: dict[str, Any]) -> tuple[list[dict[str, Any]], list[str]]:
    """The results, and notes on the index."""
    wanted, unwanted = ({name.lower() for name in given[key]} for key in ("includeDomains", "excludeDomains"))

    def is_allowed(url: str) -> bool:
        domains = set(urls.domains(urls.host(url)))
        return not domains & unwanted and (not wanted or bool(domains & wanted))

    slugs: tuple[str, ...] = ()
    if wanted or unwanted:
        sites = Site.lasting().values_list("slug", "start_urls", "further_hosts")
        if not (slugs := tuple(slug for slug, starts, more in sites if more or any(map(is_allowed, starts)))):
            return [], []
    found = find(Search(given["query"], slugs, limit=searches.MAX_LIMIT if slugs else given["limit"]))
    results: list[dict[str, Any]] = []
    formats = given.get("scrapeOptions", {}).get("formats")
    for hit in [hit for hit in found.hits if is_allowed(hit.url)][: given["limit"]]:
        shown = {"url": hit.url, "title": hit.title, "description": "".join(excerpt(hit, given["query"]))}
        site = Site.objects.filter(slug=hit.site).first() if formats is not None else None
        record = site and browsing.find(site, hit.record_id)
        results.append(shown | {"position": len(results) + 1} | (documents.document(record, formats) if record else {}))
    return results, found.notes
