import io
from datetime import timedelta

import pytest
from django.apps import apps

from crawlmgr.db import database
from crawlmgr.errors import Refused
from stages import files, operations
from stages.corpus import snapshots
from stages.execution.jobs import lifecycle
from stages.execution.leases import Holder
from stages.files import tables
from stages.models import Entry, File, Job, Run, Snapshot
from tests.support.crawling import crawl, rerun
from tests.support.environment import LONG
from tests.support.jobs import do
from tests.support.web import page, tree


def retain():
    do("retention")


def names(site):
    return {file.name for file in files.store().list(files.site_folder(site.pk, site.slug))}


def rows():
    return sum(model.objects.count() for model in apps.get_app_config("stages").get_models() if model is not Job)


@pytest.mark.one_database
@pytest.mark.slow
def test_months_of_weekly_runs_keep_every_kept_snapshot_whole_and_the_database_flat(state, serve, settings, clock):
    settings.KEEP_RECORDS_DAYS = 70
    web, texts, sizes = serve(tree(20), etags=True), {}, []
    for week in range(52 if LONG else lifecycle.KEPT + 1):
        web.routes[f"/p{10 + week % 5}"] = page(f"the news of week {week}")
        crawled = crawl(web)
        texts[crawled.run.pk] = [record.text for record in crawled.records]
        clock.advance(timedelta(weeks=1))
        retain()
        sizes.append(rows())
    kept = Snapshot.objects.all()
    assert len(kept) in (9, 10)
    assert all([record.text for record in snapshots.records(one)] == texts[one.run_id] for one in kept)
    assert names(crawled.site) == set(File.objects.values_list("name", flat=True))
    assert sizes[-1] <= sizes[15] and Job.objects.count() == lifecycle.KEPT
    assert set(Entry.objects.values_list("run", flat=True)) == {crawled.run.pk}


def test_the_published_snapshot_outlives_any_age_and_a_rerun_says_that_its_pages_have_not(state, serve, clock):
    crawled = crawl(serve(tree(3)))
    before = crawled.records
    clock.advance(timedelta(days=4000))
    retain()
    assert crawled.records == before
    assert not any(name.endswith(".warc.gz") for name in names(crawled.site))
    with pytest.raises(Refused, match=r"3 pages .* have expired"):
        operations.rerun(crawled.site, "extract", "test")
    assert rerun(crawled, "dedupe").records == before


def test_an_old_run_s_fates_move_to_a_file(state, serve, clock):
    web = serve(tree(3))
    old = crawl(web)
    expected = sorted(old.run.fates.values_list("entry__url", "stage", "reason"))
    crawl(web)
    clock.advance(timedelta(days=4))
    retain()
    archive = tables.read(File.objects.get(kind=File.Kind.FATES).name).to_pylist()
    assert sorted((row["url"], row["stage"], row["reason"]) for row in archive) == expected
    assert Run.objects.get(pk=old.run.pk).archived and not old.run.entries.exists()


def test_a_file_without_a_row_goes_after_a_day_but_never_during_a_backup(state, serve, clock):
    crawled = crawl(serve(tree(1)))
    stray = f"{crawled.stage('fetch').storage_path}/pages-stray.warc.gz"
    files.store().write(stray, io.BytesIO(b"x"))
    retain()
    clock.advance(timedelta(days=2))
    backup = Holder()
    with database.writing():
        backup.claim("chore:backup")
    retain()
    assert stray in names(crawled.site)
    backup.release("chore:backup")
    backup.close()
    retain()
    assert stray not in names(crawled.site)
