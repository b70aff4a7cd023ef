"""Runs finish unaided, whatever dies."""

import contextlib
import json
import signal
import sqlite3
import time

import pytest
import redis

from tests.support.fleet import FATES, signal_all
from tests.support.processes import wait_until
from tests.support.servers import Postgres
from tests.support.web import Answer, page, redirect, tree

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("fleet"), pytest.mark.timeout(600)]

CHUNK_IDS = "from tests.support.index import passages; print(*sorted(one['chunk_id'] for one in passages()))"
ODD = {"/p5": Answer(status=404), "/p6": redirect("/p7"), "/p8": page("page 9")}


def identities(records):
    return {(record["id"], record["content_hash"]) for record in records}


def progress(webs, more=10):
    """Wait until the crawl is seen to move."""
    before = sum(len(web.log) for web in webs)
    wait_until(lambda: sum(len(web.log) for web in webs) >= before + more, 120)


def test_every_run_ends_as_an_undisturbed_one(new_fleet, servers, serve, crawlmgr):
    webs = [serve(tree(pages) | ODD) for pages in (500, 500, 150)]
    urls = [web.url for web in webs]
    crawlmgr("crawl", *urls, "--allow-private", "--delay", "0")

    # With a single attempt for each page, an outage that used one up would show as a failure.
    fleet = new_fleet(CRAWLMGR_COMMIT_PAGES="15", CRAWLMGR_MAX_ATTEMPTS="1")
    fleet.add("beat", "fetcher", "fetcher", "fetcher", "processor", "processor")
    for web in webs[:2]:
        web.latency = 0.25
    fleet.queue(*urls, "--delay", "0")

    signal_all(wait_until(lambda: fleet.owners("run:%:extract:%")).pop())
    signal_all(wait_until(lambda: fleet.owners("run:%:fetch:%")).pop())
    progress(webs)

    frozen = wait_until(lambda: fleet.owners("run:%:fetch:%")).pop()
    signal_all(frozen, signal.SIGSTOP)
    wait_until(lambda: frozen not in fleet.owners("%"))
    progress(webs)
    signal_all(frozen, signal.SIGCONT)

    for server, stop in [(servers.rabbitmq, "kill"), (servers.postgres, "stop"), (servers.minio, "kill")]:
        getattr(server, stop)()
        time.sleep(6)
        server.start()
        redis.Redis.from_url(servers.redis.url).flushall()
        progress(webs)

    for web in webs:
        web.latency = 0
    fleet.wait_for_runs(3)
    assert identities(fleet.export()) == identities(crawlmgr.export())
    with contextlib.closing(sqlite3.connect(crawlmgr.home / "crawlmgr.sqlite3")) as calm:
        assert sorted(fleet.sql(FATES)) == sorted(calm.execute(FATES))
    counts = [
        sorted(str(sorted(stage["reasons"].items())) for run in one.status() for stage in run["stages"])
        for one in (fleet, crawlmgr)
    ]
    assert counts[0] == counts[1]
    wait_until(lambda: not json.loads(fleet("search", "--no-wait", "--json").stdout)["behind"], 120, 1)
    crawlmgr("search")
    ours, calm = (one("shell", "-v0", "--command", CHUNK_IDS).stdout.split() for one in (fleet, crawlmgr))
    assert ours == calm and len(ours) > 1000


def test_a_run_survives_promotion_of_the_standby(new_fleet, serve, tmp_path):
    with Postgres(tmp_path / "primary") as primary, primary.standby(tmp_path / "standby") as standby:
        fleet = new_fleet(
            DATABASE_URL=f"postgres://postgres@127.0.0.1:{primary.port},127.0.0.1:{standby.port}/crawlmgr"
        )
        processes = fleet.add("beat", "fetcher", "processor")
        web = serve(tree(200), latency=0.1)
        fleet.queue(web.url, "--delay", "0")
        progress([web], 40)
        primary.kill()
        standby.promote()
        web.latency = 0
        fleet.wait_for_runs(1)
        assert len(fleet.export()) == 200
        assert [process.poll() for process in processes] == [None] * 3
