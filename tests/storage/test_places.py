"""One suite for both kinds of place, a folder and S3."""

import io
import os
import shutil
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from crawlmgr.errors import Refused
from crawlmgr.storage import places
from stages import files, live
from tests.support.environment import ROOT, SERVICES


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.services)])
def url(request, tmp_path):
    if request.param == "folder":
        return str(tmp_path / "place")
    return SERVICES["STORAGE_URL"].replace("?", f"/{uuid.uuid4().hex}?")


@pytest.fixture
def place(url):
    return places.at(url)


@pytest.fixture
def broken_url(url, tmp_path):
    """A bucket that does not exist, or a file where the folder should be."""
    (tmp_path / "place").touch()
    return url.replace("@", "@absent-") if url.startswith("s3:") else url


def names(place, folder=""):
    return sorted(file.name for file in place.list(folder))


def test_a_file_is_read_whole_or_by_range(place):
    place.write("a/b", io.BytesIO(b"0123456789"))
    place.download("a/b", copy := io.BytesIO())
    assert place.read("a/b") == copy.getvalue() == b"0123456789"
    assert place.size("a/b") == 10
    ranges = {(2, 3): b"234", (7, None): b"789", (8, 100): b"89", (0, 1): b"0", (3, 0): b""}
    assert {span: place.read("a/b", *span) for span in ranges} == ranges


@pytest.mark.parametrize("data", [b"", b"new"])
def test_a_write_takes_all_the_content_leaves_it_open_and_replaces_the_file(place, data):
    place.write("a", io.BytesIO(b"the old one"))
    (content := io.BytesIO()).write(data)
    place.write("a", content)
    assert (place.read("a"), names(place), content.closed) == (data, ["a"], False)


def test_a_large_file_is_stored_and_stays_open(place):
    block = os.urandom(1024 * 1024)
    content = io.BytesIO(block * 65)
    place.write("large", content)
    assert place.size("large") == len(content.getvalue())
    assert place.read("large", 64 * len(block)) == block


def test_a_write_that_fails_keeps_the_old_file(place):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise OSError("the disk is gone")
            return super().read(1)

    place.write("a", io.BytesIO(b"old"))
    with pytest.raises(Refused, match="cannot write to"):
        place.write("a", Failing(b"new"))
    with pytest.raises(OSError, match="gone"), place.writing("a") as file:
        shutil.copyfileobj(Failing(b"new"), file)
    assert (place.read("a"), names(place)) == (b"old", ["a"])


def test_a_listing_has_all_below_a_folder_and_nothing_beside_it(place):
    assert names(place) == []
    for name in ("site-1/a", "site-1/run/b", "site-10/c"):
        with place.writing(name) as file:
            file.write(b"abc")
    assert names(place, "site-1") == ["site-1/a", "site-1/run/b"]
    [listed] = place.list("site-10")
    assert listed.size == 3 and abs(datetime.now(UTC) - listed.written_at) < timedelta(minutes=1)


def test_a_deleted_file_is_missing_and_may_be_deleted_again(place):
    place.write("a/b", io.BytesIO(b"x"))
    place.delete("a")
    assert names(place) == ["a/b"]
    place.delete("a/b")
    place.delete("a/b")
    for use in (place.read, place.size, lambda name: place.download(name, io.BytesIO())):
        with pytest.raises(FileNotFoundError, match=r"^a/b$"):
            use("a/b")


def test_empty_folders_go_except_those_at_the_top(tmp_path):
    place = places.at(str(tmp_path))
    place.write("sites/one/run/stage/file", io.BytesIO())
    (tmp_path / "sites/two/run/stage").mkdir(parents=True)
    place.delete("sites/one/run/stage/file")
    place.delete("sites/two")
    assert list(tmp_path.rglob("*")) == [tmp_path / "sites"]


def test_a_name_cannot_lead_outside(place):
    with pytest.raises(Refused, match="cannot write to"):
        place.write("../outside", io.BytesIO())


def test_hundreds_of_threads_share_a_place(place):
    with ThreadPoolExecutor(200) as threads:
        list(threads.map(lambda _: place.probe(), range(200)))
    assert names(place) == []


def test_a_failure_names_the_place_without_its_secret(broken_url):
    place = places.at(broken_url)
    uses = {
        "read": lambda: place.read("a"),
        "write to": lambda: place.write("a", io.BytesIO()),
        "list": lambda: names(place),
        "delete from": lambda: place.delete("a"),
    }
    for verb, use in uses.items():
        with pytest.raises(Refused) as raised:
            use()
        assert str(raised.value).startswith(f"cannot {verb} {place.label}: ")
        assert "testsecret" not in str(raised.value)


def test_a_run_sees_a_failure_as_storage_down_and_it_is_counted(broken_url, monkeypatch):
    counted = []
    monkeypatch.setattr(places, "own_storage", lambda: places.at(broken_url))
    monkeypatch.setattr(live, "storage_used", lambda operation, seconds, failed: counted.append((operation, failed)))
    with pytest.raises(files.StorageDown, match=r"^(NotADirectoryError|NoSuchBucket): "):
        files.store.__wrapped__().read("a")
    assert counted == [("read", True)]


def test_a_file_counts_as_lost_only_if_storage_works(monkeypatch):
    with pytest.raises(FileNotFoundError):
        files.store().read("nothing")
    monkeypatch.setattr("crawlmgr.storage.atomic.replacing", None)
    with pytest.raises(files.StorageDown):
        files.store().read("nothing")


def test_keys_are_left_out_of_a_url_and_lent_only_on_one_server():
    assert places.without_keys("s3://key:secret@bucket/a?region=x") == "s3://bucket/a?region=x"
    assert places.with_keys("s3://b/a?region=x", "s3://key:secret@own?region=x") == "s3://key:secret@b/a?region=x"
    assert places.with_keys("s3://b/a?region=y", "s3://key:secret@own?region=x") == "s3://b/a?region=y"


def test_a_folder_does_not_load_boto3():
    program = "import sys, crawlmgr.storage.places; assert not {'boto3', 'botocore'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
