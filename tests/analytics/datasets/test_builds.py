"""A build as a job: the same bytes whatever happens, and the old dataset until the new one is whole."""

import shutil
from datetime import timedelta
from itertools import count

import pytest
from django.core.management import CommandError
from django.db.models import F

from analytics.datasets import downloads, operations, upkeep
from analytics.datasets.build import job, parts, pieces, writing
from analytics.datasets.judging import Judge
from analytics.models import CachedWork, Dataset
from crawlmgr.errors import Refused
from crawlmgr.storage.folder import Folder
from crawlmgr.system.takedown.operations import take_down
from sites.models import Site
from stages import operations as job_operations
from stages.execution.jobs import foreground
from stages.models import Job, Lease, Unit
from stages.upkeep import deletion
from tests.analytics.datasets.conftest import Built, story
from tests.support.crawling import crawl
from tests.support.jobs import do, files_holding, one_slice, purge
from tests.support.web import page

FLAGS = ["--dedupe", "--mask", "--chunk-size", 500, "--split", "test=0.2", "--shard-mb", 0.02]
OPTIONS = {"dedupe": True, "mask": True, "chunk_size": 500, "split": ["test=0.2"], "shard_mb": 0.02}


class Killed(BaseException):
    pass


@pytest.fixture
def corpus(stored, publish):
    for site in "abc":
        publish(site, {f"/{n}": {"text": f"{story(n * 3 % 50 + ord(site))} Ask jo@{site}.test."} for n in range(25)})


@pytest.fixture
def webs(stored, serve):
    """Crawled, so that takedowns and later runs work on them."""
    routes = {f"/p{n}": page(f"story {n}") for n in range(30)}
    found = [serve({"/": page("home", *routes)} | routes, etags=True), serve({"/": page("elsewhere")})]
    for web in found:
        crawl(web)
    return found


def start(folder, **given):
    given = OPTIONS | given | {"to": str(folder)}
    dataset = operations.build_unsaved(given, "test", overwrite=True, is_here=True)
    return dataset, job.job_of(dataset)


def work_until(building, step):
    while Job.objects.get(pk=building.pk).step != step:
        assert one_slice(building)


@pytest.mark.one_database
def test_short_slices_small_parts_and_a_cache_give_the_same_bytes(corpus, build, settings, monkeypatch):
    monkeypatch.setattr(writing, "GROUP_BYTES", 9000)
    calm = build(*FLAGS, to="calm").files
    assert len(calm) > 5 and build(*FLAGS, to="cached").files == calm
    CachedWork.objects.all().delete()
    settings.SLICE_SECONDS = 0
    monkeypatch.setattr(parts, "PART_CHARACTERS", 5000)
    assert build(*FLAGS, to="sliced").files == calm


def test_killed_at_any_write_it_goes_on_and_the_place_is_whole_or_has_no_manifest(corpus, build, tmp_path, monkeypatch):
    calm, old = build(*FLAGS, to="calm").files, build("a", "--format", "jsonl").files
    CachedWork.objects.all().delete()
    writes = count()

    def dying(function):
        def call(*arguments):
            function(*arguments)
            if not next(writes) % 4:
                raise Killed

        return call

    dataset, building = start(tmp_path / "out")
    with monkeypatch.context() as patch:
        for name in ("write", "move", "delete"):
            patch.setattr(Folder, name, dying(getattr(Folder, name)))
        kills = 0
        while True:
            try:
                operations.finish(dataset)
                break
            except Killed:
                Lease.objects.all().delete()
                kills += 1
                visible = {name: content for name, content in Built(tmp_path / "out").files.items() if name[0] != "."}
                assert visible in (old, calm) or ("manifest.json" not in visible and building.units.count())
    assert kills > 5 and Built(tmp_path / "out").files == calm
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "README.md",
        "data",
        "dropped",
        "manifest.json",
    ]


@pytest.mark.one_database
def test_a_build_that_is_cancelled_or_keeps_nothing_leaves_the_old_dataset(corpus, build, tmp_path, settings):
    old, settings.SLICE_SECONDS = build().files, 0
    dataset, building = start(tmp_path / "out")
    work_until(building, writing.WRITING), one_slice(building)
    operations.cancel(dataset, "test")
    do(job.UPKEEP)
    with pytest.raises(CommandError, match="no record is left"):
        build("--language", "fr")
    assert Built(tmp_path / "out").files == old
    assert [one.status for one in Dataset.objects.all()] == ["failed", "cancelled", "ready"]


@pytest.mark.one_database
def test_the_last_step_cannot_be_cancelled_and_the_same_command_joins_a_build(corpus, build, tmp_path, settings):
    settings.SLICE_SECONDS = 0
    other, _ = start(tmp_path / "out", mask=False)
    dataset, building = start(tmp_path / "out")
    assert Dataset.objects.get(pk=other.pk).status == "cancelled"
    work_until(building, "Replacing the old dataset")
    with pytest.raises(Refused, match="last step"):
        job_operations.cancel_job(building)
    with pytest.raises(CommandError, match="is being built"):
        build()
    build(*FLAGS)
    assert Dataset.objects.get().pk == dataset.pk


@pytest.mark.one_database
def test_an_outage_of_the_place_uses_no_attempts_and_ends_the_build_after_an_hour(
    corpus, tmp_path, monkeypatch, settings
):
    settings.SLICE_SECONDS = 0
    dataset, building = start(tmp_path / "out")
    work_until(building, writing.WRITING)
    write = Folder.write

    def refusing(place, *arguments):
        if place.label.endswith("out"):
            raise Refused("cannot write to it")
        write(place, *arguments)

    monkeypatch.setattr(Folder, "write", refusing)
    assert not any(one_slice(building) for _ in range(6))
    assert (foreground.waiting_for(building), Unit.objects.exclude(failures=0).count()) == ("cannot write to it", 0)
    Job.objects.update(progressed_at=F("progressed_at") - timedelta(hours=2))
    one_slice(building)
    assert Dataset.objects.values_list("status", "detail").get(pk=dataset.pk) == ("failed", "cannot write to it")


@pytest.mark.one_database
def test_a_worker_that_does_not_see_the_folder_leaves_its_units_to_one_that_does(corpus, tmp_path, settings):
    settings.CELERY_BROKER_URL = "amqp://unused.invalid"
    dataset, building = start(tmp_path / "out")
    (tmp_path / "out").rename(tmp_path / "on another machine")
    one_slice(building)
    assert "not the place where the build began" in foreground.waiting_for(building) and not (tmp_path / "out").exists()
    (tmp_path / "on another machine").rename(tmp_path / "out")
    assert operations.finish(dataset).status == "ready"


@pytest.mark.one_database
def test_lost_working_files_are_made_again(corpus, build, stored, tmp_path, settings):
    calm, settings.SLICE_SECONDS = build(*FLAGS).files, 0
    dataset, building = start(tmp_path / "again")
    work_until(building, writing.WRITING)
    shutil.rmtree(stored / pieces.WORK)
    operations.finish(dataset)
    assert Built(tmp_path / "again").files == calm


@pytest.mark.one_database
@pytest.mark.parametrize("small_bytes", [0, 10**9])
def test_a_rebuild_judges_only_what_has_changed(webs, build, monkeypatch, small_bytes):
    monkeypatch.setattr(parts, "SMALL_BYTES", small_bytes)
    build(*FLAGS)
    webs[0].routes["/p7"] = page("a new story")
    crawl(webs[0])
    judged, verdict = [], Judge.verdict
    monkeypatch.setattr(Judge, "verdict", lambda judge, record: judged.append(record.url) or verdict(judge, record))
    again = build(*FLAGS).files
    assert judged == [f"{webs[0].url}p7"]
    CachedWork.objects.all().delete()
    assert build(*FLAGS).files == again and len(judged) == 33


@pytest.mark.parametrize("step", [pieces.LINKING, writing.WRITING, "Replacing the old dataset"])
@pytest.mark.parametrize("is_purged", [False, True])
def test_a_takedown_during_a_build_is_not_in_its_result(webs, stored, tmp_path, settings, step, is_purged):
    settings.SLICE_SECONDS = 0
    dataset, building = start(tmp_path / "out")
    work_until(building, step)
    take_down(f"{webs[0].url}p7", "test")
    if is_purged:
        purge()
        assert files_holding("story 7,", stored) == []
    assert operations.finish(dataset).records == 31
    assert files_holding("story 7,", tmp_path / "out") == [] and files_holding("story 8,", tmp_path / "out")


def test_a_takedown_withdraws_a_stored_dataset_and_has_it_built_again(webs, stored):
    saved = operations.save("all", OPTIONS, "test")
    dataset = operations.finish(operations.build(saved, "test"))
    take_down(f"{webs[0].url}p7", "test")
    with pytest.raises(Refused, match="takedown"):
        downloads.zipped(dataset)
    purge()
    assert files_holding("story 7,", stored) == []
    do(job.UPKEEP)
    assert operations.finish(Dataset.objects.first()) == Dataset.objects.get(records=31, status="ready")


@pytest.mark.one_database
def test_a_takedown_reaches_a_stored_dataset_whose_site_was_deleted(webs, stored):
    operations.finish(operations.build_unsaved({}, "test"))
    deletion.delete(Site.objects.order_by("id").first())
    take_down(f"{webs[0].url}p7", "test")
    purge()
    assert (files_holding("story 7,", stored), Dataset.objects.get().status) == ([], "withdrawn")


def test_a_schedule_builds_only_when_something_has_changed(corpus, publish, clock, stored):
    saved = operations.save("nightly", {"schedule": "30 2 * * *", "time_zone": "Asia/Tokyo", "sites": ["a"]}, "test")
    assert f"{saved.next_build_at:%H:%M}" == "17:30"

    def a_day_later():
        clock.advance(timedelta(days=1))
        do(job.UPKEEP)
        return operations.finish(latest) if (latest := Dataset.objects.first()).status == "building" else latest

    first = a_day_later()
    assert (first.records, first.created_by, a_day_later()) == (25, "", first)
    publish("a", {"/": {}})
    assert a_day_later() == Dataset.objects.get(records=1) == Dataset.objects.get()
    deletion.delete(Site.objects.get(slug="a"))
    assert "'a' is neither" in a_day_later().detail
    operations.delete_recipe(saved, "test")
    do(job.UPKEEP)
    assert [path for top in upkeep.FOLDERS for path in (stored / top).rglob("*") if path.is_file()] == []


@pytest.mark.one_database
def test_what_was_judged_for_an_unsaved_recipe_goes_after_a_week(corpus, build, clock, stored):
    build()
    assert list((stored / pieces.WORK).rglob("*.parquet"))
    clock.advance(upkeep.UNSAVED_LIFE + timedelta(hours=1))
    do(job.UPKEEP)
    assert not list((stored / pieces.WORK).rglob("*.parquet"))
