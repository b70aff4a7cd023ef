"""kill -9 in any stage, then the same command."""

import contextlib
import sqlite3
from collections import Counter

import pytest

from tests.support.processes import Installation, wait_until
from tests.support.web import Answer, WebSite, page, redirect, sitemap, tree, xml

pytestmark = pytest.mark.xdist_group("kill")

COMMIT_PAGES = 20
STALL_IN_DEDUPE = """
from crawlmgr.settings import *
STAGES = [*STAGES[:3], "stalling_stage.Dedupe"]
"""
STALLING_STAGE = """
import time
from stages import dedupe, deduplication

deduplication.Deduplication._mark_paths_to_records = lambda self: time.sleep(600)
Dedupe = dedupe.Dedupe
"""


def query(crawlmgr, sql):
    with contextlib.closing(sqlite3.connect(crawlmgr.home / "crawlmgr.sqlite3", timeout=30)) as database:
        return database.execute(sql).fetchall()


def result(crawlmgr):
    records = {(record["id"], record["content_hash"]) for record in crawlmgr.export()}
    fates = "SELECT url, stage, reason FROM stages_fate JOIN stages_entry ON stages_entry.id = entry_id ORDER BY 1, 2"
    return records, query(crawlmgr, fates), [stage["reasons"] for stage in crawlmgr.status()[0]["stages"]]


def has_fates(crawlmgr, stage, count):
    return query(crawlmgr, f"SELECT count(*) FROM stages_fate WHERE stage = '{stage}'")[0][0] >= count


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """A site, the command that crawls it, and the result."""
    odd = {"/p5": Answer(status=404), "/p6": redirect("/p7"), "/p8": page("page 9"), "/orphan": page("orphan")}
    web = WebSite(tree(150) | odd | {"/sitemap.xml": xml(sitemap("/orphan"))})
    command = ("crawl", web.url, "--allow-private", "--delay", "0", "--max-pages", "110")
    calm = Installation(tmp_path_factory.mktemp("calm"), CRAWLMGR_COMMIT_PAGES=str(COMMIT_PAGES))
    calm(*command)
    yield web, command, result(calm)
    web.stop()


@pytest.mark.parametrize("stage", ["discover", "fetch", "extract", "dedupe"])
def test_the_result_is_that_of_an_undisturbed_crawl(install, undisturbed, stage):
    web, command, expected = undisturbed
    killed = install("killed", CRAWLMGR_COMMIT_PAGES=str(COMMIT_PAGES))
    web.log.clear()

    (killed.folder / "stalling.py").write_text(STALL_IN_DEDUPE)
    (killed.folder / "stalling_stage.py").write_text(STALLING_STAGE)
    path = f"{killed.environment['PYTHONPATH']}:{killed.folder}"
    web.latency = {"discover": 0.3, "fetch": 0.02}.get(stage, 0)
    process = killed.start(*command, DJANGO_SETTINGS_MODULE="stalling", PYTHONPATH=path)
    wait_until(lambda: "/sitemap.xml" in web.paths if stage == "discover" else has_fates(killed, stage, 21))
    process.kill()
    process.wait()
    committed = query(killed, "SELECT url FROM stages_page")
    web.latency = 0
    killed(*command)

    assert result(killed) == expected
    twice = {web.origin + path for path, count in Counter(web.page_paths).items() if count > 1}
    assert not twice & {url for (url,) in committed} and len(twice) <= COMMIT_PAGES + 1
