"""Taking, listing and deleting backups."""

import errno
import io
import json
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from crawlmgr.db import database
from crawlmgr.errors import Refused
from crawlmgr.storage import atomic, places
from crawlmgr.system.backups import copying, dumping, job, manifests, parts, pool, restoring, schema, taking
from sites.models import Site
from stages.execution.jobs import foreground, lifecycle
from stages.execution.leases import Stopped
from stages.models import File, Job, Routine
from stages.upkeep import backup_lease
from stages.upkeep.backup_lease import in_progress
from tests.support.jobs import do, one_slice
from tests.support.threads import in_background


@pytest.fixture
def storage(stored):
    return places.own_storage()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "place"


@pytest.fixture
def place(folder):
    return places.at(str(folder))


@pytest.fixture
def add(storage):
    site = Site.objects.create(start_urls=["https://example.com/"])

    def add_file(name):
        storage.write(name, io.BytesIO(name.encode()))
        File.objects.create(site=site, kind=File.Kind.PAGES, name=name, size=len(name))

    return add_file


def take(place, **options):
    return taking.take(place, lambda: None, **options)


def command(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=io.StringIO())
    return out.getvalue()


def pooled(folder):
    return sorted(file.read_text() for file in folder.glob("files/*/*"))


def test_only_new_files_are_read_and_copied(add, place, folder, tmp_path):
    add("a/1")
    assert take(place).copied == 1
    (tmp_path / "storage/a/1").write_text("a/X")  # which a backup that read it again would notice
    add("a/2")
    taken = take(place)
    assert (taken.copied, taken.manifest.files.count) == (1, 2)
    assert pooled(folder) == ["a/1", "a/2"]


def test_a_file_that_no_file_row_names_is_included(storage, place, folder):
    storage.write("exports/1.csv", io.BytesIO(b"of another model"))
    storage.write("probes/1", io.BytesIO(b"passing"))
    take(place)
    assert pooled(folder) == ["of another model"]


def test_a_lost_copy_is_made_again_and_a_full_backup_mends_a_damaged_one(add, place, folder):
    add("a/1")
    take(place)
    [copy] = folder.glob("files/*/*")
    copy.unlink()
    manifest = take(place).manifest
    copy.write_text("a/X")
    with pytest.raises(Refused, match="does not match its checksum"):
        restoring.verify(place, manifest)
    command("backup", folder, "--full")
    assert "is sound" in command("restore", folder, "--check", "--backup", manifest.name)


def test_a_file_that_storage_has_lost_is_kept_from_the_last_backup_or_reported(add, storage, place, folder):
    add("a/1")
    take(place)
    add("a/2")
    storage.delete("a/1")
    storage.delete("a/2")
    with pytest.raises(CommandError, match="lacks 1 files") as raised:
        command("backup", folder)
    assert raised.value.returncode == 1
    assert [file.name for file in pool.index(place, manifests.choose(place))] == ["a/1"]


def test_rows_are_of_one_moment_while_others_write(add, place):
    add("a/1")
    written = []

    def write():
        site = Site.objects.create(start_urls=[f"https://example.com/{len(written)}/"])
        written.append(File.objects.create(site=site, kind=File.Kind.PAGES, name=f"b/{site.pk}", size=0))

    def write_meanwhile():
        in_background(write).join()

    manifest = taking.take(place, write_meanwhile).manifest
    rows = {table.name: table.rows for table in manifest.tables}
    assert len(written) > rows[Site._meta.db_table] == rows[File._meta.db_table] > 0


def test_a_backup_that_is_cut_off_is_never_taken_for_whole(add, place, folder):
    add("a/1")

    def cut_before_the_manifest():
        if list(folder.glob("backups/*/files-*")):
            raise Stopped

    with pytest.raises(Stopped):
        taking.take(place, cut_before_the_manifest)
    assert command("backup", folder, "--list").split()[1:] == ["unfinished"]
    with pytest.raises(CommandError, match="no whole backup"):
        command("restore", folder)
    assert take(place).copied == 0
    assert taking.prune(place, 5, lambda: None) == []
    assert "unfinished" not in command("backup", folder, "--list")


def test_keeping_the_newest_deletes_what_only_older_ones_need(add, storage, place, folder):
    add("old")
    add("lasting")
    take(place)
    File.objects.filter(name="old").delete()
    storage.delete("old")
    for other in ("files/notes.txt", "backups/notes.txt"):
        (folder / other).write_text("the user's own")
    names = [command("backup", folder, "--keep", 2).strip() for _ in range(2)]
    assert [line.split()[0] for line in command("restore", folder, "--list").splitlines()] == names
    assert pooled(folder) == ["lasting"]
    assert len(list(folder.glob("*/notes.txt"))) == 2


def test_nothing_is_deleted_while_a_kept_backup_cannot_be_read(add, place, folder):
    add("a/1")
    take(place)
    (folder / manifests.path_of(take(place).manifest.name)).write_text("{")
    with pytest.raises(parts.Damaged):
        taking.prune(place, 1, lambda: None)
    assert len(manifests.names(place)) == 2
    assert "damaged" in command("backup", folder, "--list")


def test_a_backup_is_chosen_by_name_or_day(storage, place):
    first, second = take(place).manifest, take(place).manifest
    assert manifests.choose(place) == manifests.choose(place, f"{second.taken_at:%Y-%m-%d}") == second
    assert manifests.choose(place, first.name) == first
    with pytest.raises(Refused, match="no backup '1999'"):
        manifests.choose(place, "1999")


def test_a_newer_format_is_refused(storage, place, folder):
    path = folder / manifests.path_of(take(place).manifest.name)
    path.write_text(json.dumps({"format": manifests.FORMAT + 1}))
    with pytest.raises(Refused, match="needs a newer crawlmgr"):
        manifests.choose(place)


def test_a_name_in_a_backup_cannot_lead_out_of_storage(storage, tmp_path):
    with pytest.raises(Refused, match="cannot write"):
        storage.write("../outside", io.BytesIO(b""))
    assert not (tmp_path / "outside").exists()


def test_secrets_and_leases_stay_out_and_others_cannot_read_it(add, folder, settings):
    add("a/1")
    command("backup", folder)
    assert "stages_lease" not in [table.name for table in manifests.choose(places.at(str(folder))).tables]
    for path in folder.glob("backups/*/*.zst"):
        with path.open("rb") as file:
            assert settings.SECRET_KEY not in str(list(parts.read(file)))
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "set CRAWLMGR_BACKUP_URL"),
        (["ftp://example.invalid/"], "must be a folder or s3"),
        (["{}/storage/inner"], "would mix"),
        (["{}/file"], "Not a directory"),
        (["{}/place", "--keep", "0"], "at least 1"),
        (["{}/place", "--list"], "there is no backup"),
    ],
)
def test_bad_usage_is_explained(storage, tmp_path, arguments, message):
    (tmp_path / "file").touch()
    with pytest.raises(CommandError, match=message):
        command("backup", *(argument.format(tmp_path) for argument in arguments))
    assert not in_progress()


def test_one_backup_at_a_time_holds_the_lease(storage, folder):
    assert not in_progress()
    with backup_lease.taken():
        assert in_progress()
        with pytest.raises(CommandError, match="another backup"):
            command("backup", folder)
    assert not in_progress()


@pytest.fixture
def scheduled(storage, settings, folder):
    settings.BACKUP_URL, settings.BACKUP_KEEP = str(folder), 2


def test_the_schedule_takes_a_backup_when_the_last_is_old_enough(scheduled, add, place, settings):
    assert "backup" in lifecycle.due_routines()
    do("backup"), do("backup")
    [first] = manifests.names(place)
    assert timedelta(0) < Routine.objects.get().due_at - database.now() <= job.LOOK_AGAIN
    settings.BACKUP_HOURS = 1e-9
    do("backup"), do("backup")
    assert len(manifests.names(place)) == 2 and first not in manifests.names(place)


def test_the_schedule_does_not_back_up_a_system_without_sites(scheduled, place):
    do("backup")
    assert manifests.names(place) == []


def test_the_admin_and_the_api_take_and_list_backups(scheduled, add, admin, api):
    assert api.post("backups/").status_code == 202
    assert "Another backup is in progress" in admin.post("/admin/backups/", follow=True).text
    do("backup")
    [taken] = api.all("backups/")
    assert taken["is_whole"] and taken["name"] in admin.get("/admin/backups/").text


def test_a_backup_of_many_slices_and_units_outwaits_an_outage(scheduled, add, place, folder, settings, monkeypatch):
    for number in range(5):
        add(f"a/{number}")
    for number in range(3):
        Site.objects.create(start_urls=[f"https://{number}.example.com/"])
    settings.SLICE_SECONDS = 0
    monkeypatch.setattr(copying, "SITES_A_UNIT", 2)
    monkeypatch.setattr(pool, "ONE_SHARE_FILES", 1)
    started = taking.start("test", keep=1)
    while Job.objects.get().step != copying.FILES:
        one_slice(started)
    (folder / "files").write_text("in the way")
    for _ in range(20):
        one_slice(started)
    assert "Not a directory" in foreground.waiting_for(started) and in_progress()
    (folder / "files").unlink()
    do("backup")
    manifest = manifests.choose(place)
    restoring.verify(place, manifest)
    assert (manifest.files.count, len(manifest.row_parts)) == (5, 5) and not in_progress()
    assert {table.name: table.rows for table in manifest.tables}[Site._meta.db_table] == 4


def test_no_table_that_all_sites_share_refers_to_a_site_s_row():
    """Or the backup, which reads the two at different moments, might not restore."""
    for model in apps.get_models(include_auto_created=True):
        if model._meta.db_table not in schema.LEFT_OUT and not dumping.way_to_site(model):
            related = [field.related_model for field in model._meta.concrete_fields if field.is_relation]
            assert not any(map(dumping.way_to_site, related)), model


@pytest.fixture
def volume(folder, monkeypatch):
    """Sets how many more bytes the folder can take."""
    write, limit = atomic.replacing, [float("inf")]

    def used():
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

    @contextmanager
    def limited(path, mode):
        with write(path, mode) as file:
            yield file
            if folder in path.parents and used() + file.tell() > limit[0]:
                raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(atomic, "replacing", limited)
    return lambda free: limit.__setitem__(0, used() + free)


def test_a_full_volume_gets_room_from_the_oldest_backups(add, place, folder, volume):
    add("a/1")
    before = [take(place).manifest.name for _ in range(3)]
    volume(2000)
    with pytest.raises(CommandError, match=r"No space left on device; free some space, or .*--keep"):
        command("backup", folder)
    assert list(manifests.contents(place)) == before
    second = command("backup", folder, "--keep", 3).strip()
    assert list(manifests.contents(place)) in ([*before[1:], second], [before[2], second])  # it may be the larger
    volume(2000)
    third = command("backup", folder, "--keep", 1).strip()
    assert list(manifests.contents(place)) == [third] and "is sound" in command("restore", folder, "--check")


def test_the_last_whole_backup_is_never_given_up_for_room(add, place, folder, volume):
    add("a/1")
    only = take(place).manifest
    add("a/2")
    volume(3000)
    with pytest.raises(CommandError, match="No space left"):
        command("backup", folder, "--keep", 1)
    restoring.verify(place, only)
    assert list(manifests.contents(place)) == [only.name] and pooled(folder) == ["a/1"]
