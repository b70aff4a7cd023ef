"""`status`, `why`, `export`, and the refusal of bad arguments."""

import csv
import gzip
import io
import json

import pyarrow.parquet as pq
import pytest
from django.core.management import CommandError, call_command
from fastwarc.warc import ArchiveIterator, WarcRecordType

from sites.models import Site
from tests.support.crawling import crawl
from tests.support.web import Answer, page, redirect, text

pytestmark = pytest.mark.one_database

TRICKY = '=HYPERLINK("x"), naïve\u2028橋'


def command(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=out)
    return out.getvalue()


@pytest.fixture
def web(serve):
    routes = {"/": page("home", "/a", "/gone", "/old", "/skip", headers={"Set-Cookie": "session=hush"})}
    return serve(routes | {"/a": text(TRICKY), "/old": redirect("/a"), "/gone": Answer(status=404)})


@pytest.fixture
def crawled(state, web):
    return crawl(web, exclude=["skip"])


def test_every_format_holds_the_same_records(crawled, tmp_path):
    for extension in ("jsonl", "JSONL.gz", "parquet", "csv"):
        assert "Wrote 2 records" in command("export", "--output", tmp_path / f"out.{extension}")
    expected = [vars(record) for record in crawled.records]
    lines = (tmp_path / "out.jsonl").read_text()
    assert [json.loads(line) for line in lines.splitlines()] == expected
    assert gzip.decompress((tmp_path / "out.JSONL.gz").read_bytes()).decode() == lines
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [row | {"fields": "{}"} for row in expected]
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [expected[0]["text"], f"'{TRICKY}"]


def test_another_library_validates_the_warc_export(crawled, web, tmp_path):
    command("export", crawled.site.slug, "--output", path := tmp_path / "pages.warc.gz")
    with path.open("rb") as file:
        assert [record.verify_block_digest() for record in ArchiveIterator(file, parse_http=False)] == [True] * 3
    with path.open("rb") as file:
        responses = ArchiveIterator(file, WarcRecordType.response)
        bodies = {r.headers["WARC-Target-URI"]: r.verify_payload_digest() and r.reader.read() for r in responses}
    assert bodies == {web.origin + path: web.routes[path].body.encode() for path in ("/", "/a")}
    assert b"hush" not in gzip.decompress(path.read_bytes())


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("a#part", ["found on", "fetch     done", "dedupe    done: kept"]),
        ("gone?utm_source=x", ["failed: not found: HTTP 404"]),
        ("old", ["dropped: redirected: http"]),
        ("skip", ["matches an exclude pattern"]),
        ("unlinked", ["no page, sitemap or feed has led to it"]),
    ],
)
def test_why_tells_a_url_s_fate(crawled, web, path, words):
    answer = command("why", web.url + path)
    assert [word for word in words if word not in answer] == []


def test_status_shows_runs_and_counts(crawled, web):
    assert "succeeded" in command("status").splitlines()[1]
    assert "1 failed: not found" in command("status", web.url)
    (run,) = json.loads(command("status", crawled.site.slug, "--json"))
    assert run["stages"][1]["outcomes"] == {"done": 2, "unchanged": 0, "carried_over": 0, "dropped": 1, "failed": 1}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ftps://a.example/"], "not an http"),
        (["http://"], "not a valid URL"),
        (["nosuchslug"], "neither a site's slug nor a URL"),
        (["--include", "(unclosed"], "--include: '.unclosed' is not a valid RE2"),
        (["--exclude", r"(a)\1"], "--exclude"),
        (["--delay", "-1"], "--delay"),
        (["--delay", "nan"], "--delay"),
        (["--max-pages", "0"], "--max-pages"),
        (["--cron", "61 * * * *"], "cron"),
        (["--ca-certificate", "missing.pem"], "cannot read missing.pem"),
        (["--output", "out.xml"], "must end in one of"),
        (["--output", "no/such/folder.jsonl"], "there is no folder"),
        (["--output", "out.jsonl", "--no-wait"], "--no-wait"),
    ],
)
def test_a_bad_argument_is_refused_before_any_work(state, web, arguments, words):
    with pytest.raises(CommandError, match=words) as refusal:
        command("crawl", web.url, *arguments)
    assert (refusal.value.returncode, Site.objects.count(), web.log) == (2, 0, [])
