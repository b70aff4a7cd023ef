"""Forms keep what was typed, and do what they confirmed."""

import io
import re
import zipfile

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from analytics.models import SavedQuery, SavedRecipe
from crawlmgr.accounts.models import Token, User
from crawlmgr.notifications.models import Recipient
from sites import secrets
from sites.models import Site
from stages import operations
from stages.models import Job, StageRun, Tombstone
from tests.end_to_end.sources.test_linkedin import EXPORT, PROFILE
from tests.stages.test_importing import ARCHIVE
from tests.support.crawling import add_site

pytestmark = pytest.mark.one_database

SITES = "/admin/crawl_sites/site/"
VISIBLE = """form => [...form.elements]
    .filter(field => field.name && !field.matches("button, [type=hidden], [type=file], [type=password], [data-secret]"))
    .map(field => [field.name, field.matches("[type=checkbox]") ? field.checked : field.value])"""
SET = """(form, values) => values.forEach(([name, value]) => {
    for (const field of form.querySelectorAll(`[name="${name}"]:not([type=hidden])`)) {
        field[field.type === "checkbox" ? "checked" : "value"] = value;
    }
})"""
FILL = """form => [...form.elements].forEach(field => {
    if (field.disabled || field.matches("button, [type=hidden], [type=file], [type=password], [data-secret]")) return;
    if (field.matches("[type=checkbox]")) field.checked = !field.checked;
    else if (field.options) field.selectedIndex = field.options.length - 1;
    else field.value = field.type === "number" ? "7" : `<${field.name}> "typed"`;
})"""


def press(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("button", name=re.compile(f"{name}$")).first.click()


def put(tab, **values):
    """Whichever tab of the form a field is on."""
    for name, value in values.items():
        tab.locator(f"#content [name={name}]").first.evaluate(
            "(field, value) => { field.value = value; field.dispatchEvent(new Event('input', {bubbles: true})) }", value
        )


def start_bulk(tab, action, query=""):
    tab.goto(SITES + query)
    tab.locator("#action-toggle").check()
    tab.locator("[name=select_across]").first.evaluate("field => field.value = 1")
    tab.locator("select[name=action]").first.select_option(action)
    with tab.expect_navigation():
        tab.locator("button[name=index]").first.click()


def every_form(crawled, viewer, web):
    """For each: its button, right values typed at first, those that put the error right, and what is then stored."""
    site, sites, queries, users = crawled.site, Site.objects.filter, SavedQuery.objects.filter, User.objects.filter
    passwords = dict.fromkeys(["password1", "password2"], "a long mooring line")
    return [
        ("change", "Change", {"set_max_depth": True, "max_depth": "4"}, {}, sites(max_depth=4)),
        ("reschedule", "Reschedule", {"set_priority": True, "priority": "3"}, {}, sites(priority=3)),
        (f"{SITES}{site.pk}/change/", "Save", {"name": "Quay", "max_pages": "9"}, {}, sites(name="Quay", max_pages=9)),
        (f"/admin/sites/{site.slug}/rules/", "Save", {"content_selector": "body"}, {}, sites(content_selector="body")),
        (f"{SITES}add/", "Save", {"name": "One"}, {"start_urls": "https://one.example/"}, sites(name="One")),
        (
            "/admin/site-list/import/",
            "Import",
            {"skip_errors": False},
            {"text": "two.example"},
            sites(slug="two-example"),
        ),
        (
            "/admin/notifications/",
            "Add",
            {"tag": "news", "allow_private": True},
            {"address": f"{web.origin}/hook"},
            Recipient.objects.filter(tag="news"),
        ),
        ("/admin/query/", "Save", {"name": "mine", "search": "tides"}, {}, queries(name="mine", query__search="tides")),
        ("/admin/query/?mode=sql", "Save", {"name": "one"}, {"sql": "select 1"}, queries(name="one")),
        (
            "/admin/datasets/recipes/new/",
            "Save",
            {"name": "manuals", "dedupe": True},
            {},
            SavedRecipe.objects.filter(name="manuals", options__dedupe=True),
        ),
        ("/admin/accounts/user/add/", "Save", {"username": "pilot"}, passwords, users(username="pilot")),
        (f"/admin/accounts/user/{viewer.pk}/change/", "Save", {"username": "mate"}, {}, users(username="mate")),
        (
            "/admin/takedowns/",
            "See what would go",
            {"note": "Asked"},
            {"target": crawled.records[-1].url},
            Tombstone.objects.filter(note="Asked"),
        ),
    ]


def test_every_form_keeps_what_was_typed_through_an_error_and_saves_it_once_corrected(tab, crawled, user, web):
    def in_form(script, values=None):
        return button.evaluate(f"(button, values) => ({script})(button.form, values)", values)

    def send():
        with tab.expect_navigation():
            button.evaluate("button => { button.form.noValidate = true; delete button.dataset.into; button.click() }")

    tab.on("dialog", lambda dialog: dialog.accept())
    for where, name, right, corrections, stored in every_form(crawled, user("viewer"), web):
        tab.goto(where) if where.startswith("/") else start_bulk(tab, where)
        button = tab.get_by_role("button", name=re.compile(f"(^|[a-z_] ?){name}$")).first
        at_first = in_form(VISIBLE)
        in_form(FILL)
        in_form(SET, [*right.items()])
        typed = in_form(VISIBLE)
        send()
        shown = in_form(VISIBLE)
        assert [pair for pair in typed if pair not in shown] == [], where
        assert tab.locator(".cm-failed, .cm-bad, .errornote, .errorlist").count() and not stored.exists(), where

        in_form(SET, [*(pair for pair in at_first if pair[0] not in right), *corrections.items()])
        send()
        if "takedowns" in where:
            press(tab, "Take down this page")
        assert stored.exists(), (where, tab.locator(".cm-failed, .cm-bad, .errorlist, .cm-doubt").all_inner_texts())


def test_chosen_archives_outlast_an_error(tab):
    tab.goto("/admin/site-list/archives/")
    tab.locator("#file").set_input_files({"name": "a.warc", "mimeType": "application/warc", "buffer": ARCHIVE})
    put(tab, sites="no-such-site")
    tab.get_by_role("button", name="Import").click()
    expect(tab.locator("#result .cm-failed")).to_contain_text("no-such-site")
    put(tab, sites="")
    press(tab, "Import")
    assert tab.url.endswith(f"/admin/jobs/{Job.objects.get().pk}/")


def test_secrets_and_a_file_outlast_an_error_and_are_never_shown(tab):
    with zipfile.ZipFile(export := io.BytesIO(), "w") as archive:
        for name, content in EXPORT.items():
            archive.writestr(name, content)
    tab.goto(f"{SITES}add/")
    put(tab, start_urls=PROFILE, headers="X-Key: hunter2", cookies="id=hunter3", time_zone="Europe/Berlim")
    chosen = {"name": "export.zip", "mimeType": "application/zip", "buffer": export.getvalue()}
    tab.locator("[name=linkedin_export]").set_input_files(chosen)
    for _ in range(2):
        press(tab, "Save")
        assert not Site.objects.exists() and "hunter" not in tab.content()
    put(tab, time_zone="Europe/Berlin")
    press(tab, "Save")
    site = Site.objects.get()
    assert (secrets.reveal(site.headers), secrets.reveal(site.cookies)) == ("X-Key: hunter2", "id=hunter3")
    assert "Harbour pilot" in secrets.reveal(site.linkedin_export)


def test_a_bulk_change_keeps_a_typed_secret_and_takes_none_for_removal(tab):
    add_site("https://one.example/", headers="X-Key: old", cookies="id=old", bearer_token="old")
    start_bulk(tab, "change")
    put(tab, headers="X-Key: new", cookies="none", delay="-1", bearer_token="")
    press(tab, "Change")
    expect(tab.get_by_text("Give the new value, or none")).to_be_visible()
    put(tab, delay="2")
    tab.locator("[name=set_bearer_token]").uncheck()
    press(tab, "Change")
    site = Site.objects.get()
    stored = [secrets.reveal(one) for one in (site.headers, site.cookies, site.bearer_token)]
    assert (stored, site.delay) == (["X-Key: new", "", "old"], 2)


def test_a_cron_expression_shows_its_times_and_takes_effect(tab):
    tab.goto(f"{SITES}{add_site('https://one.example/').pk}/change/")
    put(tab, time_zone="Asia/Tokyo", cron="30 2 * *")
    expect(tab.locator(".cm-times")).to_contain_text("five fields")
    put(tab, cron="30 2 * * 1", frequency="manual")
    expect(tab.locator(".cm-times")).to_have_text(re.compile(r"Next: (Mon [\w ]+ 02:30,? ){3}\(Asia/Tokyo\)"))
    assert tab.locator("#time-zones [value='Europe/Berlin']").count() == 1
    for _ in range(2):
        press(tab, "Save")
        assert tab.locator(".errorlist").count() and not Site.objects.get().cron
    put(tab, cron="30 2 * * 1")
    press(tab, "Save")
    assert Site.objects.get().next_run_at.strftime("%a %H:%M") == "Sun 17:30"


def test_a_cron_expression_takes_effect_without_the_script_too(admin):
    admin.post(f"{SITES}add/", {"start_urls": "https://one.example/", "frequency": "manual", "cron": "30 2 * * 1"})
    assert Site.objects.get().frequency == "cron"


def test_a_bulk_action_is_done_to_the_sites_that_were_confirmed(tab):
    for name in ("one", "two"):
        add_site(f"https://{name}.example/", tags=["old"])
    start_bulk(tab, "delete", "?tag=old")
    late = add_site("https://three.example/", tags=["old"])
    press(tab, "Delete")
    assert list(Site.objects.all()) == [late]


@pytest.mark.parametrize("path", [f"{SITES}{{0.pk}}/change/", "/admin/sites/{0.slug}/rules/"])
def test_a_form_that_was_opened_earlier_saves_only_what_was_changed_in_it(tab, path):
    site = add_site("https://one.example/", exclude=["/a", "/b"])
    tab.goto(path.format(site))
    operations.pause([site])
    later = {"field_rules": ["title = h1"], "exclude": ["/c"], "read_sitemaps": False, "max_depth": 3}
    Site.objects.update(**later)
    put(tab, content_selector="main")
    press(tab, "Save")
    assert Site.objects.values("paused", "content_selector", *later).get() == later | {
        "paused": True,
        "content_selector": "main",
    }


def test_nothing_is_done_twice_or_overwritten_unasked(tab, web):
    tab.goto(f"{SITES}add/")
    put(tab, start_urls="https://one.example/docs/")
    with tab.expect_navigation():
        tab.locator("[name=_save]").evaluate("button => { button.click(); setTimeout(() => button.click(), 5) }")
    tab.goto(f"{SITES}add/")
    put(tab, start_urls="www.one.example/docs/")
    press(tab, "Save")
    assert "one-example-docs starts at" in tab.locator(".cm-doubt").inner_text() and Site.objects.count() == 1
    press(tab, "Save")
    assert Site.objects.count() == 2

    tab.goto("/admin/tokens/")
    press(tab, "New token")
    expect(tab.locator(".cm-secret")).to_have_text(re.compile("[0-9a-f]{64}"))
    tab.reload()
    assert Token.objects.count() == 1 and not tab.locator(".cm-secret").count()

    for tag, stored in (("news", "news"), ("shops", "news")):
        tab.goto("/admin/notifications/")
        put(tab, address=f"{web.origin}/hook", tag=tag)
        press(tab, "Add")
        assert Recipient.objects.get().tag == stored
    press(tab, "Add")
    assert Recipient.objects.get().tag == "shops"

    for words, stored in (("tides", "tides"), ("knots", "tides")):
        tab.goto("/admin/query/")
        put(tab, search=words, name="mine")
        press(tab, "Save")
        assert SavedQuery.objects.get().query["search"] == stored
    press(tab, "Save")
    assert SavedQuery.objects.get().query["search"] == "knots"


def test_an_expired_login_leads_back_to_the_page_with_what_was_typed(tab, user):
    (keeper := user("operator")).set_password("a long mooring line")
    keeper.save()

    def log_in():
        expect(tab.locator("#login-form")).to_be_visible()
        tab.locator("[name=username]").fill("operator")
        tab.locator("[name=password]").fill("a long mooring line")
        with tab.expect_navigation():
            tab.locator("[name=password]").press("Enter")

    site = add_site("https://one.example/", allow_private=False, delay=1)
    tab.goto(f"/admin/sites/{site.slug}/")
    Session.objects.all().delete()
    press(tab, "Pause")
    expect(tab.get_by_text("nothing was done")).to_be_visible()
    log_in()
    assert tab.url.endswith(f"/admin/sites/{site.slug}/") and not Site.objects.get().paused

    tab.goto(f"{SITES}{site.pk}/change/")
    put(tab, name="Harbour")
    operations.pause([site])
    Session.objects.all().delete()
    press(tab, "Save")
    log_in()
    expect(tab.locator(".cm-doubt")).to_contain_text("nothing was saved")
    press(tab, "Save")
    assert Site.objects.values_list("name", "paused").get() == ("Harbour", True)


def test_a_form_that_got_no_answer_has_what_was_typed_when_it_is_opened_again(tab):
    site = add_site("https://one.example/")
    options = f"{SITES}{site.pk}/change/"
    tab.goto(f"/admin/sites/{site.slug}/")
    tab.goto(options)
    put(tab, name="Harbour")
    tab.route(f"**{options}", lambda route: route.abort(), times=1)
    with tab.expect_event("load"):  # of the browser's error page, which has no history to go back in until then
        tab.locator("[name=_save]").click()
    tab.go_back()
    tab.goto(options)
    expect(tab.locator(".cm-doubt")).to_contain_text("may not have been saved")
    press(tab, "Save")
    assert Site.objects.get().name == "Harbour"
    Site.objects.update(name="Quay")
    tab.goto(options)
    expect(tab.locator("[name=name]")).to_have_value("Quay")


def test_typed_rules_go_along_to_their_preview_and_what_destroys_asks_first(tab, crawled):
    tab.goto(f"{SITES}{crawled.site.pk}/change/")
    put(tab, item_selector=".nowhere")
    with tab.expect_popup() as opened:
        tab.get_by_role("button", name="Field rules").click()
    expect(opened.value.locator("[name=item_selector]")).to_have_value(".nowhere")
    press(opened.value, "Save and extract")
    expect(opened.value.locator(".cm-doubt")).to_contain_text("no record")

    questions = []
    tab.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    tab.goto(f"/admin/runs/{crawled.run.pk}/")
    tab.locator("#stage-fetch").get_by_role("button", name="Rerun").click()
    SavedQuery.objects.create(name="mine", query={})
    tab.goto("/admin/query/")
    tab.get_by_role("button", name="Delete").click()
    tab.reload()
    assert len(questions) == 2 and SavedQuery.objects.exists() and not StageRun.objects.filter(attempt=2).exists()
    assert Site.objects.get().item_selector == ""
