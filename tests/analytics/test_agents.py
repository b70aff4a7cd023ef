"""Temporary sites, the address guard of the agents' routes, and the share of slow requests."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from crawlmgr.errors import Overloaded
from crawlmgr.web import waiting
from sites.models import Site
from stages.execution.loop import Loop
from stages.models import Run
from tests.support import jobs
from tests.support.processes import wait_until
from tests.support.web import page


@pytest.fixture
def temporary(api, web, settings):
    settings.AGENTS_ALLOW_PRIVATE = True
    key = api.post("/v2/crawl", {"url": web.url, "delay": 0, "unheardOf": 1}).json()["id"]
    Loop([Run.objects.get().pk]).run()
    assert api.get(f"/v2/crawl/{key}").json()["completed"] == 3
    return Site.objects.get(), key


def test_a_temporary_site_is_outside_the_corpus_and_gone_after_a_day(temporary, api, clock):
    assert api.get("records/").json()["results"] == api.get("feed/").json()["results"] == []
    jobs.do("temporary_sites")
    assert Site.objects.exists()
    clock.advance(timedelta(hours=25))
    jobs.do("temporary_sites")
    assert not Site.objects.exists() and api.get(f"/v2/crawl/{temporary[1]}").status_code == 404


def test_one_button_keeps_it(temporary, api, admin, clock):
    site, _ = temporary
    assert f"{site.slug}/keep/" in admin.get(f"/admin/runs/{Run.objects.get().pk}/").text
    assert api.post(f"sites/{site.slug}/keep/").status_code == 200
    clock.advance(timedelta(hours=25))
    jobs.do("temporary_sites")
    assert len(api.get("records/").json()["results"]) == len(api.get("feed/").json()["results"]) == 3


def test_even_an_admin_is_guarded(api, serve):
    web = serve({"/": page("home")})
    for route in ("scrape", "map"):
        answer = api.post(f"/v2/{route}", {"url": web.url})
        assert answer.status_code == 403 and "CRAWLMGR_AGENTS_ALLOW_PRIVATE" in answer.json()["error"]
    call = {"name": "read_url", "arguments": {"url": web.url}}
    assert api.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).json()["result"][
        "isError"
    ]
    key = api.post("/v2/crawl", {"url": web.url, "webhook": web.url}).json()["id"]
    Loop([Run.objects.get().pk]).run()
    jobs.do("agent_webhooks")
    assert api.get(f"/v2/crawl/{key}").json()["status"] == "failed" and not web.log


def test_a_run_links_its_records_and_changes(crawled, api):
    links = api.get(f"runs/{crawled.run.pk}/?wait=20").json()["links"]
    assert len(api.all(links["records"])) == len(api.all(links["changes"])) == 3


def test_slow_requests_leave_threads_free(settings):
    settings.WEB_THREADS, free, working = 8, threading.Event(), []

    def request():
        with waiting.turn(30):
            working.append(1)
            free.wait(30)

    with ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(request) for _ in range(8)]
        wait_until(lambda: sum(one.done() for one in sent) == 2 and len(working) == 4)
        free.set()
    assert sum(isinstance(one.exception(), Overloaded) for one in sent) == 2 and len(working) == 6
