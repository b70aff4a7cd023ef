"""A dataset that a fleet builds has the same bytes, whatever dies."""

import time

import pytest

from crawlmgr.storage import places
from tests.end_to_end.test_datasets import FLAGS, fill
from tests.support.fleet import PROCFILE, signal_all
from tests.support.processes import wait_until

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("fleet"), pytest.mark.timeout(600)]

PROCESSOR = f"{PROCFILE['processor']} --concurrency 1"


def test_a_build_survives_a_killed_worker_and_an_outage_of_storage(new_fleet, servers):
    fleet = new_fleet(CRAWLMGR_SEARCH="0", CRAWLMGR_PROCESSES="1")
    fill(fleet)
    calm, shaken = (servers.minio.create_bucket(name) for name in ("calm", "shaken"))
    fleet("export", "--to", calm, *FLAGS)
    fleet.sql("DELETE FROM analytics_cachedwork")
    fleet("recipes", "add", "all", "--to", shaken, *FLAGS)
    fleet.add_command(PROCESSOR, PROCESSOR, PROCFILE["beat"])
    fleet("recipes", "build", "all", "--no-wait")

    [(job,)] = fleet.sql("SELECT max(id) FROM stages_job WHERE kind = 'dataset'")
    signal_all(wait_until(lambda: fleet.owners(f"job:{job}:%"), 60, 0.01).pop())
    servers.minio.kill()
    assert fleet.sql(f"SELECT finished_at FROM stages_job WHERE id = {job}") == [(None,)]
    time.sleep(10)
    servers.minio.start()
    wait_until(lambda: fleet.sql("SELECT 1 FROM analytics_dataset WHERE status = 'building'") == [], 300, 0.25)

    files = [{file.name: place.read(file.name) for file in place.list()} for place in map(places.at, (calm, shaken))]
    assert len(files[0]) > 5 and files[0] == files[1]
