from stages import operations
from stages.execution.leases import Holder
from stages.execution.runner import run_slice
from stages.models import Run
from stages.reporting import progress
from tests.support.crawling import add_site, finish
from tests.support.web import page, text


def test_the_work_that_is_left_ends_at_the_page_limit(state, serve, settings):
    settings.SLICE_SECONDS = 0  # one entry a slice
    pages = {f"/p{n}": page(n) for n in range(30)}
    web = serve({"/": page("home", "/no", *pages), "/robots.txt": text("User-agent: *\nDisallow: /no")} | pages)
    (run,) = operations.run_now([add_site(web, max_pages=5)], "test")
    while "/p0" not in web.paths and "/p1" not in web.paths:
        run.refresh_from_db()
        run_slice(Holder(run.pk), run.stage)
    (now,) = progress.of(progress.with_counts(Run.objects.all()))
    assert (now.run.stage, now.done, now.total) == ("fetch", 3, 6)  # the forbidden page is not one of the five
    assert len(finish(run)[0].records) == 5
