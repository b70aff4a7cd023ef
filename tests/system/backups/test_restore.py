"""`restore`, between installations in processes of their own."""

import contextlib
import shutil
import sqlite3
import threading

import pytest

from tests.support.processes import Installation, wait_until
from tests.support.schemas import shape
from tests.support.servers import Minio, Postgres
from tests.support.web import page, tree

pytestmark = pytest.mark.xdist_group("restore")

EVERYTHING = """
from django.apps import apps
for model in apps.get_models(include_auto_created=True):
    if model.__name__ not in ("Lease", "Worker", "Job", "Unit", "Routine"):
        for row in model._base_manager.values():
            row = {k: bytes(v) if isinstance(v, memoryview) else v for k, v in row.items() if k != "newest_at"}
            print(model.__name__, json.dumps(row, default=str, sort_keys=True))
"""


def rows_of(installation):
    return sorted(installation("shell", "-v0", "--command", f"import json\n{EVERYTHING}").stdout.splitlines())


def sql(installation, statement):
    with contextlib.closing(sqlite3.connect(installation.home / "crawlmgr.sqlite3")) as database, database:
        return database.execute(statement).fetchall()


def test_a_new_system_gets_the_same_rows_and_records_and_crawls_on(original, tmp_path):
    restored = Installation(tmp_path / "restored")
    assert "Restored" in restored("restore", original.place).stdout
    assert len(original.records) == 12
    assert restored.export() == original.records
    rows = rows_of(restored)
    assert rows == rows_of(original.installation)
    assert any("keeper" in row for row in rows)
    assert shape(restored) == shape(original.installation)

    restored("crawl", original.web.url)
    assert sql(restored, "SELECT id, status FROM stages_run ORDER BY id") == [(1, "succeeded"), (2, "succeeded")]
    assert "is not empty" in restored("restore", original.place, status=2).stderr
    assert sql(restored, "SELECT count(*) FROM stages_run") == [(2,)]


@pytest.mark.services
def test_a_user_moves_to_postgres_and_s3_and_back(original, tmp_path, crawlmgr):
    with Postgres(tmp_path / "postgres") as postgres, Minio(tmp_path / "minio") as minio:
        place = minio.create_bucket("backups").replace("?", "/nightly?")
        assert Minio.SECRET not in original.installation("backup", place).stderr
        fleet = Installation(tmp_path / "fleet", DATABASE_URL=postgres.url, STORAGE_URL=minio.url)
        fleet("migrate")
        definitions = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' UNION ALL"
        definitions += " SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1"
        schema = postgres.sql(definitions, "crawlmgr")
        fleet("restore", place)
        assert fleet.export() == original.records
        assert rows_of(fleet) == rows_of(original.installation)
        assert postgres.sql(definitions, "crawlmgr") == schema

        fleet("crawl", original.web.url)  # which needs the sequences to be past the restored ids
        assert "Deleted the backup" in fleet("backup", place, "--keep", "1").stderr
        crawlmgr("restore", place)
        assert crawlmgr.export() == fleet.export()
        assert rows_of(crawlmgr) == rows_of(fleet)
        assert "cannot list" in fleet("backup", place.replace("@backups", "@absent"), status=2).stderr


def test_a_run_that_was_under_way_goes_on_after_the_restore(install, serve):
    reached, go_on = threading.Event(), threading.Event()

    def stall(asked):
        reached.set()
        go_on.wait(60)
        return page("the slow one")

    web = serve(tree(30) | {"/p20": stall})
    first, second = install("first", CRAWLMGR_COMMIT_PAGES="5"), install("second")
    crawl = first.start("crawl", web.url, "--allow-private", "--delay", "0")
    wait_until(reached.is_set)
    first("backup", "backups")
    go_on.set()
    assert crawl.wait() == 0

    second("restore", first.folder / "backups")
    assert sql(second, "SELECT status, stage FROM stages_run") == [("running", "fetch")]
    assert sql(second, "SELECT count(*) FROM stages_lease") == [(0,)]
    second("crawl", web.url)
    assert sql(second, "SELECT status FROM stages_run") == [("succeeded",)]
    assert sql(second, "SELECT count(*) FROM stages_entry WHERE suspect") == [(0,)]
    hashes = [{record["id"]: record["content_hash"] for record in one.export()} for one in (first, second)]
    assert len(hashes[0]) == 30 and hashes[0] == hashes[1]
    assert web.page_paths.count("/p1") == 1


def test_damage_is_named_and_the_restore_works_once_it_is_mended(original, copied, crawlmgr):
    for pattern in ("backups/*/manifest.json", "backups/*/rows-*", "backups/*/files-*", "files/*/*"):
        file = max(copied.glob(pattern))
        sound = file.read_bytes()
        file.write_bytes(sound.replace(b'"rows": 12', b'"rows": 13') if file.suffix == ".json" else sound[:-1])
        assert file.name in crawlmgr("restore", copied, status=2).stderr
        file.write_bytes(sound)
    assert sql(crawlmgr, "SELECT count(*) FROM stages_run") == [(0,)]
    crawlmgr("restore", copied)
    assert crawlmgr.export() == original.records


def test_a_restore_that_is_killed_among_the_rows_can_be_repeated(original, crawlmgr):
    die = f"""
import os
from django.core.management import call_command
from django.db import connection
def die(execute, sql, *rest):
    return os._exit(9) if sql.startswith('INSERT INTO "stages_run"') else execute(sql, *rest)
with connection.execute_wrapper(die):
    call_command("restore", {str(original.place)!r})
"""
    crawlmgr("shell", "--command", die, status=9)
    assert sql(crawlmgr, "SELECT count(*) FROM stages_page") == [(0,)]
    crawlmgr("restore", original.place)
    assert crawlmgr.export() == original.records


def test_a_system_with_a_worker_is_refused(original, crawlmgr):
    sql(crawlmgr, "INSERT INTO stages_worker VALUES ('box:1', 'fetch', datetime(), datetime())")
    assert "box:1 is running" in crawlmgr("restore", original.place, status=2).stderr


class Version(Installation):
    """crawlmgr with one more app, whose migrations stand for those of a release."""

    CREATE = """migrations.CreateModel("Note", [
        ("id", models.AutoField(primary_key=True)), ("text", models.TextField()),
        ("blob", models.BinaryField(null=True)), ("wait", models.DurationField(null=True)),
    ])"""
    RENAME = 'migrations.RenameField("note", "text", "body")'
    SHOUT = 'migrations.RunSQL("UPDATE notes_note SET body = upper(body)")'

    def __init__(self, folder):
        super().__init__(folder, DJANGO_SETTINGS_MODULE="release")
        self.environment["PYTHONPATH"] += f":{folder}"
        (folder / "release.py").write_text("from crawlmgr.settings import *\nINSTALLED_APPS.append('notes')\n")
        (folder / "notes/migrations").mkdir(parents=True)
        for file in ("__init__.py", "models.py", "migrations/__init__.py"):
            (folder / "notes" / file).touch()

    def add(self, name, *operations, after=None, replaces=()):
        (self.folder / f"notes/migrations/{name}.py").write_text(
            "from django.db import migrations, models\n"
            "class Migration(migrations.Migration):\n"
            f"    dependencies = {[('notes', after)] if after else []}\n"
            f"    replaces = {[('notes', old) for old in replaces]}\n"
            f"    operations = [{', '.join(operations)}]\n"
        )


def test_a_later_version_restores_a_backup_and_migrates_it(tmp_path, crawlmgr, migrated_home):
    old, new = Version(tmp_path / "old"), Version(tmp_path / "new")
    shutil.copytree(migrated_home, old.home)
    old.add("0001_create", Version.CREATE)
    old("migrate")
    sql(old, "INSERT INTO notes_note VALUES (1, 'kept', x'00ff', 1500), (7, 'deleted', NULL, NULL)")
    sql(old, "DELETE FROM notes_note WHERE id = 7")
    old("backup", tmp_path / "backups")

    new.add("0001_create", Version.CREATE)
    new.add("0002_rename", Version.RENAME, after="0001_create")
    new.add("0001_squashed", Version.CREATE, Version.RENAME, replaces=["0001_create", "0002_rename"])
    new.add("0003_shout", 'migrations.RunPython(lambda *_: __import__("os")._exit(9))', after="0001_squashed")
    new("restore", tmp_path / "backups", status=9)
    new.add("0003_shout", Version.SHOUT, after="0001_squashed")
    new("restore", tmp_path / "backups")
    assert sql(new, "SELECT id, body, blob, wait FROM notes_note") == [(1, "KEPT", b"\0\xff", 1500)]

    new("backup", tmp_path / "newer")
    shutil.rmtree(old.home)
    assert "does not have the backup's migration notes." in old("restore", tmp_path / "newer", status=2).stderr
    assert "does not have the backup's migration notes." in crawlmgr("restore", tmp_path / "newer", status=2).stderr


def test_the_id_of_a_deleted_row_is_not_given_out_again(install, tmp_path):
    first, second = install("first"), install("second")
    sql(first, "INSERT INTO auth_group VALUES (700, 'gone')")
    sql(first, "DELETE FROM auth_group WHERE id = 700")
    first("backup", tmp_path / "backups")
    second("restore", tmp_path / "backups")
    assert sql(second, "INSERT INTO auth_group (name) VALUES ('new') RETURNING id") == [(701,)]


def test_sites_whose_secrets_the_new_key_does_not_open_are_named(install, serve, tmp_path):
    old, same, other = (install(name, SECRET_KEY=key) for name, key in [("old", "a"), ("same", "a"), ("other", "b")])
    old("crawl", serve(tree(1)).url, "--allow-private", "--delay", "0", "--basic-auth", "keeper:word")
    old("backup", tmp_path / "backups")
    assert "Secrets" not in same("restore", tmp_path / "backups").stderr
    assert "does not open those of 1 site: 127-" in other("restore", tmp_path / "backups").stderr
