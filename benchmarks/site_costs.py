"""What single sites cost in an installation of any size. It runs in the installation's shell."""

import secrets
from datetime import timedelta
from typing import Any

from django.db.models import Sum
from django.utils import timezone

from benchmarks.timed_commands import show
from stages.execution.jobs import foreground
from stages.models import File, Snapshot
from stages.upkeep import compaction, deletion
from tests.support.crawling import Crawled, crawl
from tests.support.web import WebSite, page

PAGES, CHANGED = 500, 5


def report() -> None:
    """The sites are gone again afterwards."""
    for measure in (_fresh_tokens, _small_changes, _many_links):
        web = WebSite({}, etags=True)
        try:
            deletion.delete(measure(web).site)
        finally:
            web.stop()
    foreground.do(deletion.RemoveFiles.name)


def _fresh_tokens(web: WebSite) -> Any:
    paths = ["/", *(f"/p{number}" for number in range(1, PAGES))]
    for edition in range(2):
        head = f'<meta name="csrf-token" content="{secrets.token_hex()}">'
        for number, path in enumerate(paths):
            subject = f"page {number}, edition {edition * (0 < number <= CHANGED)}"
            web.routes[path] = page(subject, *paths[10 * number + 1 : 10 * number + 11], head=head)
        crawled = crawl(web)
    show(f"  records added, {CHANGED} of {PAGES} changed, fresh tags", f"{_added(crawled, kind='records'):,} B")
    show("  files added for each page, nothing changed", f"{_added(crawled := crawl(web)) / PAGES:.1f} B")
    return crawled


def _small_changes(web: WebSite) -> Any:
    web.routes = {f"/p{number}": page(f"page {number}") for number in range(1, 20)}
    web.routes["/"] = page("home", *web.routes)
    for day in range(9):
        web.routes[f"/p{day + 1}"] = page(f"the news of day {day}")
        crawled = crawl(web)
    Snapshot.objects.filter(site=crawled.site).update(created_at=timezone.now() - timedelta(days=1))
    foreground.do(compaction.Compaction.name)
    show(
        "  live record files after 8 changes", compaction.mergeable().filter(site=crawled.site, kind="records").count()
    )
    return crawled


def _many_links(web: WebSite) -> Any:
    web.routes = {"*": lambda asked: page(asked.path, *(f"{asked.path}{number}/" for number in range(4000)))}
    crawled = crawl(web, max_pages=2)
    show("  frontier rows for 2 pages of 4,000 links", f"{crawled.run.entries.count():,}")
    return crawled


def _added(crawled: Crawled, **among: str) -> int:
    return int(File.objects.filter(run=crawled.run, **among).aggregate(size=Sum("size", default=0))["size"])
