"""Exports for download, and to a file."""

import gzip
import io
import os
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from django.core.management import call_command

from crawlmgr.storage import atomic
from crawlmgr.system.takedown import operations
from sites.models import Site
from stages import files
from stages.corpus import export_jobs, exports
from stages.execution.jobs import runner
from stages.models import Export, Job
from tests.support.crawling import crawl
from tests.support.environment import ROOT
from tests.support.jobs import do, files_holding, one_slice, purge, readable
from tests.support.web import tree


@pytest.fixture
def webs(stored, serve, monkeypatch):
    monkeypatch.setattr(export_jobs, "SMALL_RECORDS", 0)
    monkeypatch.setattr(export_jobs, "UNIT_RECORDS", 5)
    made = [serve(tree(4, name)) for name in ("one", "two", "three")]
    for web in made:
        crawl(web)
    return made


def start(export_format="jsonl"):
    export = export_jobs.start(Site.objects.all(), export_format, "test")
    return export, export_jobs.job_of(export)


def download(export):
    return b"".join(export_jobs.content(Export.objects.get(pk=export.pk)))


def test_parts_of_any_size_join_into_the_file_that_one_writer_would_make(webs, settings):
    settings.SLICE_SECONDS = 0
    reading = {
        "jsonl": bytes,
        "csv": bytes,
        "jsonl.gz": gzip.decompress,
        "md.tar.gz": gzip.decompress,
        "parquet": lambda content: pq.read_table(io.BytesIO(content)).to_pylist(),
        "warc.gz": lambda content: [
            one for one in gzip.decompress(content).split(b"WARC/1.1") if b"warcinfo" not in one
        ],
    }
    for export_format, read in reading.items():
        export, _ = start(export_format)
        do("exports")
        export.refresh_from_db()
        exports.write(exports.published(Site.objects.all()), f".{export_format}", whole := io.BytesIO())
        assert len(export.parts) >= export.count == 12
        assert read(content := download(export)) == read(whole.getvalue()) and len(content) == export.size


def test_an_export_that_storage_refuses_fails_alone(webs, monkeypatch):
    write = files.store().write

    def refuse_csv(name, content):
        if name.endswith(".csv"):
            raise files.StorageDown("EntityTooLarge")
        write(name, content)

    monkeypatch.setattr(files.store(), "write", refuse_csv)
    (refused, job), (later, _) = start("csv"), start()
    do("exports")
    assert len(download(later).splitlines()) == 12
    for _ in range(runner.MAX_FAILURES):
        one_slice(job)
    refused.refresh_from_db()
    assert refused.status == "failed" and "storage refuses it: EntityTooLarge" in refused.detail


@pytest.mark.parametrize("slices", [3, 14])
def test_a_takedown_during_an_export_is_not_in_it_nor_in_any_part(webs, stored, settings, slices):
    settings.SLICE_SECONDS = 0
    export, job = start()
    for _ in range(slices):
        one_slice(job)
    first = exports.published(Site.objects.all())[0].site
    [gone] = (record for record in exports.records(exports.published([first])) if record.url.endswith("/p1"))
    phrase = gone.text[gone.text.index("tells of") :][:18]
    assert files_holding(phrase, stored / "exports")
    operations.take_down(gone.url, "test")
    purge()
    assert files_holding(phrase, stored) == []
    do("exports")
    assert len(download(export).splitlines()) == 11 and phrase.encode() not in download(export)


def test_only_exports_of_the_sites_that_a_takedown_touches_are_withdrawn_and_at_once(webs):
    touched, other = (
        export_jobs.start(Site.objects.filter(start_urls__contains=web.url), "csv", "x") for web in webs[:2]
    )
    do("exports")
    operations.take_down(f"{webs[0].url}p1", "test")
    assert [Export.objects.get(pk=one.pk).status for one in (touched, other)] == ["failed", "ready"]


def test_an_export_that_an_earlier_version_or_a_restore_left_unbuilt_is_built(webs):
    export, _ = start()
    Job.objects.all().delete()
    do("exports"), do("exports")
    assert len(download(export).splitlines()) == 12


@pytest.mark.parametrize("flags", [["--output", "{}/out.jsonl"], ["--output", "{}/out.jsonl", "--mask"]])
def test_a_takedown_and_its_purge_during_the_command_are_honoured(webs, tmp_path, monkeypatch, flags):
    (folder := tmp_path / "out").mkdir()
    records = exports.records

    def interrupted(*arguments):
        monkeypatch.setattr(exports, "records", records)
        for number, record in enumerate(records(*arguments)):
            yield record
            if number == 5:
                operations.take_down(f"{webs[0].url}p1", "test"), operations.take_down(f"{webs[2].url}p1", "test")
                purge()

    monkeypatch.setattr(exports, "records", interrupted)
    call_command("export", *(flag.format(folder) for flag in flags))
    assert [bool(files_holding(f"tells of {name} 1,", folder)) for name in ("one", "two", "three")] == [
        False,
        True,
        False,
    ]


def test_a_killed_writer_leaves_no_hidden_file(tmp_path):
    program = "import os, sys, pathlib; from crawlmgr.storage import atomic\n"
    program += "with atomic.output(pathlib.Path(sys.argv[1])) as file: file.write(b'x' * 99999); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "out.csv"], cwd=ROOT).returncode == 9
    assert list(tmp_path.iterdir()) == [] or sys.platform != "linux"


def test_where_files_cannot_be_nameless_the_next_writer_removes_a_dead_one_s_and_no_living_one_s(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / f".{'a' * 32}.partial").write_text("left by a kill")
    with atomic.output(tmp_path / "slow.csv") as slow, atomic.output(tmp_path / "quick.csv"):
        slow.write(b"all of it")
    assert (
        sorted(path.name for path in tmp_path.iterdir()) == ["quick.csv", "slow.csv"]
        and (tmp_path / "slow.csv").read_text() == "all of it"
    )


@pytest.mark.parametrize("export_format", ["jsonl", "warc.gz"])
def test_a_purge_that_renames_files_in_the_middle_of_an_export_makes_it_lose_or_repeat_nothing(
    stored, serve, settings, monkeypatch, export_format
):
    monkeypatch.setattr(export_jobs, "SMALL_RECORDS", 0)
    settings.COMMIT_PAGES, web = 3, serve(tree(16))
    crawl(web)
    for number in (2, 5, 8, 11):
        operations.take_down(f"{web.url}p{number}", "test")
    settings.SLICE_SECONDS = 0
    export, job = start(export_format)
    for _ in range(6):
        one_slice(job)
    purge(), do("exports")
    content = readable(export_format, download(export))
    assert [content.count(b"tells of page %d," % n) for n in range(16)] == [n not in (2, 5, 8, 11) for n in range(16)]
