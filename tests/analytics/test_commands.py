"""`query` with its reports and look-ups, and `links`."""

import json

import pytest
from django.core.management import CommandError

from stages.models import Tombstone
from tests.support.crawling import crawl
from tests.support.web import page, redirect

pytestmark = [pytest.mark.usefixtures("state", "duckdb_in_process"), pytest.mark.one_database]


@pytest.fixture
def site(serve):
    copies = dict.fromkeys(("/a", "/a-copy"), page("a comet"))
    site = serve({"/": page("home", "/a", "/a-copy", "/old", "/gone"), "/old": redirect("/a")} | copies)
    crawl(site)
    return site


@pytest.fixture
def rows(command):
    return lambda *arguments: json.loads(command(*arguments, "--json").out)["rows"]


def test_a_query_is_saved_run_again_and_written_as_csv(publish, command, rows, tmp_path):
    publish("shop", {"/a": {"title": "=cmd()\x1b[31m"}, "/b": {"text": "oak"}, "/c": {"language": "de"}})
    table = command("query", "--where", "language = en", "--show", "title,words", "--save", "english").out
    assert "=cmd()" in table
    assert "\x1b" not in table
    assert rows("query", "--saved", "english", "--search", "oak") == [["B", 1]]
    command("query", "--saved", "english", "--top", 1, "--output", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines() == ["title,words", "'=cmd()\x1b[31m,2"]
    assert command("query", "--count", "--csv").out.split() == ["count", "3"]
    with pytest.raises(CommandError, match="choose from english"):
        command("query", "--saved", "german")


def test_reports_on_records(publish, rows):
    oak = {"text": "The oak, the OAK and the elm. " * 20, "fields": {"price": 0, "note": ""}}
    publish("shop", {"/a": oak, "/b": {"text": "Elm", "language": "de", "metadata": {"author": "Jo"}}})
    assert rows("query", "--report", "languages") == [["de", 1, 1, 1], ["en", 1, 140, 140]]
    assert rows("query", "--report", "words") == [["oak", 40, 1], ["elm", 21, 2]]
    assert rows("query", "--report", "words", "--top", 1) == [["oak", 40, 1]]
    assert rows("query", "--report", "lengths") == [["0 to 49", 1], ["100 to 199", 1]]
    coverage = {field: percent for field, percent, _ in rows("query", "--report", "field-coverage")}
    assert [coverage[name] for name in ("title", "metadata.author", "fields.price", "fields.note")] == [100, 50, 50, 0]


def test_reports_and_links_of_a_crawl(site, rows):
    assert rows("query", site.url, "--report", "duplicates") == [[f"{site.origin}/a", 1, 1, 0]]
    assert [row[:2] for row in rows("query", "--report", "status-codes")] == [["200", 3], ["3xx", 1], ["404", 1]]
    assert sum(pages for _, pages in rows("query", "--report", "response-times")) == 3
    assert rows("links", site.url, "--broken") == [[f"{site.origin}/gone", "not found", site.url, ""]]
    assert rows("links", site.url, "--to", f"{site.origin}/a", "--hops", 2) == [[site.url, 1]]
    assert len(rows("links", site.url)) == 4
    Tombstone.objects.create(target=f"{site.origin}/a")
    assert rows("query", "--report", "duplicates") == []


def test_a_urls_latest_content_is_looked_up(site, command):
    (copy,) = json.loads(command("query", "--url", f"{site.origin}/a-copy?utm_source=x", "--json").out)
    assert copy["duplicate_of"] == f"{site.origin}/a"
    site.routes["/a"] = page("an eclipse")
    crawl(site)
    assert "an eclipse" in command("query", "--url", f"{site.origin}/a").out
    Tombstone.objects.create(target=f"{site.origin}/a")
    for path, cause in [("/a", "taken down"), ("/gone", "no published snapshot")]:
        with pytest.raises(CommandError, match=cause):
            command("query", "--url", site.origin + path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("query", "no site has published"),
        ("query --report words --search oak", "cannot go with"),
        ("query --url a.test --report words", "cannot go with"),
        ("query --limit 0", "from 1 to"),
        ("links shop --hops 2", "goes with"),
    ],
)
def test_bad_usage_is_named(command, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        command(*arguments.split())
