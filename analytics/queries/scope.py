"""Which sites and snapshots a query or an export is about."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from analytics import history
from analytics.queries.query import Among, Query
from crawlmgr.errors import Refused
from sites import operations as site_operations
from sites.models import Site
from stages.models import DeletedSite, Run, Snapshot


@dataclass
class Scope:
    sites: list[Site]
    snapshots: list[Snapshot]  # those that are still in storage
    notes: list[str] = field(default_factory=list)


def of(query: Query) -> Scope:
    sites, notes = chosen_sites(query.sites, query.tags), []
    asking = [site for site in sites if site.analytics]
    if query.among == Among.ANALYTICS and not (asking or query.names_its_sites):
        raise Refused("no site with published records asks for analytics; choose all sites, or name some")
    if asking and not query.names_its_sites and query.among != Among.ALL:
        if left_out := len(sites) - len(asking):
            notes.append(f"{left_out:,} of {len(sites):,} sites do not ask for analytics, and count only if named.")
        sites = asking
    snapshots = history.published(sites, all_runs=query.all_runs or bool(query.runs))
    return Scope(sites, [each for each in snapshots if not query.runs or each.run_id in query.runs], notes)


def settled(query: Query) -> Query:
    """With the sites that it means now, so that turning analytics on somewhere does not change a saved query."""
    if query.among or query.names_its_sites:
        return query
    is_asked_for = Site.lasting().filter(state__published__isnull=False, analytics=True).exists()
    return replace(query, among=(Among.ANALYTICS if is_asked_for else Among.ALL).value)


def chosen_sites(references: Iterable[str], tags: Iterable[str]) -> list[Site]:
    """The named sites, or all that have published. Given tags, only those with one of them."""
    published = Site.objects.filter(state__published__isnull=False)
    named = list(dict.fromkeys(map(site_operations.get, references)))
    for site in named:
        if not published.filter(pk=site.pk).exists():
            raise Refused(f"{site.slug} has published nothing yet; `crawlmgr status {site.slug}` says why")
    if not (sites := named or list(published.filter(expires_at=None))):
        raise Refused("no site has published anything yet; `crawlmgr crawl URL` makes a start")
    if wanted := {tag.strip().lower() for tag in tags}:
        sites = [site for site in sites if wanted.intersection(site.tags)]
        if not sites:
            among = "none of these sites" if named else "no site with published records"
            raise Refused(f"{among} has the tag {' or '.join(sorted(wanted))}")
    return sites


def for_changes(run_id: int, references: list[str], tags: list[str]) -> tuple[Run, list[Site], list[DeletedSite]]:
    """The run that a change feed starts from, and its sites, deleted ones too. By default, that is the run's own."""
    deleted = list(DeletedSite.objects.exclude(slug="").order_by("id"))
    run = Run.objects.filter(pk=run_id).first() if 0 < run_id < 2**63 else None
    own = run.site.slug if run else ""
    for site in () if run else deleted:
        if over := site.runs.get(str(run_id)):
            run, own = Run(pk=run_id, site_id=site.site_id, finished_at=datetime.fromisoformat(over)), site.slug
    if run is None:
        raise Refused(f"there is no run {run_id}; `crawlmgr status SITE` lists a site's runs")
    references, wanted = references or ([] if tags else [own]), {tag.strip().lower() for tag in tags}
    deleted = [
        site
        for site in deleted
        if (not references or {site.slug, *site.start_urls}.intersection(references))
        and (not wanted or wanted.intersection(site.tags))
    ]
    gone = {name for site in deleted for name in (site.slug, *site.start_urls)}
    sites = chosen_sites(living, tags) if (living := [name for name in references if name not in gone]) else []
    for names in [[name] for name in references if name in gone] if references else [[]]:
        try:
            sites += chosen_sites(names, tags)
        except Refused:
            if not deleted:
                raise
    return run, list(dict.fromkeys(sites)), deleted
