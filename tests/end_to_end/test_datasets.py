"""Training sets with real processes: all cores, a kill, and a browser."""

import io
import json
import os
import re
import signal
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from tests.analytics.datasets.conftest import Built, story
from tests.end_to_end.test_browser import CHROMIUM, tab  # noqa: F401
from tests.support.processes import wait_until
from tests.support.web import page

FILL = "from benchmarks import made_corpus; made_corpus.fill('sentences.txt', 4, 600, 0.05)"
FLAGS = ["--quality", "docs", "--dedupe", "--mask", "--split", "validation=0.1", "--shard-mb", 1]


def fill(installation):
    (installation.folder / "sentences.txt").write_text("\n".join(f"{story(n, 20)}" for n in range(3000)))
    installation("shell", "-v0", "--command", FILL)


def test_a_command_uses_all_cores_and_a_kill_changes_no_byte(install):
    crawlmgr = install(CRAWLMGR_PROCESSES="2")
    fill(crawlmgr)

    def owners():
        with closing(sqlite3.connect(crawlmgr.home / "crawlmgr.sqlite3", timeout=30)) as database:
            rows = database.execute("SELECT owner FROM stages_lease WHERE name LIKE 'job:%'").fetchall()
        return {int(owner.rpartition(":")[2]) for (owner,) in rows}

    first = crawlmgr.start("export", "--to", "shaken", *FLAGS)
    wait_until(owners, pause=0.01)
    children = Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().split()
    os.kill(first.pid, signal.SIGKILL), first.wait()
    crawlmgr("export", "--to", "shaken", *FLAGS)
    [job] = (one for one in json.loads(crawlmgr("jobs", "--json").stdout) if one["kind"] == "dataset")
    assert len(children) == 1 and len(job["workers"]) > 1

    crawlmgr.environment["CRAWLMGR_PROCESSES"] = "1"
    crawlmgr("shell", "-v0", "--command", "from analytics.models import *; CachedWork.objects.all().delete()")
    crawlmgr("export", "--to", "calm", *FLAGS)
    calm = Built(crawlmgr.folder / "calm")
    assert Built(crawlmgr.folder / "shaken").files == calm.files and calm.manifest["dropped"]["near_duplicate"]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_a_tag_becomes_a_downloaded_dataset_in_a_browser(crawlmgr, serve, tab):  # noqa: F811
    routes = {f"/p{n}": page(f"story {n}") for n in range(12)} | {"/de": page("Gezeiten", extra="<p>Ã¤Ã¶Ã¼</p>" * 30)}
    crawlmgr("crawl", serve({"/": page("home", *routes)} | routes).url, "--allow-private", "--delay", 0, "--tag", "sea")
    up = crawlmgr.start("up", "--port", 0)
    setup = wait_until(lambda: re.search(r"(http://127.0.0.1:\d+)/admin/setup/\S+", up.log.read_text()))
    tab.goto(setup[0])
    tab.get_by_label("Username").fill("keeper")
    for label in ("Password", "Password again"):
        tab.get_by_label(label, exact=True).fill("a long mooring line")
    tab.get_by_role("button", name="Create and log in").click()

    tab.goto(f"{setup[1]}/admin/crawl_sites/site/?tag=sea")
    tab.get_by_role("link", name="Make a dataset").click()
    expect(tab.locator("#sample")).to_contain_text("About 100% would be kept")
    tab.get_by_label("Thresholds").fill("max_garbled=0.02")
    expect(tab.locator("#sample")).to_contain_text("About 93% would be kept")
    tab.get_by_label("Splits").fill("validation=0.5")
    quiz = {"name": "quiz.txt", "mimeType": "text/plain", "buffer": story(0).encode()}
    tab.get_by_label("Add evaluation sets").set_input_files(quiz)
    tab.get_by_role("button", name="Save and build").click()

    with tab.expect_download() as download:
        tab.locator("#page-content").get_by_role("link", name="Download").click()
    archive = zipfile.ZipFile(download.value.path())
    shards = [pq.read_table(io.BytesIO(archive.read(name))) for name in archive.namelist() if "/data/" in name]
    assert (download.value.suggested_filename, len(shards), sum(map(len, shards))) == ("sea.zip", 2, 13)
    tab.get_by_role("row", name="max_garbled").get_by_role("link").click()
    expect(tab.get_by_role("row", name="/de")).to_contain_text("is above 0.02")
