"""Browsing, searching and exporting records."""

import gzip
import io
import json
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from stages.corpus import browsing, export_jobs
from stages.models import Export
from tests.support.crawling import crawl
from tests.support.jobs import do
from tests.support.web import page, tree

SCRIPT = "<script>alert(1)</script>"


@pytest.mark.parametrize("seconds", [0, 60])
def test_paging_and_searching_cover_every_file_of_every_site(seconds, crawled, serve, api, settings, monkeypatch):
    monkeypatch.setattr(browsing, "SEARCH_SECONDS", seconds)
    monkeypatch.setattr(browsing, "SNAPSHOTS_AT_ONCE", 1)
    settings.COMMIT_PAGES = 4
    other = crawl(serve(tree(12)), name="tree", tags=["big"])
    assert api.all("records/?page_size=5") == [vars(record) for record in crawled.records + other.records]
    assert [record["url"] for record in api.all("records/?search=SPRING+tides")] == [
        f"{crawled.site.start_urls[0]}tides"
    ]
    assert len(api.all("records/?tag=big")) == len(api.all("records/?site=tree&language=en")) == 12
    assert api.all("records/?language=fi") == api.all("records/?search=(.*") == []
    assert api.get(f"records/tree/{other.records[7].id}/").json() == vars(other.records[7])


def test_crawled_text_stays_text(serve, admin):
    escaped = SCRIPT.replace("<", "&lt;")
    web = serve({"/": page("harbour", head=f"<title>{escaped}</title>", extra=f"<pre>{escaped}</pre>")})
    crawled = crawl(web, name=SCRIPT, tags=[SCRIPT])
    slug, run = crawled.site.slug, crawled.run.pk
    pages = ["records/?q=script", f"records/{slug}/{crawled.records[0].id}/", "crawl_sites/site/", f"sites/{slug}/"]
    pages += [
        f"runs/{run}/",
        f"why/?url={SCRIPT}",
        f"sites/{slug}/delete/",
        f"crawl_sites/site/{crawled.site.pk}/change/",
    ]
    for answer in [*(admin.get(f"/admin/{path}") for path in pages), admin.post(f"/admin/sites/{slug}/preview/")]:
        assert "alert(1)" in answer.text and SCRIPT not in answer.text, answer.request
        assert "unsafe-inline" not in answer["Content-Security-Policy"].partition("script-src")[2].partition(";")[0]


def test_a_small_export_is_ready_at_once_in_each_format(crawled, api, admin):
    def content(export_format):
        export = api.post("exports/", {"sites": ["harbour"], "format": export_format})
        assert (export.status_code, export.json()["count"]) == (201, 3)
        return api.get(export.json()["download"]).getvalue()

    assert [json.loads(line) for line in content("jsonl").splitlines()] == [vars(record) for record in crawled.records]
    assert gzip.decompress(content("jsonl.gz")) == content("jsonl")
    assert pq.read_table(io.BytesIO(content("parquet"))).num_rows == 3
    assert gzip.decompress(content("warc.gz")).count(b"WARC-Type: response") == 3
    download = admin.post("/admin/exports/?site=harbour", {"format": "csv"}, follow=True)
    assert download["Content-Disposition"] == 'attachment; filename="harbour.csv"'
    assert download.getvalue() == content("csv")


@pytest.fixture
def large(crawled, api, monkeypatch):
    monkeypatch.setattr(export_jobs, "SMALL_RECORDS", 2)
    monkeypatch.setattr(export_jobs, "PIECE_BYTES", 1000)
    export = api.post("exports/", {"all": True})
    assert (export.status_code, export.json()["status"]) == (202, "building")
    return f"exports/{export.json()['id']}/"


def test_a_large_export_is_built_by_a_job_and_expires(large, api):
    assert api.get(f"{large}download/").status_code == 409
    assert api.get(large).json()["progress"] == "Writing the parts: 0 records"
    do("exports")
    assert len(api.get(api.get(large).json()["download"]).getvalue().splitlines()) == 3
    name = Export.objects.get().name
    Export.objects.update(finished_at=timezone.now() - timedelta(days=2))
    do("exports")
    assert api.get(large).status_code == 404 and not default_storage.exists(name)


def test_nothing_published_is_no_export(api):
    assert api.post("exports/", {"all": True}).status_code == 409
