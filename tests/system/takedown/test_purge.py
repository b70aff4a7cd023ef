import gzip
import io

import pytest
from django.core.management import call_command

from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Refused
from crawlmgr.storage import places
from crawlmgr.system import checks
from crawlmgr.system.backups import copying, manifests, taking
from crawlmgr.system.takedown import operations
from sites.models import Site
from stages import files
from stages.corpus import export_jobs, exports, snapshots
from stages.execution.jobs import foreground, lifecycle
from stages.models import Job, Routine, Snapshot, Tombstone
from stages.reporting import explain
from stages.upkeep import deletion
from tests.support.crawling import crawl, rerun
from tests.support.jobs import files_holding, one_slice, purge, readable
from tests.support.processes import Installation
from tests.support.servers import Minio
from tests.support.web import page, tree

WORDS = "the private letter"
ROUTES = tree(6) | {"/p2": page(WORDS), "/p4": page(WORDS)}


def test_a_page_goes_from_readers_at_once_and_then_from_every_file(state, serve, settings):
    web = serve(ROUTES, etags=True)
    crawl(web)
    web.routes["/p2"] = page(WORDS, extra="<p>It has a postscript now, of some length.</p>")
    crawled, elsewhere = crawl(web, similarity=1), crawl(serve({"/": page("home", "/mirror"), "/mirror": page(WORDS)}))
    download = export_jobs.start(Site.objects.all(), "jsonl", "test")
    folders = [settings.HOME / "files" / files.site_folder(one.site.pk, one.site.slug) for one in (crawled, elsewhere)]
    assert all(files_holding(WORDS, folder) for folder in folders)

    operations.take_down(f"{web.url}p2?utm_source=complaint", "test")
    assert "/p2" not in crawled.paths
    assert [story.note for story in explain.why(f"{web.url}p2")] == [explain.TAKEN_DOWN]
    purge()
    assert [files_holding(WORDS, folder) for folder in folders] == [[], []]
    assert not (settings.HOME / "files" / download.name).exists()
    assert (crawled.paths, elsewhere.paths) == (["/", "/p1", "/p3", "/p5"], ["/"])
    for snapshot in Snapshot.objects.all():
        assert len(list(snapshots.records(snapshot))) == snapshot.records
    assert exports.write(exports.published([crawled.site]), exports.WARC, warc := io.BytesIO()).count == 4
    assert b"tells of page 5" in gzip.decompress(warc.getvalue())
    assert rerun(crawled, "extract").paths == ["/", "/p1", "/p3", "/p5"]

    web.log.clear()
    again = crawl(web)
    assert (again.fates("discover")["/p2"], again.paths) == (Reason.TAKEN_DOWN, sorted(web.page_paths))
    assert len(again.records) == 4


def test_a_domain_goes_whole_and_is_never_asked_again(state, serve):
    web, other = serve(tree(3)), serve(tree(2, "other"))
    gone, kept = crawl(web), crawl(other)
    assert operations.take_down(web.host, "test").is_domain
    purge()
    web.log.clear()
    assert (gone.records, len(kept.records)) == ([], 2)
    assert (crawl(web).run.reason, web.log) == (Reason.TAKEN_DOWN, [])


def test_a_takedown_reads_no_history_of_sites_that_it_does_not_touch(stored, serve, monkeypatch):
    web, other = serve(ROUTES), serve(tree(3, "other"))
    crawl(web)
    for number in range(4):
        other.routes["/p1"] = page(f"edition {number}")
        untouched = crawl(other).site
    read, asked = files.store().read, []
    monkeypatch.setattr(files.store(), "read", lambda name, *range: asked.append(name) or read(name, *range))
    operations.take_down("https://never.example/crawled", "test")
    purge()
    assert asked == []
    operations.take_down(f"{web.url}p2", "test")
    purge()
    published = untouched.snapshots.first()
    current = {published.manifest.name, *snapshots.survivors(published, "records_file")["records_file"].to_pylist()}
    assert {name for name in asked if untouched.slug in name} == current


@pytest.mark.parametrize("slices", [1, 6, 10, 14, 18])
def test_a_backup_that_starts_during_a_purge_lacks_no_file(stored, serve, settings, tmp_path, slices):
    crawled = crawl(serve(ROUTES))
    settings.SLICE_SECONDS, settings.BACKUP_URL = 0, str(tmp_path / "backups")
    operations.take_down(f"{crawled.site.start_urls[0]}p2", "test")
    lifecycle.start_due([operations.PURGE])
    purging = Job.objects.get()
    for _ in range(slices):
        one_slice(purging)
    backup = taking.start("test")
    while Job.objects.get(pk=backup.pk).step != copying.FILES:
        one_slice(backup)
    for _ in range(30):
        one_slice(purging)
    assert "a backup is under way" in foreground.waiting_for(purging)
    purge()  # which helps the backup to its end
    assert manifests.choose(places.at(settings.BACKUP_URL)).files.missing == 0
    assert files_holding(WORDS, stored) == [] and len(crawled.records) == 4


def test_a_site_that_cannot_be_purged_holds_up_no_other_takedown(stored, serve):
    broken, sound = crawl(serve(ROUTES)), crawl(serve(tree(3, "other")))
    stones = [operations.take_down(f"{one.site.start_urls[0]}p2", "test") for one in (broken, sound)]
    (stored / broken.site.files.filter(kind="records").last().name).write_text("not Parquet")
    foreground.do(operations.PURGE, patience=2)
    assert [bool(Tombstone.objects.get(pk=stone.pk).purged_at) for stone in stones] == [False, True]
    assert Routine.objects.get(name=operations.PURGE).error.startswith(f"{broken.site.slug}: ArrowInvalid")


def test_a_takedown_while_storage_is_down_holds_and_the_purge_finds_its_copies(stored, serve):
    web = serve(ROUTES)
    crawled = crawl(web)
    stored.rename(aside := stored.with_name("aside"))
    stored.write_text("in the way")
    assert operations.take_down(f"{web.url}p2", "test").records is None
    stored.unlink(), aside.rename(stored)
    purge()
    assert files_holding(WORDS, stored) == [] and crawl(web).paths == crawled.paths == ["/", "/p1", "/p3", "/p5"]


def test_a_page_that_is_taken_down_while_it_is_being_fetched_is_never_stored(stored, serve):
    def take_down_the_first(asked):
        if asked.count == 1:
            operations.take_down(f"{web.url}p2", "test")
        return page("the last")

    web = serve(tree(6) | {"/p2": page(WORDS), "/p5": take_down_the_first})
    assert len(crawl(web).records) == 5 and files_holding(WORDS, stored) == []


def test_the_files_of_a_deleted_site_go_before_a_takedown_counts_as_purged(stored, serve):
    web = serve(ROUTES)
    deletion.delete(crawl(web).site)
    operations.take_down(f"{web.url}p2", "test")
    foreground.do(operations.PURGE, patience=2)
    assert Tombstone.objects.get().purged_at and files_holding(WORDS, stored) == []


@pytest.mark.services
@pytest.mark.parametrize("locked", [False, True])
def test_a_versioned_bucket_loses_the_old_versions_or_is_said_to_keep_them(tmp_path, install, serve, locked):
    with Minio(tmp_path / "minio") as minio:
        url = minio.url.replace("@crawlmgr", "@versioned")
        client = places.at(url)._storage.client
        client.create_bucket(Bucket="versioned", ObjectLockEnabledForBucket=locked)
        client.put_bucket_versioning(Bucket="versioned", VersioningConfiguration={"Status": "Enabled"})
        if locked:
            rule = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}}
            client.put_object_lock_configuration(Bucket="versioned", ObjectLockConfiguration=rule)
        crawlmgr, web = install(STORAGE_URL=url), serve(ROUTES)
        crawlmgr("crawl", web.url, "--allow-private", "--delay", "0")
        said = crawlmgr("takedown", f"{web.url}p2").stdout
        kept = [
            readable(
                one["Key"],
                client.get_object(Bucket="versioned", Key=one["Key"], VersionId=one["VersionId"])["Body"].read(),
            )
            for one in client.list_object_versions(Bucket="versioned")["Versions"]
        ]
        assert (WORDS.encode() in b"".join(kept)) == ("any old versions in" in said) == locked
        assert ("Its stored copies are gone" in said) != locked and len(crawlmgr.export()) == 4


def test_nonsense_is_refused(db):
    with pytest.raises(Refused):
        operations.take_down("not a host", "test")


def test_an_older_backup_is_listed_and_a_restore_honours_the_takedown(crawlmgr, serve, tmp_path):
    web = serve(ROUTES)
    crawlmgr("crawl", web.url, "--allow-private", "--delay", "0")
    name = crawlmgr("backup", tmp_path / "backups").stdout.strip()
    said = crawlmgr("takedown", f"{web.url}p2").stdout
    assert f"{web.url}p4" in said and f"backups/{name}\n" in said
    restored = Installation(tmp_path / "restored")
    restored("restore", tmp_path / "backups")
    assert len(restored.export()) == 4
    assert files_holding(WORDS, restored.home) == files_holding(WORDS, crawlmgr.home) == []
    web.routes |= {"/p1": page("page 1", "/again"), "/again": page(WORDS)}
    restored("crawl", web.url)
    assert len(restored.export()) == 4 and files_holding(WORDS, restored.home) == []


def test_a_place_of_backups_that_cannot_be_told_is_reported_and_tried_again(stored, serve, tmp_path):
    web, folder = serve(ROUTES), tmp_path / "backups"
    crawl(web)
    call_command("backup", folder)
    (folder / "tombstones.json").mkdir()
    operations.take_down(f"{web.url}p2", "test")
    purge()
    assert any("would not honour" in finding.detail for finding in checks.everything())
    (folder / "tombstones.json").rmdir()
    assert Routine.objects.get(name=operations.PURGE).due_at
    purge()
    assert f"{web.url}p2" in (folder / "tombstones.json").read_text()
    assert not any("would not honour" in finding.detail for finding in checks.everything())
