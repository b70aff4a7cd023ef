"""Adding, changing and deleting sites, in the admin and the API."""

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from crawlmgr.accounts.models import Event
from sites.models import Site
from sites.options import OPTIONS
from stages import operations
from stages.execution import chores
from stages.models import Entry, File, Page, Run
from stages.upkeep import backup_lease as backup_lease
from tests.support.crawling import crawl

LIST = "/admin/crawl_sites/site/"


def add(name, **options):
    return Site.objects.create(start_urls=[f"https://{name}.example/"], name=name, **options)


def options_of(site):
    return {option.name: getattr(site, option.name) for option in OPTIONS}


def test_a_url_is_enough_and_gives_the_same_site_both_ways(admin, api):
    assert admin.post(f"{LIST}add/", {"start_urls": "example.com/docs/", "delay": ""}).status_code == 302
    by_form = options_of(Site.objects.get())
    Site.objects.all().delete()
    assert api.post("sites/", {"start_urls": "example.com/docs/"}).status_code == 201
    assert options_of(Site.objects.get()) == by_form
    assert (by_form["start_urls"], by_form["delay"]) == (["https://example.com/docs/"], 1)


def test_every_option_is_in_the_form_and_the_api(admin, api):
    site = add("a")
    form = admin.get(f"{LIST}{site.pk}/change/").text
    answer = api.get("sites/a/").json()
    assert all(f'name="{option.name}"' in form and (option.name in answer) != option.secret for option in OPTIONS)
    assert api.put("sites/a/", answer).json() == answer == api.get(f"sites/{site.pk}/").json()


@pytest.mark.parametrize(
    "bad",
    [
        {"start_urls": "mailto:someone@example.com"},
        {"start_urls": ""},
        {"include": "(?=x)"},
        {"delay": -1},
        {"cron": "often"},
        {"time_zone": "Mars"},
        {"slug": "taken"},
    ],
)
def test_a_bad_option_is_named_and_saves_nothing(bad, admin, api):
    add("taken")
    values = {"start_urls": "example.com"} | bad
    assert admin.post(f"{LIST}add/", values).context["adminform"].form.errors.keys() == bad.keys()
    answer = api.post("sites/", values)
    assert (answer.status_code, answer.json()["code"], answer.json()["fields"].keys()) == (400, "invalid", bad.keys())
    assert Site.objects.count() == 1


def test_a_misspelt_option_is_an_error(api):
    assert "dealy" in api.post("sites/", {"start_urls": "example.com", "dealy": 3}).json()["fields"]


def test_a_secret_is_written_and_never_shown(admin, api):
    answer = api.post("sites/", {"start_urls": "a.example", "name": "a", "bearer_token": "hush"})
    assert answer.json()["secrets"] == ["bearer_token"]
    site = Site.objects.get()
    change = f"{LIST}{site.pk}/change/"
    shown = answer.text + admin.get(change).text + api.get("events/").text + api.get("sites/").text
    assert "hush" not in shown and site.bearer_token not in shown
    for typed, stored in (("", site.bearer_token), ("none", "")):
        assert admin.post(change, {"start_urls": "a.example", "bearer_token": typed}).status_code == 302
        assert Site.objects.get().bearer_token == stored


def test_the_slug_cannot_change(admin, api):
    site = add("a")
    assert api.patch("sites/a/", {"slug": "b"}).status_code == 400
    admin.post(f"{LIST}{site.pk}/change/", {"start_urls": "a.example", "slug": "b", "name": "New"})
    assert Site.objects.values_list("slug", "name").get() == ("a", "New")


def test_only_an_admin_allows_private_addresses(admin_as, api_as):
    add("a")
    api, values = api_as("operator"), {"start_urls": "b.example", "allow_private": True}
    assert api.post("sites/", values).status_code == 403
    assert api.post("preview/", values).status_code == 403
    assert api.patch("sites/a/", {"allow_private": True}).status_code == 403
    assert api.post("bulk/change/", {"all": True, "options": {"allow_private": True}}).status_code == 403
    upload = SimpleUploadedFile("sites.csv", b"url,allow_private\nc.example,yes")
    assert api.post("site-list/import/", {"file": upload}, "multipart").status_code == 400
    assert admin_as("operator").post(f"{LIST}add/", values).status_code == 302
    assert not Site.objects.filter(allow_private=True).exists()
    assert api_as("admin").patch("sites/a/", {"allow_private": True}).json()["allow_private"]


def test_an_operator_cannot_point_an_allowed_site_elsewhere(admin_as, api_as):
    site, api = add("a", allow_private=True), api_as("operator")
    assert api.patch("sites/a/", {"start_urls": ["http://b.example/"]}).status_code == 403
    assert api.patch("sites/a/", {"further_hosts": ["b.example"]}).status_code == 403
    assert api.post("bulk/change/", {"all": True, "options": {"further_hosts": ["b.example"]}}).status_code == 403
    form = {"start_urls": "b.example", "further_hosts": "b.example", "delay": 7}
    admin_as("operator").post(f"{LIST}{site.pk}/change/", form)
    site.refresh_from_db()
    assert (site.start_urls, site.further_hosts, site.allow_private) == (["https://a.example/"], [], True)
    assert site.delay == 7


@pytest.mark.parametrize(
    ("query", "slugs"),
    [
        ("tag=news", ["a"]),
        ("tag=new", []),
        ("frequency=daily", ["a"]),
        ("status=paused", ["b"]),
        ("status=never", ["a", "b"]),
        ("status=unfinished", ["c"]),
        ("search=B.EXAMPLE", ["b"]),
    ],
)
def test_sites_are_filtered_alike_in_both(query, slugs, admin, api):
    add("a", tags=["news"], frequency="daily"), add("b", tags=["newsletter"], paused=True)
    operations.run_now([add("c")], "test")
    assert sorted(site["slug"] for site in api.all(f"sites/?{query}&page_size=1")) == slugs
    listed = admin.get(f"{LIST}?{query.replace('search', 'q')}").context["cl"].result_list
    assert [site.slug for site in listed] == slugs


def test_bulk_actions_reach_the_chosen_sites_only(api):
    add("a", tags=["news", "old"]), add("b", tags=["news"]), add("c")
    assert api.post("bulk/tag/", {"tag": "news", "add": ["Daily, en"], "remove": ["OLD"]}).json() == {"sites": 2}
    assert api.post("bulk/change/", {"sites": ["b"], "options": {"frequency": "weekly"}}).json() == {"sites": 1}
    assert api.post("bulk/run/", {"tag": "news"}).json() == {"sites": 2}
    assert api.post("bulk/pause/", {"frequency": "weekly"}).json() == {"sites": 1}
    a, b, c = api.all("sites/")[::-1]
    assert (a["tags"], a["status"], a["next_run_at"]) == (["news", "daily", "en"], "queued", None)
    assert b["status"] == "paused" and b["next_run_at"]
    assert (c["tags"], c["status"]) == ([], "never")


@pytest.mark.parametrize("choice", [{}, {"all": True, "tags": "news"}, {"sites": []}, {"sites": ["a", "missing"]}])
def test_an_unclear_choice_of_sites_is_refused(choice, api):
    add("a")
    assert api.post("bulk/delete/", choice).status_code == 400
    assert Site.objects.exists()


def test_a_bulk_change_is_all_or_nothing(admin):
    sites = [add("a", cron="0 3 * * *"), add("b")]
    form = {"action": "reschedule", "_selected_action": [site.pk for site in sites], "confirmed": 1}
    answer = admin.post(LIST, form | {"set_frequency": "on", "frequency": "cron"})
    assert "not a cron expression" in answer.text
    assert not Site.objects.exclude(frequency="manual").exists()


def test_select_all_reaches_every_site_of_the_filter(admin):
    first, _, _ = add("a", tags=["x"]), add("b", tags=["x"]), add("c")
    form = {"action": "tag", "_selected_action": first.pk, "select_across": 1}
    asking = admin.post(f"{LIST}?tag=x", form | {"index": 0})
    assert "Tag 2 sites" in asking.text
    admin.post(f"{LIST}?tag=x", dict(asking.context["selection"]) | {"confirmed": 1, "add": "y"})
    assert [site.tags for site in Site.objects.all()] == [["x", "y"], ["x", "y"], []]


def test_pausing_by_the_option_holds_the_run_too(api):
    operations.run_now([add("a")], "test")
    api.patch("sites/a/", {"paused": True})
    assert Run.objects.get().status == "paused"


def test_a_site_list_holds_a_run_and_lets_it_go_on(api):
    operations.run_now([add("a")], "test")
    for paused, status in ((b"yes", "paused"), (b"no", "running")):
        api.post("site-list/import/", {"file": SimpleUploadedFile("l.csv", b"slug,paused\na," + paused)}, "multipart")
        assert Run.objects.get().status == status


def test_changes_are_logged_with_who_made_them(api_as):
    api = api_as("operator")
    api.post("sites/", {"start_urls": "a.example", "name": "a"})
    api.patch("sites/a/", {"delay": 3})
    api.post("sites/a/run/")
    api.delete("sites/a/")
    events = [(event["user"], event["action"], event["detail"]) for event in api.all("events/?site=a")]
    assert events[::-1] == [
        ("operator", "added", "start_urls: https://a.example/"),
        ("operator", "changed", "delay: 1.0 → 3.0"),
        ("operator", "started a run", ""),
        ("operator", "deleted", "https://a.example/"),
    ]


def test_deleting_says_what_goes_and_takes_only_that(crawled, web, admin, api):
    other = crawl(f"{web.url}tides", name="other")
    crawl(web)
    operations.run_now([crawled.site], "test")
    names = list(crawled.site.files.values_list("name", flat=True))
    assert api.get("sites/harbour/holdings/").json()["files"] == len(names)
    asking = admin.get("/admin/sites/harbour/delete/").text
    assert all(words in asking for words in ("3 published records", "3 runs", f"{len(names)} stored files"))

    admin.post("/admin/sites/harbour/delete/", {"confirmed": 1})
    assert {run.site for run in Run.objects.all()} == {page.site for page in Page.objects.all()} == {other.site}
    assert not Entry.objects.exclude(run=other.run).exists()
    with backup_lease.taken():
        chores.do("deleted_sites")
    assert all(map(default_storage.exists, names))
    chores.do("deleted_sites")
    assert not any(map(default_storage.exists, names))
    assert other.records and all(default_storage.exists(file.name) for file in File.objects.all())


def test_a_list_with_problems_imports_only_when_asked_to_skip_them(admin, api):
    text = "Website Name;URL;Frequency to crawl\nA;a.example;Weekly\nB;b.example;often\n"

    def upload(**options):
        return api.post(
            "site-list/import/", {"file": SimpleUploadedFile("l.csv", text.encode()), **options}, "multipart"
        )

    assert [problem["row"] for problem in upload(dry_run=True).json()["problems"]] == [3]
    assert upload().json()["fields"]["file"][0].startswith("row 3")
    assert "Nothing was imported" in admin.post("/admin/site-list/import/", {"text": text}).text
    assert not Site.objects.exists()
    assert "Imported." in admin.post("/admin/site-list/import/", {"text": text, "skip_errors": "on"}).text
    assert upload(skip_errors=True).json()["unchanged"] == 1
    assert Event.objects.filter(site="a", action="added").count() == 1


@pytest.mark.parametrize("list_format", ["csv", "xlsx", "json"])
def test_an_exported_list_imports_without_change(list_format, api):
    add("a", tags=["x"], frequency="daily")
    upload = SimpleUploadedFile(f"l.{list_format}", api.get(f"site-list/export/?format={list_format}").getvalue())
    assert api.post("site-list/import/", {"file": upload}, "multipart").json()["unchanged"] == 1
