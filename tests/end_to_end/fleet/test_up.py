"""`crawlmgr up` with a broker."""

import re

import pytest
import requests

from tests.support.processes import wait_until
from tests.support.web import tree

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("fleet"), pytest.mark.timeout(600)]


def test_up_runs_the_procfile_and_serves_plain_http_on_loopback(new_fleet, serve):
    fleet, web = new_fleet(), serve(tree(5))
    up = fleet.start("up", "--port", 0)
    base = wait_until(lambda: re.search(r"http://127.0.0.1:\d+", up.log.read_text()))[0] + "/api/v1"
    with requests.Session() as api:
        api.trust_env = False
        api.headers["Authorization"] = f"Token {fleet('create_token', 'robot').stdout.strip()}"
        api.post(f"{base}/sites/", json={"start_urls": web.url, "name": "a", "allow_private": True, "delay": 0})
        api.post(f"{base}/sites/a/run/")
        fleet.wait_for_runs(1)
        assert {queue["consumers"] for queue in api.get(f"{base}/queues/").json()["queues"]} == {1}
        export = api.post(f"{base}/exports/", json={"all": True}).json()
        assert len(api.get(export["download"]).content.splitlines()) == 5
        assert api.delete(f"{base}/sites/a/").status_code == 204
    wait_until(
        lambda: (
            fleet.sql("SELECT error FROM stages_routine WHERE name = 'deleted_sites' AND due_at > now() + '1 min'")
            == [("",)]
        )
    )
    up.terminate()
    assert up.wait(60) == 0
    assert fleet.sql("SELECT name FROM stages_worker") == []
