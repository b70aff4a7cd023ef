"""A batch is bounded by the unpacked size of its pages."""

import pytest

from crawlmgr.engine.outcomes import Reason
from stages.crawling import batches
from tests.support.crawling import crawl
from tests.support.web import page

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize(("etags", "unchanged"), [(True, Reason.NOT_MODIFIED), (False, Reason.SAME_BODY)])
def test_pages_that_pack_well_fill_a_batch_by_their_unpacked_size_even_when_unchanged(
    state, serve, monkeypatch, etags, unchanged
):
    monkeypatch.setattr(batches, "MAX_BYTES", 100_000)
    padded = {f"/{number}": page(f"ship {number}", extra=" " * 50_000) for number in range(6)}
    web = serve({"/": page("the fleet", *padded), **padded}, etags=etags)
    for reason in (Reason.FETCHED, unchanged):
        crawled = crawl(web)
        assert crawled.stage("fetch").reasons == {reason: 7}
        assert list(crawled.run.batches.order_by("id").values_list("pages", flat=True)) == [1, 2, 2, 2]
