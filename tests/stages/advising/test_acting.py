"""Advice in the admin, the API and the commands."""

import json

import pytest

from crawlmgr.accounts.models import Event
from sites.models import Site
from stages import operations
from stages.advising import keeping
from stages.models import Advice, Run
from tests.support.crawling import crawl
from tests.support.web import page

PATHS = [f"/docs/{name}/" for name in "abcd"]
MANUAL = {path: page(f"chapter {path}", *PATHS) for path in PATHS}
TEXT = "1 record; 3 links lead to /docs/, outside the start folder"


@pytest.fixture
def advised(state, serve):
    for name in ("one", "two"):
        crawl(f"{serve(MANUAL).url}docs/a/", name=name, tags=[name])
    return list(keeping.all_open().order_by("id"))


def folders():
    return dict(Site.objects.values_list("slug", "further_folders"))


def test_the_site_s_page_has_a_button_that_works_once(advised, admin_as):
    operator = admin_as("operator")
    assert "Apply and run again" not in (seen := admin_as("viewer").get("/admin/sites/one/").text) and TEXT in seen
    assert "Add /docs/ to “further folders”" in operator.get(f"/admin/runs/{advised[0].run_id}/").text
    for said in ("Run ", "no longer open"):
        assert said in operator.post("/admin/advice/", {"action": "apply one", "id": advised[0].pk}, follow=True).text
    assert folders() == {"one": ["/docs/"], "two": []} and Run.objects.filter(finished_at=None).count() == 1
    assert Event.objects.get(action="applied advice", user="operator").detail == "further_folders: none → /docs/"


def test_all_in_the_list_is_what_the_list_showed(advised, admin):
    shown = admin.get("/admin/advice/?tag=two&kind=folder").context["ids"]
    admin.post("/admin/advice/", {"action": "dismiss all", "all": " ".join(shown)})
    assert list(keeping.all_open()) == advised[:1] and folders() == {"one": [], "two": []}


def test_the_api_applies_what_it_can_and_says_why_not(advised, api):
    assert [one["site"] for one in api.all("advice/")] == ["two", "one"]
    assert api.all("advice/?site=one")[0]["value"] == ["/docs/"]
    operations.run_now([advised[1].site], "test")
    answer = api.post("advice/apply/", {"ids": [advised[0].pk, advised[1].pk, 10**9]}).json()
    assert (answer["sites"], answer["not_open"]) == (1, 1) and "unfinished run" in answer["refused"]["two"]
    assert api.post(f"advice/{advised[1].pk}/apply/").status_code == 409
    assert api.post(f"advice/{advised[1].pk}/dismiss/").status_code == 204
    assert folders() == {"one": ["/docs/"], "two": []} and api.all("advice/") == []


def test_advice_gives_an_operator_no_more_rights(advised, api_as):
    Advice.objects.update(option="further_hosts", value=["inner.example"])
    answer = api_as("operator").post(f"advice/{advised[0].pk}/apply/")
    assert "only an admin" in answer.text and keeping.all_open().count() == 2
    assert api_as("operator").patch("sites/one/", {"publisher_licence": "ours"}).status_code == 403


def test_a_preview_gives_it_before_any_run(serve, api):
    answer = api.post("preview/", {"url": f"{serve(MANUAL).url}docs/a/", "allow_private": True, "delay": 0}).json()
    assert answer["advice"]["text"].startswith("1 page found in scope; 3 links lead to /docs/")
    assert not Advice.objects.exists()


def test_the_commands_show_and_apply_it_and_crawl_by_tag(crawlmgr, serve):
    flags = ("--allow-private", "--delay", 0, "--name")
    assert TEXT in crawlmgr("crawl", f"{serve(MANUAL).url}docs/a/", "--tag", "a,b", *flags, "one").stderr
    crawlmgr("crawl", f"{serve(MANUAL).url}docs/a/", *flags, "two")
    assert "--further-folder /docs/" in crawlmgr("status", "one").stdout
    assert crawlmgr.status("one")[0]["advice"] == json.loads(crawlmgr("advice", "--json").stdout)[0]
    assert "--all" in crawlmgr("advice", "--apply", status=2).stderr
    assert "one: 4 records" in crawlmgr("advice", "--tag", "b", "--apply").stderr
    assert "no site has the tag 'c'" in crawlmgr("crawl", "--tag", "c", status=2).stderr
    assert "two" not in (said := crawlmgr("crawl", "--tag", "A").stderr) and "one: 4 records" in said
    assert "one: 4 records" in crawlmgr("crawl", "--tag", "b").stderr
