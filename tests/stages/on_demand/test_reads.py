"""`POST /api/v1/read/`."""

import threading
from itertools import pairwise

from django.db import connection

from crawlmgr.accounts.models import Event
from crawlmgr.db import database
from sites.models import Site
from stages.execution.leases import Holder
from stages.models import Host, Lease, Page, Run, Tombstone
from stages.on_demand import reads
from tests.support.crawling import add_site
from tests.support.web import Answer, page, redirect, text


def read(api, urls, **options):
    answer = api.post(
        "read/", {"urls": urls} | (options if "site" in options else {"allow_private": True, "delay": 0} | options)
    )
    assert answer.status_code == 200, answer.content
    return answer.json()["results"]


def reasons(results):
    return [result["reason"] for result in results]


def test_it_reads_politely_with_a_cache_and_adds_nothing_to_the_corpus(serve, api):
    web = serve({"/robots.txt": text("User-agent: *\nDisallow: /staff"), "/": page("the harbour"), "/a": page("a")})
    results = read(api, [web.url, f"{web.url}staff", "not a url"], delay=0.05, field_rules=["heading = h1"])
    assert reasons(results) == ["extracted", "robots_forbids", "bad_url"]
    (record,) = results[0]["records"]
    assert "the harbour" in record["text"] and record["fields"] == {"heading": "Logbook"}

    assert [one["cached"] for one in read(api, [web.url, f"{web.url}a"], delay=0.05)] == [True, False]
    assert not read(api, web.url, max_age=0, delay=0.05)[0]["cached"]
    assert web.page_paths == ["/", "/a", "/"] and web.paths.count("/robots.txt") == 1
    assert all(later.started - earlier.ended >= 0.05 for earlier, later in pairwise(web.log))
    assert Host.objects.get().name == web.host and Event.objects.filter(action="read").count() == 3
    assert not any(model.objects.exists() for model in (Site, Run, Page, Lease))

    Tombstone.objects.create(target=web.url, created_by="test")
    assert reasons(read(api, web.url)) == ["taken_down"]


def test_only_an_admin_reaches_private_addresses(serve, api_as):
    web, operator = serve({"/": page("the harbour")}), api_as("operator")
    assert operator.post("read/", {"urls": web.url, "allow_private": True}).status_code == 403
    assert reasons(read(operator, web.url, allow_private=False)) == ["address_refused"]
    assert api_as("viewer").post("read/", {"urls": web.url}).status_code == 403
    assert web.log == []


def test_a_site_lends_its_rules_and_login_to_its_own_hosts_only(serve, api_as):
    other = serve({"/": page("elsewhere")})
    web = serve({"/": lambda asked: page("the members") if asked.headers["Authorization"] else Answer("", 401)})
    web.routes["/out"] = redirect(other.url)
    site = add_site(web, bearer_token="token-0123", field_rules=["heading = h1"])
    results = read(api_as("operator"), [web.url, f"{web.url}out", other.url], site=site.slug)
    assert reasons(results) == ["extracted", "other_host", "other_host"] and other.log == []
    assert (results[0]["records"][0]["source"], results[0]["records"][0]["fields"]) == (
        site.slug,
        {"heading": "Logbook"},
    )
    assert reasons(read(api_as("admin"), web.url)) == ["access_denied"]


def test_it_waits_for_a_host_that_a_crawl_holds_but_not_for_ever(serve, api, monkeypatch):
    web, free, holder = serve({"/": page("the harbour")}), serve({"/": page("spring tides")}), Holder()
    with database.writing():
        holder.claim(f"host:{web.host}")
    with monkeypatch.context() as patch:
        patch.setattr(reads, "PATIENCE", 0.1)
        assert reasons(read(api, [web.url, free.url])) == ["busy", "extracted"] and web.log == []

    def release():
        with database.writing():
            holder.release(f"host:{web.host}")
        holder.close()
        connection.close()

    (timer := threading.Timer(0.3, release)).start()
    assert reasons(read(api, web.url)) == ["extracted"]
    timer.join()


def test_a_bad_request_names_its_fault(api):
    bodies = {"urls": {"urls": []}, "site": {"site": "none"}, "proxy": {"proxy": "a"}, "delay": {"delay": -1}}
    for name, body in (bodies | {"item_selector": {"item_selector": "li["}}).items():
        answer = api.post("read/", {"urls": "not a url"} | body)
        assert (answer.status_code, list(answer.json()["fields"])) == (400, [name])
