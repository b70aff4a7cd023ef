import itertools
import json
import signal

import pytest

from tests.support.fleet import PROCFILE
from tests.support.processes import read_jsonl, wait_until
from tests.support.servers import PgBouncer
from tests.support.web import Answer, page, prose, text, tree

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("fleet"), pytest.mark.timeout(600)]


def test_three_fetchers_keep_one_host_s_crawl_delay_and_pause(new_fleet, serve):
    routes = {f"/{name}/{n or ''}": page(f"{name} {n}", "1", "2", "3") for name in "abc" for n in range(4)}
    routes["/b/1"] = lambda asked: page("b 1") if asked.count > 1 else Answer(status=429, headers={"Retry-After": "5"})
    web = serve(routes | {"/robots.txt": text("User-agent: *\nCrawl-delay: 1")})
    fleet = new_fleet()
    fleet.add("beat", "fetcher", "fetcher", "fetcher", "processor")
    fleet.queue(*(f"{web.url}{name}/" for name in "abc"), "--delay", "0")
    fleet.wait_for_runs(3)
    gaps = [(before.status, after.started - before.ended) for before, after in itertools.pairwise(web.log)]
    assert min(gap for _, gap in gaps) >= 1
    assert [gap >= 5 for status, gap in gaps if status == 429] == [True]
    assert len(fleet.export()) == 12


def test_two_beats_run_each_site_once_after_six_hours_of_downtime(new_fleet, serve):
    webs = [serve(tree(2)) for _ in range(12)]
    fleet = new_fleet(CRAWLMGR_MAX_ACTIVE_RUNS="4")
    rows = "".join(f"{web.url},hourly,yes,0\n" for web in webs)
    (fleet.folder / "sites.csv").write_text(f"url,frequency,allow_private,delay\n{rows}")
    fleet("import_sites", "sites.csv")
    fleet.sql("UPDATE crawl_sites_site SET next_run_at = now() - interval '6 hours'")
    fleet.add("beat", "beat", "fetcher", "processor")
    fleet.wait_for_runs(12)
    assert fleet.sql("SELECT count(DISTINCT site_id) FROM stages_run") == [(12,)]
    assert fleet.sql("SELECT count(*) FROM crawl_sites_site WHERE next_run_at > now()") == [(12,)]
    assert [web.page_paths for web in webs] == [["/", "/p1"]] * 12


def test_a_fleet_works_behind_pgbouncer_and_a_fetcher_warns_of_too_few_files(new_fleet, servers, serve, tmp_path):
    servers.postgres.start().create_database("pooled")
    with PgBouncer(tmp_path / "pgbouncer", servers.postgres.port) as pooler:
        fleet = new_fleet(DATABASE_URL=pooler.url("pooled"))
        fleet.add("beat", "processor")
        [fetcher] = fleet.add_command(f"sh -c 'ulimit -n 256 && exec {PROCFILE['fetcher']}'")
        fleet.queue(*(serve(tree(5, subject)).url for subject in ("north", "south")), "--delay", "0")
        fleet.wait_for_runs(2)
        assert len(fleet.export()) == 10
        assert fleet.sql("SELECT count(*) FROM stages_run WHERE crashes + outages > 0") == [(0,)]
        assert "256 open files allows 32 runs at once, not 256" in fetcher.log.read_text()


def test_workers_come_and_go_and_share_extraction(new_fleet, serve):
    long_pages = {f"/p{n}": page(n, extra=prose(n, 150)) for n in range(1, 300)}
    web = serve({"/": page("home", *long_pages)} | long_pages, latency=0.1)
    fleet = new_fleet(CRAWLMGR_SLICE_SECONDS="300", CRAWLMGR_COMMIT_PAGES="25", CRAWLMGR_LOG_LEVEL="INFO")
    _, leaving, *processors = fleet.add("beat", "fetcher", "processor", "processor")
    command = fleet.start("crawl", web.url, "--allow-private", "--delay", "0", "--output", "out.jsonl")
    wait_until(lambda: len(web.log) > 15)

    leaving.send_signal(signal.SIGTERM)
    assert leaving.wait() == 0
    assert len(web.log) < 200 and not fleet.sql("SELECT * FROM stages_lease WHERE run_id IS NOT NULL")
    web.latency = 0
    fleet.add("fetcher")

    extractors = set()
    wait_until(lambda: extractors.update(fleet.owners("run:%:extract:%")) or command.poll() is not None, 240)
    assert (command.returncode, len(read_jsonl(fleet.folder / "out.jsonl"))) == (0, 300)
    assert len(web.page_paths) <= 301
    assert extractors == {processor.pid for processor in processors}
    lines = [
        json.loads(line)
        for one in processors
        for line in one.log.read_text().splitlines()
        if "The run succeeded" in line
    ]
    assert [(line["run"], line["stage"], line["site"][:4]) for line in lines] == [(1, "dedupe", "127-")]

    web.stop()
    assert "300 records" in fleet("rerun", web.url, "--stage", "dedupe").stderr
