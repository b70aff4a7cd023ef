"""Forms keep what was typed, and do what they confirmed."""

import io
import re
import zipfile

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from analytics.models import SavedQuery
from crawlmgr.accounts.models import Token
from crawlmgr.notifications.models import Recipient
from sites import secrets
from sites.models import Site
from stages import operations
from stages.models import StageRun
from tests.end_to_end.sources.test_linkedin import EXPORT, PROFILE
from tests.support.crawling import add_site

pytestmark = pytest.mark.one_database

SITES = "/admin/crawl_sites/site/"
VISIBLE = """form => [...form.elements]
    .filter(field => field.name && !field.matches("button, [type=hidden], [type=file], [type=password], [data-secret]"))
    .map(field => [field.name, field.matches("[type=checkbox]") ? field.checked : field.value])"""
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


def test_every_form_comes_back_from_an_error_with_all_that_was_typed(tab, crawled, user):
    site = crawled.site
    buttons = {
        f"{SITES}add/": "Save",
        f"{SITES}{site.pk}/change/": "Save",
        f"/admin/sites/{site.slug}/rules/": "Save",
        "/admin/site-list/import/": "Dry run",
        "/admin/notifications/": "Add",
        "/admin/takedowns/": "See what would go",
        "/admin/query/": "Save",
        "/admin/query/?mode=sql": "Run",
        "/admin/datasets/recipes/new/": "Save",
        "/admin/accounts/user/add/": "Save",
        f"/admin/accounts/user/{user('viewer').pk}/change/": "Save",
        "change": "Change",
        "reschedule": "Reschedule",
    }
    for where, name in buttons.items():
        tab.goto(where) if where.startswith("/") else start_bulk(tab, where)
        button = tab.get_by_role("button", name=re.compile(f"(^|[a-z_] ?){name}$")).first
        button.evaluate(f"button => {{ button.form.noValidate = true; ({FILL})(button.form) }}")
        typed = button.evaluate(f"button => ({VISIBLE})(button.form)")
        with tab.expect_navigation():
            button.evaluate("button => { delete button.dataset.into; button.click() }")
        shown = button.evaluate(f"button => ({VISIBLE})(button.form)")
        assert [pair for pair in typed if pair not in shown] == [], where
        assert tab.locator(".cm-failed, .cm-bad, .errornote, .errorlist").count(), where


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
    press(tab, "Save")
    assert Site.objects.get().next_run_at.strftime("%a %H:%M") == "Sun 17:30"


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
