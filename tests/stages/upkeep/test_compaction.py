import io
from datetime import timedelta

import pytest

from analytics.graph import questions
from analytics.queries import lookup, running
from analytics.queries.limits import Deadline
from analytics.queries.query import Query
from crawlmgr.system.takedown import operations as takedowns
from stages import files
from stages.corpus import browsing, exports, snapshots
from stages.files import packs, tables
from stages.models import File, Snapshot
from stages.upkeep import compaction, packing
from tests.support.crawling import crawl, rerun
from tests.support.jobs import do, files_holding
from tests.support.web import page, tree


def stored_names(site):
    return {file.name for file in files.store().list(files.site_folder(site.pk, site.slug))}


def history():
    return {one.pk: list(snapshots.records(one)) for one in Snapshot.objects.all()}


def counts_by_run():
    return running.run(Query(group_by=["run"], measures=["count", "sum:words"], all_runs=True, order="run")).rows


@pytest.fixture
def edited(stored, serve, clock):
    """Twenty pages, after eight runs that each changed one."""
    web = serve(tree(20), etags=True)
    crawl(web, analytics=True)
    for day in range(8):
        web.routes[f"/p{12 + day % 6}"] = page(f"the news of day {day}", f"/p{day + 1}")
        crawled = crawl(web)
    clock.advance(compaction.SETTLING * 2)
    return web, crawled


def test_a_site_lies_in_a_few_files_and_every_snapshot_is_as_it_was(edited):
    web, crawled = edited
    before, counts = history(), counts_by_run()
    exports.write(exports.published([crawled.site]), exports.WARC, pages := io.BytesIO())
    do("compaction")
    for kind in compaction.KINDS:
        assert File.objects.filter(kind=kind, named_by=None, is_pack=True).count() == 1
        assert File.objects.filter(kind=kind).count() <= compaction.MOST_FILES
    assert stored_names(crawled.site) == set(File.objects.filter(File.STORED).values_list("name", flat=True))
    assert (history(), counts_by_run()) == (before, counts)
    exports.write(exports.published([crawled.site]), exports.WARC, again := io.BytesIO())
    assert len(again.getvalue()) == pytest.approx(len(pages.getvalue()), abs=20)  # its first record has the time
    assert [browsing.find(crawled.site, record.id) for record in crawled.records] == crawled.records
    assert "news of day 6" in str(lookup.latest(f"{web.origin}/p12"))
    assert len(questions.load(crawled.site, Deadline()).nodes) == 20


def test_runs_go_on_from_packs_that_were_made_in_the_shortest_slices(edited, settings):
    web, crawled = edited
    records = crawled.records
    usual, settings.SLICE_SECONDS = settings.SLICE_SECONDS, 0
    do("compaction")
    settings.SLICE_SECONDS = usual
    assert File.objects.filter(kind=File.Kind.RECORDS, is_pack=False).count() < compaction.MOST_FILES
    assert {reason.value for reason in crawl(web).fates("fetch").values()} == {"not_modified"}
    for stage in ("dedupe", "extract"):
        assert rerun(crawled, stage).records == records


def test_a_takedown_reaches_into_hot_and_cold_packs(edited, stored):
    web, _ = edited
    do("compaction")
    before = history()
    takedowns.take_down(url := f"{web.origin}/p12", "test")
    do(takedowns.PURGE)
    assert history() == {pk: [one for one in records if one.url != url] for pk, records in before.items()}
    assert [bool(files_holding(f"news of day {day}", stored)) for day in (0, 6, 1)] == [False, False, True]
    assert len(crawl(web).records) == 19


def test_old_versions_leave_with_their_snapshots(edited, stored, clock, settings):
    web, crawled = edited
    do("compaction")
    clock.advance(timedelta(days=settings.KEEP_RECORDS_DAYS + 1))
    records = crawl(web).records
    do("retention")
    assert crawled.records == records
    assert [bool(files_holding(f"news of day {day}", stored)) for day in (0, 6)] == [False, True]


def test_a_reader_follows_rows_that_move_under_it(edited, monkeypatch):
    _, crawled = edited
    before = crawled.records
    monkeypatch.setattr(snapshots, "TEXTS_AT_ONCE", 2)
    reading = snapshots.records(Snapshot.objects.get(published_for=crawled.site.pk))
    first = next(reading)
    do("compaction")
    assert [first, *reading] == before


def test_one_record_is_found_without_reading_a_whole_manifest_or_pack(edited, monkeypatch):
    _, crawled = edited
    monkeypatch.setitem(packing.GROUP_BYTES, File.Kind.RECORDS, 4000)
    do("compaction")
    wanted = crawled.records[7]
    monkeypatch.setattr(tables, "read", None)
    assert browsing.find(crawled.site, wanted.id) == wanted


def test_small_columns_come_with_a_pack_s_addresses_and_are_the_same(edited, monkeypatch):
    monkeypatch.setitem(packing.GROUP_BYTES, File.Kind.RECORDS, 8000)
    query = Query(group_by=["url", "metadata.date"], measures=["sum:words"], all_runs=True, order="url")
    before = running.run(query).rows
    do("compaction")
    monkeypatch.setattr(packs, "MANY", 1)
    assert running.run(query).rows == before and len(before) == 20
