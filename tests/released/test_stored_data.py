"""What a release stored opens whole. version1.tar.xz is its backup of one site, with the records that it exported.

The site had two runs, a near duplicate, a takedown, and a feed whose posts have URLs of their own.
"""

import tarfile
from pathlib import Path

import pytest

from tests.support import posts
from tests.support.jobs import files_holding
from tests.support.processes import Installation, read_jsonl


@pytest.fixture
def backup(tmp_path):
    with tarfile.open(Path(__file__).with_name("version1.tar.xz")) as archive:
        archive.extractall(tmp_path / "backup", filter="data")
    return tmp_path / "backup"


@pytest.fixture
def restored(backup, tmp_path):
    """The restore builds the tables as they were then, and migrates them."""
    installation = Installation(tmp_path / "restored", **posts.SETTING)
    installation("restore", backup)
    return installation


@pytest.mark.one_database
def test_its_records_are_the_same_and_a_new_backup_builds_on_its_own(restored, backup, install):
    records = read_jsonl(backup / "records.jsonl")
    assert restored.export() == records and len(records) == 5
    restored("rerun", "lives", "--stage", "dedupe")
    assert restored.export() == records
    assert "2 files were new" in restored("backup", backup).stderr
    (again := install("again"))("restore", backup)
    assert again.export() == records


@pytest.mark.one_database
def test_a_takedown_finds_everything_in_files_that_have_no_traces(restored):
    origin = restored.export()[0]["url"].rstrip("/")
    assert f"{origin}/person-print  (near, lives)" in restored("takedown", f"{origin}/person").stdout
    assert files_holding("the first post", restored.home / "files")  # which only the first run's snapshot has
    assert "2 published records went" in restored("takedown", f"{origin}/feed").stdout
    assert [files_holding(words, restored.home / "files") for words in ("a private person", " post ")] == [[], []]
    restored("export", "--since", "1", "--output", "feed.jsonl")
    told = sorted((entry["change"], entry["url"]) for entry in read_jsonl(restored.folder / "feed.jsonl"))
    assert told == [("removed", f"{origin}/{path}") for path in ("person", "posts/one", "posts/three", "posts/two")]


@pytest.mark.one_database
def test_its_files_are_compacted_with_no_record_changed(restored):
    def feed():
        restored("export", "--since", "1", "--output", "feed.jsonl")
        return read_jsonl(restored.folder / "feed.jsonl")

    records, changes = restored.export(), feed()
    lowered = "from stages.upkeep import compaction as c; c.MOST_FILES = 1; c.SETTLING *= 0"
    restored("shell", "--command", f"{lowered}; from stages.execution.jobs.foreground import do; do('compaction')")
    assert list((restored.home / "files").glob("sites/*/packs/records-*"))
    assert (restored.export(), feed()) == (records, changes)
    origin = records[0]["url"].rstrip("/")
    assert "2 published records went" in restored("takedown", f"{origin}/feed").stdout
    assert files_holding(" post ", restored.home / "files") == []
