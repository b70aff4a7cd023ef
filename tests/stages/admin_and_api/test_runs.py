"""Runs, their URLs, failures and the dashboard."""

import html
import io
import re
import socket
from datetime import timedelta

from django.utils import timezone

from crawlmgr.web.api.access import Throttle
from sites.models import Site
from stages import live, operations
from stages.models import Entry, Run, Worker
from tests.support.crawling import add_site, crawl, finish
from tests.support.documents import zipped
from tests.support.web import Answer, page


def test_every_number_of_the_funnel_opens_that_many_urls(crawled, admin):
    funnel = admin.get(f"/admin/runs/{crawled.run.pk}/").text
    numbers = re.findall(r'href="([^"]*/urls/[^"]*)">[^<]*<b>(\d+)</b>', funnel)
    assert len(numbers) > 15
    for link, number in numbers:
        assert len(admin.get(html.unescape(link)).context["window"].items) == int(number), link
    assert all(stage_run.storage_path in funnel for stage_run in crawled.run.stage_runs.all())


def test_paging_gives_each_url_once_with_its_reason(crawled, api, web):
    rows = api.all(f"runs/{crawled.run.pk}/urls/?stage=fetch&page_size=1")
    assert len(rows) == 6
    assert {row["url"].removeprefix(web.origin): row["reason"] for row in rows} == crawled.fates("fetch")
    failed = api.all(f"runs/{crawled.run.pk}/urls/?outcome=failed")
    assert [(row["reason"], row["detail"]) for row in failed] == [
        ("access_denied", "HTTP 403"),
        ("not_found", "HTTP 404"),
    ]


def test_a_url_is_followed_through_the_stages(crawled, api, admin, web):
    (story,) = api.all(f"why/?url={web.url}gone")
    assert [(fate["stage"], fate["outcome"]) for fate in story["fates"]] == [("discover", "done"), ("fetch", "failed")]
    assert "no page, sitemap or feed" in api.all(f"why/?url={web.url}other")[0]["note"]
    assert api.get("why/?url=nonsense").json()["fields"].keys() == {"url"}
    link = re.search(r"/admin/records/harbour/\w+/", admin.get(f"/admin/why/?url={web.url}tides").text)[0]
    assert "spring tides" in admin.get(link).text


def test_a_page_with_many_items_leads_to_its_records(serve, admin):
    web = serve({"/": Answer("<ul><li>A coil of rope<li>A drift net</ul>")})
    crawl(web, item_selector="li")
    link = re.search(r'href="([^"]*)">.*Open the record', admin.get(f"/admin/why/?url={web.url}").text)[1]
    records = admin.get(link).text
    assert "A coil of rope" in records and "A drift net" in records


def test_failures_are_those_of_the_latest_attempts(crawled, api, web, serve):
    crawl(serve({"/": page("a pier", "/a", "/b")}), name="pier")

    def groups():
        return [(group["reason"], group["urls"], group["sites"]) for group in api.all("failures/")]

    assert groups() == [("not_found", 3, 2), ("access_denied", 1, 1)]
    assert [(row["site"], row["urls"]) for row in api.all("failures/not_found/sites/?page_size=1")] == [
        ("pier", 2),
        ("harbour", 1),
    ]
    web.routes["/secret"] = page("a secret")
    assert api.post(f"runs/{crawled.run.pk}/rerun/", {"stage": "fetch", "failed_only": True}).status_code == 202
    finish(crawled.run)
    assert groups() == [("not_found", 3, 2)]


def test_only_the_latest_finished_run_is_rerun_and_only_an_unfinished_one_cancelled(crawled, api, admin):
    old, new = crawled.run.pk, api.post("runs/", {"site": "harbour"}).json()["id"]
    for path in (f"runs/{old}/rerun/", f"runs/{new}/rerun/", f"runs/{old}/cancel/"):
        answer = api.post(path, {"stage": "extract"})
        assert (answer.status_code, answer.json()["code"]) == (409, "refused")
    assert "has already ended" in admin.post(f"/admin/runs/{old}/cancel/", follow=True).text
    assert api.post(f"runs/{new}/cancel/").json()["status"] == "cancelled"
    assert [run["id"] for run in api.all("runs/?site=harbour&status=succeeded")] == [old]


def test_sites_that_need_attention_come_gravest_first(crawled, serve, admin, api):
    crawl(serve({"/": page("a pier", *"abcde")}), name="patchy")
    crawl(serve({"/": Answer("<html><body></body></html>")}), name="empty")
    crawl(serve({"*": Answer("No", 403)}), name="closed")
    for name, paused in (("late", False), ("resting", True)):
        Site.objects.create(name=name, start_urls=["https://example.com/"], paused=paused)
    Site.objects.filter(slug__in=["late", "resting"]).update(next_run_at=timezone.now() - timedelta(hours=2))
    shown = [(site.slug, concern) for site, concern in admin.get("/admin/").context["attention"]]
    assert shown == [("closed", "failed"), ("empty", "no_records"), ("patchy", "many_failures"), ("late", "overdue")]
    assert {(site["slug"], site["concern"]) for site in api.all("sites/?status=attention")} == set(shown)
    assert "refuses crawlers" in admin.get("/admin/sites/closed/").text


def test_an_overdue_site_that_has_never_run_has_a_page(admin):
    Site.objects.create(name="late", start_urls=["https://example.com/"])
    Site.objects.update(next_run_at=timezone.now() - timedelta(hours=2))
    assert "has not started" in admin.get("/admin/sites/late/").text


def test_a_runs_frontier_is_counted_and_listed(crawled, api):
    run = operations.rerun(crawled.site, "fetch", "test")
    first, second, third = Entry.objects.filter(status=Entry.Status.WAITING).values_list("id", flat=True)[:3]
    Entry.objects.filter(id__in=[first, second]).update(status=Entry.Status.IN_FLIGHT)
    Entry.objects.filter(id=third).update(attempts=1, available_at=timezone.now())
    queues = api.get("queues/").json()
    assert queues["queues"][0] == {"name": "fetch", "waiting": 1, "consumers": 0}
    for state, count in {"waiting": 3, "in_flight": 2, "retrying": 1}.items():
        assert queues["runs"][0][state] == len(api.all(f"runs/{run.pk}/urls/?outcome={state}")) == count
    assert len(api.all(f"runs/{run.pk}/urls/?outcome=pending")) == 6


def test_throughput_and_workers_are_shown(crawled, api, admin):
    for span in ("hour", "day", "week"):
        assert sum(step["pages"] for step in api.all(f"throughput/?span={span}")) == 4
    now = timezone.now()
    for name, seen_at in (("awake", now), ("gone", now - timedelta(minutes=5))):
        Worker.objects.create(name=name, queues="fetch", started_at=seen_at, seen_at=seen_at)
    assert [(worker["name"], worker["alive"]) for worker in api.all("workers/")] == [("awake", True), ("gone", False)]
    assert "5 min ago" in admin.get("/admin/").text


def test_the_dashboard_and_api_work_while_the_broker_and_redis_are_down(web, admin, api, settings, monkeypatch):
    for resting in (live, Throttle):  # later tests must not find the cache being passed over
        monkeypatch.setattr(resting, "_rest_until", 0.0)
    operations.run_now([add_site(web, name="Harbour")], "test")
    Run.objects.update(status=Run.Status.RUNNING, stage="fetch")
    with socket.socket() as deaf:  # bound and not listening, so it refuses
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        settings.CELERY_BROKER_URL, settings.REDIS_URL = f"amqp://{address}", f"redis://{address}"
        redis = {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": settings.REDIS_URL}
        settings.CACHES = {"default": redis}
        dashboard = admin.get("/admin/").text
        assert "The broker is down" in dashboard and "Harbour" in dashboard
        assert api.get("queues/").json()["broker"] == "down"
        settings.API_REQUESTS_PER_MINUTE = 1
        assert 429 in {api.get("sites/").status_code for _ in range(3)}


def test_advice_names_options_and_no_flags(web, admin):
    run = crawl(web, allow_private=False).run
    explanation = admin.get(f"/admin/runs/{run.pk}/").context["cause"]
    assert "“allow private addresses”" in explanation and "--" not in explanation


def test_a_member_s_export_without_a_profile_leads_to_its_posts(state, admin):
    profile = "https://www.linkedin.com/in/ada"
    shares = "Date,ShareLink,ShareCommentary\n2024-05-06 07:08:09,https://www.linkedin.com/feed/update/1,Fog today\n"
    crawl(profile, linkedin_export=io.BytesIO(zipped({"Shares.csv": shares})))
    link = re.search(r'href="([^"]*)">.*Open the record', admin.get(f"/admin/why/?url={profile}").text)[1]
    assert "Fog today" in admin.get(link).text
