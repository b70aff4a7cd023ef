"""The embedded loop extracts committed batches while `fetch` goes on."""

import pytest

from stages import operations
from stages.models import Fate, Run, Snapshot
from tests.support.crawling import crawl
from tests.support.processes import wait_until
from tests.support.web import page, tree


@pytest.fixture
def held_up(state, serve, settings):
    """A site whose last page is served only when a page has been extracted, and after `then` has been called."""
    settings.COMMIT_PAGES = 3

    def make(then=lambda: None):
        def last(asked):
            wait_until(Fate.objects.filter(stage="extract").exists, 20)
            then()
            return page("the last")

        return serve(tree(8) | {"/p7": last})

    return make


def test_the_stages_still_finish_in_order(held_up):
    crawled = crawl(held_up())
    fetch, extract = crawled.stage("fetch"), crawled.stage("extract")
    assert len(crawled.records) == 8
    assert extract.started_at < fetch.finished_at <= extract.finished_at


def test_a_run_that_is_cancelled_meanwhile_publishes_nothing(held_up):
    crawled = crawl(held_up(lambda: operations.cancel(Run.objects.get())))
    assert crawled.stage("extract").status == "cancelled" and not Snapshot.objects.exists()
