"""Jobs that last far longer than the broker lets a task last finish unaided, whatever dies."""

import re
import time

import pytest
from kombu import Connection

from crawlmgr.storage import places
from tests.support.environment import LONG
from tests.support.fleet import PROCFILE, signal_all
from tests.support.jobs import readable
from tests.support.processes import Installation, wait_until
from tests.support.proxy import SlowLink
from tests.support.servers import RabbitMQ
from tests.support.web import tree

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("fleet"), pytest.mark.timeout(1200)]

TIMEOUT = {"consumer_timeout": 10_000, "channel_tick_interval": 1000}
PROCESSOR = f"{PROCFILE['processor']} --concurrency 1"
SLOWNESS = 1 if LONG else 0.15
EXPORT = """
from sites.models import Site
from stages.corpus import export_jobs
export_jobs.SMALL_RECORDS = export_jobs.UNIT_RECORDS = 1
export_jobs.start(Site.objects.all(), "jsonl", "test")
"""
DOWNLOAD = """
from stages.corpus import export_jobs
from stages.models import Export
print(b"".join(export_jobs.content(Export.objects.get())).count(b"\\n"))
"""
TAKEDOWNS = """
from crawlmgr.db import database
from crawlmgr.system.takedown.operations import take_down
with database.writing():
    take_down({0.host!r}, "test"), take_down({1.host!r}, "test")
"""


def test_a_backup_an_export_and_a_purge_survive_a_killed_worker_and_an_outage(
    new_fleet, servers, serve, install, tmp_path
):
    def disturbed(kind, step):
        """Says whether two workers held units at one time."""
        ours, shared = f"FROM stages_job WHERE kind = '{kind}' AND (key <> '' OR kind <> 'exports')", False

        def at_work():
            nonlocal shared
            found = fleet.sql(f"SELECT id {ours} AND step = '{step}' AND finished_at IS NULL")
            owners = fleet.owners(f"job:{found[0][0]}:%") if found else set()
            shared |= len(owners) > 1
            return owners

        wait_until(at_work, 120, 0.1)
        for _ in range(30):
            time.sleep(0.1), at_work()
        signal_all(wait_until(at_work).pop())
        servers.minio.kill()
        fleet.add_command(PROCESSOR)
        time.sleep(10)
        servers.minio.start()
        wait_until(lambda: (at_work(), fleet.sql(f"SELECT 1 {ours} AND finished_at IS NULL"))[1] == [], 600, 0.2)
        ended = fleet.sql(f"SELECT status, detail, finished_at - created_at {ours} ORDER BY id")
        print(kind, ended, "shared" if shared else "")
        assert {status for status, *_ in ended} == {"succeeded"}
        return shared

    webs = [serve(tree(60, f"shore {number}")) for number in range(4)]
    with RabbitMQ(tmp_path / "rabbitmq", **TIMEOUT) as rabbitmq, SlowLink(servers.minio.port) as link:
        dawdler = Connection(rabbitmq.url).SimpleQueue("dawdling")
        dawdler.put("never acknowledged, to show that the broker does keep to its limit"), dawdler.get(timeout=10)
        direct = servers.minio.create_bucket("slow"), servers.minio.create_bucket("slow-backups")
        storage, backups = (url.replace(f":{servers.minio.port}", f":{link.port}") for url in direct)
        fleet = new_fleet(CELERY_BROKER_URL=rabbitmq.url, STORAGE_URL=storage, CRAWLMGR_BACKUP_URL=backups)
        fleet.environment["CRAWLMGR_SEARCH"] = "0"  # a commit of the index cannot be divided, and outlasts this limit
        beside = Installation(
            tmp_path / "beside", DATABASE_URL=fleet.environment["DATABASE_URL"], STORAGE_URL=direct[0]
        )
        beside.environment["CRAWLMGR_COMMIT_PAGES"] = "2"
        beside("crawl", *(web.url for web in webs), "--allow-private", "--delay", "0")
        records = beside.export()

        link.latency = 0.6 * SLOWNESS
        fleet.add_command(PROCESSOR, PROCESSOR, PROCFILE["beat"])
        disturbed("backup", "Copying the files")
        restored = install("restored")
        assert "missing" not in restored("restore", direct[1]).stdout and restored.export() == records

        link.latency = 1.0 * SLOWNESS
        beside("shell", "-v0", "--command", EXPORT)
        assert disturbed("exports", "Writing the parts")
        assert beside("shell", "-v0", "--command", DOWNLOAD).stdout.split() == ["240"]

        link.latency = 0.25 * SLOWNESS
        beside("shell", "-v0", "--command", TAKEDOWNS.format(*webs))
        assert disturbed("takedown", "Rewriting the files")
        bucket = places.at(direct[0])
        left = b"".join(readable(file.name, bucket.read(file.name)) for file in bucket.list())
        assert [f"shore {number}".encode() in left for number in range(4)] == [False, False, True, True]
        assert fleet.sql("SELECT count(*), count(purged_at) FROM stages_tombstone") == [(2, 2)]
        assert len(beside.export()) == 120
    logs = "".join(log.read_text() for log in rabbitmq.folder.glob("log/*.log"))
    assert set(re.findall(r"queue '(\w+)' in vhost '/' has timed out", logs)) == {"dawdling"}
