"""Crawling in the test's own process, and reading the result."""

from dataclasses import dataclass

from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import UNLISTED, Reason
from sites import operations as site_operations
from stages import operations
from stages.corpus import exports
from stages.execution.loop import Loop
from stages.models import Entry, Fate, Run


@dataclass
class Crawled:
    run: Run

    @property
    def site(self):
        return self.run.site

    @property
    def records(self):
        """The site's published records."""
        return list(exports.records(exports.published([self.site])))

    @property
    def paths(self):
        return sorted(_path(record.url) for record in self.records)

    def holding(self, phrase):
        return sum(phrase in record.text for record in self.records)

    def fates(self, stage):
        found = Fate.objects.filter(run=self.run, stage=stage).select_related("entry")
        return {_path(fate.entry.url): Reason(fate.reason) for fate in found}

    def stage(self, name):
        return self.run.current_stage_runs()[name]


def add_site(url, **options):
    return site_operations.define(getattr(url, "url", url), {"allow_private": True, "delay": 0} | options)


def finish(*runs):
    """Work on runs to their end. Every crawl of every test checks that the counts add up."""
    Loop([run.pk for run in runs]).run()
    finished = [Crawled(Run.objects.get(pk=run.pk)) for run in runs]
    for crawled in finished:
        assert crawled.run.reason != Reason.INTERNAL_ERROR, crawled.run.detail
        assert_counts_add_up(crawled.run)
    return finished


def crawl(url, full=False, **options):
    return finish(*operations.run_now([add_site(url, **options)], "test", full=full))[0]


def rerun(crawled, stage, failed_only=False):
    crawled.site.refresh_from_db()
    return finish(operations.rerun(crawled.site, stage, "test", failed_only=failed_only))[0]


def assert_counts_add_up(run):
    stage_runs = run.current_stage_runs()
    for name, stage_run in stage_runs.items():
        fates = Fate.objects.filter(run=run, stage=name)
        listed = {reason: n for reason, n in stage_run.reasons.items() if name != "discover" or reason not in UNLISTED}
        assert listed == {reason: n for reason in listed if (n := fates.filter(reason=reason).count())}
        assert sum(listed.values()) == fates.count(), name
        assert not stage_run.pending or run.status != Run.Status.SUCCEEDED, name
    discover, fetch, extract = (stage_runs[name] for name in ("discover", "fetch", "extract"))
    assert discover.inputs == Entry.objects.filter(run=run).count() + sum(discover.reasons[one] for one in UNLISTED)
    assert fetch.inputs == discover.outcomes["done"]
    assert extract.inputs == sum(fetch.outcomes[outcome] for outcome in ("done", "unchanged", "carried_over"))


def _path(url):
    return url.removeprefix(urls.origin(url))
