"""Behind PgBouncer in transaction mode, and the guard against frozen workers with and without it."""

import json
import signal
import uuid
from contextlib import ExitStack

import psycopg
import pytest

from tests.support.processes import Installation, wait_until
from tests.support.servers import PgBouncer, Postgres
from tests.support.web import tree

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("pgbouncer")]

SHOW = "SHOW idle_in_transaction_session_timeout"
TIMEOUTS = f"""
import json
from crawlmgr.db import database
from crawlmgr.system.backups.dumping import one_moment
seen = []
for transaction in (database.writing, one_moment, database.writing):
    with transaction():
        seen += database.query("{SHOW}")[0]
print(json.dumps([*seen, *database.query("{SHOW}")[0]]))
"""
FREEZE = """
import os, signal
from crawlmgr.db import database
try:
    with database.writing():
        database.execute("UPDATE held SET n = n + 10")
        print("holding", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
except database.OUTAGES:
    database.let_go()
    with database.writing():
        database.execute("UPDATE held SET n = n + 100")
"""


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def connect(postgres, tmp_path):
    """Makes an installation with a database of its own, reached in the given way."""
    with ExitStack() as stack:

        def make(way, query="", **environment):
            name = f"t{uuid.uuid4().hex[:12]}"
            url = postgres.create_database(name)
            if way != "direct":
                ignored = "options" if way == "lenient pooler" else ""
                bouncer = PgBouncer(tmp_path / f"{name}-pooler", postgres.port, ignore_startup_parameters=ignored)
                url = stack.enter_context(bouncer).url(name)
            installation = Installation(tmp_path / name, DATABASE_URL=url + query, **environment)
            stack.callback(installation.close)
            return installation

        yield make


@pytest.mark.parametrize(
    ("way", "query", "expected"),
    [
        ("direct", "", ["15s"] * 4),
        ("direct", "?options=-c%20idle_in_transaction_session_timeout%3D7000", ["7s"] * 4),
        ("direct", "?options=-c%20work_mem%3D8MB", ["15s"] * 4),
        ("pooler", "", ["15s", "15s", "15s", "0"]),
        ("lenient pooler", "", ["15s", "15s", "15s", "0"]),
    ],
)
def test_each_transaction_has_the_timeout_and_a_shared_session_is_left_as_it_was(connect, way, query, expected):
    assert json.loads(connect(way, query)("shell", "--no-imports", "--command", TIMEOUTS).stdout) == expected


@pytest.mark.parametrize("way", ["direct", "pooler"])
def test_a_frozen_worker_loses_its_locks_and_works_again_when_it_wakes(connect, way):
    crawlmgr = connect(way, CRAWLMGR_LEASE_SECONDS="2")
    with psycopg.connect(crawlmgr.environment["DATABASE_URL"], autocommit=True) as other:
        other.execute("CREATE TABLE held AS SELECT 0 AS n")
        worker = crawlmgr.start("shell", "--no-imports", "--command", FREEZE)
        wait_until(lambda: "holding" in worker.log.read_text())
        with other.transaction():
            other.execute("SET LOCAL lock_timeout = '60s'")
            other.execute("UPDATE held SET n = n + 1")
        worker.send_signal(signal.SIGCONT)
        assert worker.wait() == 0, worker.log.read_text()
        assert other.execute("SELECT n FROM held").fetchall() == [(101,)]


def test_migrating_crawling_backing_up_and_restoring_work_behind_it(connect, serve, tmp_path):
    crawlmgr, restored = connect("pooler"), connect("pooler")
    webs = [serve(tree(12, subject)) for subject in ("north", "south", "west")]
    crawlmgr("migrate", "--no-input")
    done = crawlmgr("crawl", *(web.url for web in webs), "--allow-private", "--delay", "0")
    assert "warning" not in done.stderr
    crawlmgr("backup", tmp_path / "backups")
    crawlmgr("doctor")
    restored("restore", tmp_path / "backups")
    records = crawlmgr.export()
    assert len(records) == 36 and restored.export() == records
    restored("crawl", webs[0].url, "--allow-private", "--delay", "0")
