import io
import tarfile
from pathlib import PurePosixPath

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from crawlmgr.engine import formats
from crawlmgr.engine.formats import markdown
from crawlmgr.engine.records import Record
from crawlmgr.storage import atomic


def record(url, title="", key="1"):
    return Record(
        key, "# Text\n\n---", "site", url, title, "en", "2026-01-02T03:04:05Z", "h", {"author": title}, {"n": [1]}
    )


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1))
def test_front_matter_gives_back_any_title(title):
    front, text = markdown.content_of(record("http://a.example/", title)).decode().split("\n---\n", 1)
    values = yaml.safe_load(front)
    assert (values["title"], values["author"], values["fields"]) == (title, title, {"n": [1]})
    assert text == "\n# Text\n\n---\n"


@pytest.mark.parametrize(
    "path",
    [
        "",
        "%2e%2e/%2E%2E/x",
        "a%2F..%2F..%2Fb",
        "con/NUL.txt",
        "é" * 400,
        "a/" * 300,
        "a%00b%0A:*%5C?q=/../x",
        "-rf/.git/x",
    ],
)
def test_a_name_is_safe_whatever_the_url_holds(path):
    name = markdown.name_of(record(f"http://a.example:8080/{path}"))
    host, *parts = PurePosixPath(name).parts
    assert host == "a.example-8080" and len(name.encode()) < 700 and not set(name) & set('\0\n\\:*?"<>|')
    assert all(
        part[0] not in ".-" and len(part.encode()) < 100 and part.lower() not in ("con", "nul") for part in parts
    )


def test_records_of_one_url_get_a_file_each_and_an_archive_has_the_same_files(tmp_path):
    records = [record("http://a.example/docs/intro.html", key=key) for key in "12"]
    assert (
        markdown.write_folder([*records, records[0]], tmp_path)
        == len(list(tmp_path.glob("a.example/docs/intro-*.md")))
        == 3
    )
    formats.write(records, ".md.tar.gz", file := io.BytesIO())
    with tarfile.open(fileobj=io.BytesIO(file.getvalue())) as archive:
        assert [archive.extractfile(one).read() == (tmp_path / one.name).read_bytes() for one in archive] == [
            True,
            True,
        ]


def test_a_folder_is_replaced_only_when_whole_and_never_with_a_users_files_in_it(tmp_path):
    def write(name, fails=False):
        with atomic.folder(tmp_path / "out") as folder:
            (folder / name).write_text("")
            if fails:
                raise OSError("disk full")

    write("first.md")
    write("second.md")
    with pytest.raises(OSError, match="disk full"):
        write("third.md", fails=True)
    assert [path.name for path in tmp_path.rglob("*.md")] == ["second.md"] and len(list(tmp_path.iterdir())) == 1
    (tmp_path / "out" / "mine.md").write_text("notes")
    with pytest.raises(ValueError, match=r"such as mine\.md"):
        write("fourth.md")
