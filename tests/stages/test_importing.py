"""Importing the archives of other crawlers."""

import gzip
import io
import shutil
import subprocess
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Refused
from crawlmgr.system.takedown.operations import take_down
from sites.models import Site
from stages import operations
from stages.execution.jobs import foreground
from stages.importing import job as imports
from stages.importing import reading
from stages.models import Capture, Job, Run
from tests.support.crawling import Crawled, assert_counts_add_up, crawl, finish, rerun
from tests.support.jobs import files_holding
from tests.support.web import html, page

pytestmark = pytest.mark.usefixtures("stored")


def capture(url, body=None, status="200 OK", date="2026-01-02T03:04:05Z", kind="response", warc=(), **headers):
    """One gzipped record, as warcio writes it."""
    writer = WARCWriter(content := io.BytesIO())
    named = [(name.replace("_", "-"), value) for name, value in ({"Content_Type": "text/html"} | headers).items()]
    body = html(url) if body is None else body
    payload = io.BytesIO(body if isinstance(body, bytes) else body.encode())
    about = {"warc_headers_dict": {"WARC-Date": date, **dict(warc)}, "length": len(payload.getvalue())}
    writer.write_record(
        writer.create_warc_record(url, kind, payload, http_headers=StatusAndHeaders(status, named, "HTTP/1.1"), **about)
    )
    return content.getvalue()


ARCHIVE = b"".join(
    [
        capture("https://harbour.test/", html("an old front page"), date="2025-01-01T00:00:00Z"),
        capture("https://harbour.test/", html("the front page", "/tides")),
        capture("https://harbour.test/", "Oops", "503 Unavailable", date="2026-06-01T00:00:00Z"),
        capture("http://mill.test:8080/wheel"),
        capture("https://harbour.test/tides", gzip.compress(html("tides").encode()), Content_Encoding="gzip"),
        capture("https://harbour.test/old", "", "301 Moved", Location="/tides"),
        capture("https://harbour.test/gone", "No", "404 Not Found"),
        capture("https://harbour.test/noai", html("art", head='<meta name="robots" content="noai">')),
        capture("https://harbour.test/tdm", TDM_Reservation="1"),
        capture("https://harbour.test/cut", warc={"WARC-Truncated": "length"}),
        capture("https://harbour.test/again", "", kind="revisit"),
        capture(
            "https://harbour.test/api",
            '{"a": "b"}',
            Content_Type="application/json",
            warc={"WARC-Resource-Type": "xhr"},
        ),
        capture("https://harbour.test/robots.txt", "User-agent: *", Content_Type="text/plain"),
        capture("https://cdn.test/app.js", "let a", Content_Type="text/javascript"),
    ]
)


def wacz(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("datapackage.json", "{}"), archive.writestr("archive/data.warc.gz", content)
    return packed.getvalue()


@pytest.fixture
def load(tmp_path, capsys):
    def run(content, *flags, name="a.warc.gz"):
        (tmp_path / name).write_bytes(content)
        call_command("import_warc", str(tmp_path / name), *flags)
        return " ".join(capsys.readouterr().err.split())

    return run


def latest(slug):
    assert_counts_add_up(run := Run.objects.filter(site__slug=slug).first())
    return Crawled(run)


def test_each_host_becomes_a_site_and_each_url_gets_a_fate(load, stored):
    told = load(ARCHIVE, "--tag", "old")
    assert "made 2 sites" in told and "left out 1 host with no page" in told
    assert list(Site.objects.values_list("start_urls", "frequency", "tags")) == [
        (["https://harbour.test/"], "manual", ["old"]),
        (["http://mill.test:8080/"], "manual", ["old"]),
    ]
    harbour = latest("harbour-test")
    assert (harbour.paths, harbour.holding("the front page")) == (["/", "/tides"], 1)
    assert {record.fetched_at for record in harbour.records} == {"2026-01-02T03:04:05Z"}
    fates = harbour.fates("discover") | harbour.fates("fetch") | harbour.fates("extract")
    assert {path: reason for path, reason in fates.items() if reason is not Reason.EXTRACTED} == {
        "/old": Reason.REDIRECTED,
        "/gone": Reason.NOT_FOUND,
        "/cut": Reason.TRUNCATED,
        "/again": Reason.EXACT_DUPLICATE,
        **dict.fromkeys(["/noai", "/tdm"], Reason.RESERVED),
        **dict.fromkeys(["/api", "/robots.txt"], Reason.UNWANTED_TYPE),
    }
    assert not (Capture.objects.exists() or list((stored / imports.FOLDER).rglob("*.gz")))
    assert rerun(harbour, "extract").paths == ["/", "/tides"]
    with pytest.raises(Refused, match="were imported"):
        operations.rerun(harbour.site, "fetch", "test")


@pytest.mark.one_database
@pytest.mark.parametrize("pack", [gzip.decompress, wacz, lambda content: gzip.compress(gzip.decompress(content))])
def test_any_packing_and_the_shortest_slices_give_the_same(load, pack, settings, monkeypatch):
    settings.SLICE_SECONDS, settings.COMMIT_PAGES = 0, 2
    monkeypatch.setattr(reading, "LONGEST_SLICE", 0)
    assert "Read 14 captures" in load(pack(ARCHIVE), "--host", "test", "--min-pages", "2", name="download")
    assert (latest("harbour-test").paths, Site.objects.count()) == (["/", "/tides"], 1)


def test_importing_twice_changes_nothing_and_only_a_named_site_is_added_to(load):
    load(ARCHIVE)
    more = capture("https://www.harbour.test/new") + capture(
        "https://harbour.test/tides", html("later"), date="2026-05-01T00:00:00Z"
    )
    more += capture("https://harbour.test/", html("an older front page"), date="2020-01-01T00:00:00Z")
    assert "did not touch 2 existing sites" in load(ARCHIVE) and "did not touch" in load(more)
    assert "nothing new for 1 named site" in load(ARCHIVE, "--site", "harbour-test")
    assert (Site.objects.count(), Run.objects.count()) == (2, 2)
    load(more, "--site", "harbour-test")
    harbour = latest("harbour-test")
    assert (harbour.paths, harbour.holding("later"), harbour.holding("the front page")) == (
        ["/", "/new", "/tides"],
        1,
        1,
    )


@pytest.mark.one_database
def test_a_crawled_site_keeps_its_pages_and_is_sent_no_request(load, serve):
    web = serve({"/": page("home", "/a"), "/a": page("a")})
    slug, asked = crawl(web).site.slug, len(web.paths)
    load(capture(f"{web.url}b"), "--site", slug)
    assert (latest(slug).paths, len(web.paths)) == (["/", "/a", "/b"], asked)


@pytest.mark.one_database
@pytest.mark.skipif(not shutil.which("wget"), reason="needs wget on PATH")
def test_a_folder_of_wget_s_archives(serve, tmp_path):
    web = serve({"/": page("home", "/a", "/gone"), "/a": page("a")})
    (folder := tmp_path / "crawls").mkdir()
    subprocess.run(["wget", "--no-config", "--no-proxy", "-qr", "--warc-file=one", web.url], cwd=folder, check=False)
    web.stop()
    call_command("import_warc", str(folder))
    assert latest(Site.objects.get().slug).paths == ["/", "/a"]


@pytest.mark.one_database
def test_what_was_taken_down_is_never_stored(load, stored):
    take_down("https://harbour.test/tides", "test")
    load(ARCHIVE)
    assert (latest("harbour-test").paths, files_holding("tells of tides", stored)) == (["/"], [])


@pytest.mark.one_database
def test_a_file_that_breaks_off_gives_what_it_has_and_says_so(load, capsys):
    with pytest.raises(SystemExit, match="1"):
        load(capture("https://a.test/1") + capture("https://a.test/2")[:-150])
    assert "could read only a part of 1 file" in " ".join(capsys.readouterr().err.split())
    assert latest("a-test").paths == ["/1"]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (b"<html>", [], "neither a WARC nor a WACZ"),
        (b"", [], "neither a WARC nor a WACZ"),
        (wacz(b"")[:60], [], "cannot read"),
        (ARCHIVE, ["--site", "nowhere"], "neither a site"),
        (ARCHIVE, ["--min-pages", "0"], "at least 1"),
    ],
    ids=range(5),
)
def test_bad_input_is_refused_before_anything_starts(load, content, flags, cause):
    with pytest.raises(CommandError, match=cause):
        load(content, *flags)
    assert not Job.objects.exists()


@pytest.mark.one_database
@pytest.mark.parametrize("route", ["/admin/site-list/archives/", "/api/v1/archives/"])
def test_an_archive_can_be_uploaded(route, admin, api):
    def post(content):
        given = {"file": SimpleUploadedFile("a.wacz", content), "min_pages": 2, "purpose": "retrieval"}
        return admin.post(route, given) if "admin" in route else api.post(route, given, format="multipart")

    assert b"neither a WARC" in post(b"nothing").content
    assert post(wacz(ARCHIVE)).status_code in (202, 302)
    assert b"nother import is under way" in post(ARCHIVE).content
    foreground.finish(Job.objects.get())
    [harbour] = finish(*Run.objects.all())
    assert "/noai" in harbour.paths
