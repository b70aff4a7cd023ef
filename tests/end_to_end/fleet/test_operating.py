"""A day's work of an operator, with every server in use."""

import re
import socketserver
import threading

import pymongo
import pytest
import requests

from tests.notifications.test_delivery import Smtp
from tests.stages.test_importing import capture
from tests.support.processes import wait_until
from tests.support.servers import Mongo
from tests.support.web import tree

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("fleet"), pytest.mark.timeout(600)]


@pytest.fixture
def smtp():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Smtp) as server:
        server.inbox = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_deletion_a_bulk_change_a_cron_run_a_takedown_and_a_mail(new_fleet, serve, smtp, tmp_path):
    hosts, web = ["quay.example", "docs.quay.example", "other.example"], serve(tree(3))
    with Mongo(tmp_path / "mongo") as mongo, requests.Session() as api, pymongo.MongoClient(mongo.url) as client:
        fleet = new_fleet(MONGODB_URL=mongo.url, EMAIL_URL=f"smtp://127.0.0.1:{smtp.server_address[1]}")
        up = fleet.start("up", "--port", 0)
        base = wait_until(lambda: re.search(r"http://127.0.0.1:\d+", up.log.read_text()))[0] + "/api/v1"
        api.trust_env = False
        api.headers["Authorization"] = f"Token {fleet('create_token', 'robot').stdout.strip()}"

        def post(path, **body):
            assert (answer := api.post(f"{base}/{path}", json=body)).ok, answer.text

        def urls_in_mongodb():
            database = client.get_default_database()
            return {
                one["url"]
                for name in database.list_collection_names()
                for one in database[name].find({"url": {"$exists": True}})
            }

        (fleet.folder / "a.warc.gz").write_bytes(b"".join(capture(f"http://{host}/") for host in hosts))
        fleet("import_warc", "a.warc.gz", "--tag", "imported")  # so that no name is looked up
        post("recipients/", address="team@crawl.example", every_run=True, tag="ports")
        post("sites/", start_urls=web.url, tags=["ports"], allow_private=True)
        post("bulk/change/", all=True, options={"analytics": True, "delay": 0})
        post("bulk/change/", tag="ports", options={"cron": "* * * * *"})
        for host in hosts:
            fleet("rerun", f"http://{host}/", "--stage", "analytics")

        slow = serve(tree(500), latency=0.2)
        post("sites/", start_urls=slow.url, name="slow", allow_private=True, delay=0)
        post("sites/slow/run/")
        wait_until(lambda: len(slow.page_paths) > 5)
        assert api.delete(f"{base}/sites/slow/").status_code == 204

        by_cron = "SELECT count(DISTINCT site_id) FROM stages_run WHERE status = 'succeeded' AND started_by = ''"
        wait_until(lambda: fleet.sql(by_cron) == [(1,)], 150, 0.25)
        post("bulk/pause/", tag="ports")
        crawled = {web.origin + path for path in web.routes}
        assert urls_in_mongodb() == {f"http://{host}/" for host in hosts} | crawled and len(slow.page_paths) < 200
        assert wait_until(lambda: smtp.inbox)[0]["To"] == "team@crawl.example"

        post("takedowns/", target="quay.example")
        wait_until(lambda: fleet.sql("SELECT 1 FROM stages_tombstone WHERE purged_at IS NULL") == [], 120, 0.25)
        assert {record["url"] for record in fleet.export()} == urls_in_mongodb() == {"http://other.example/", *crawled}
        up.terminate()
        assert up.wait(60) == 0
