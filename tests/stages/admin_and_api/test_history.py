"""The change feed, held snapshots, notifications and takedowns, in the admin and the API."""

from crawlmgr.accounts.models import Event
from stages.models import Run
from tests.support.crawling import crawl
from tests.support.web import Answer, page, tree


def test_changes_are_listed_with_each_difference_as_text(crawled, web, api, admin):
    web.routes["/tides"] = page("spring tides", extra="<p>The &lt;script&gt; of the tide tables was revised.</p>")
    web.routes["/gone"] = page("a new berth")
    crawl(web)
    changes = api.all("sites/harbour/changes/?page_size=1")
    assert {change["url"].removeprefix(web.origin): change["change"] for change in changes} == {
        "/tides": "changed",
        "/gone": "added",
    }
    changed = next(change["id"] for change in changes if change["change"] == "changed")
    added = [line for line in api.get(f"sites/harbour/changes/{changed}/").json()["difference"] if line[0] == "+"]
    assert len(added) == 1 and "tide tables was revised" in added[0]
    assert changed in admin.get("/admin/sites/harbour/changes/?change=changed").text
    assert changed not in admin.get("/admin/sites/harbour/changes/?change=added").text
    assert "&lt;script" in admin.get(f"/admin/sites/harbour/changes/{changed}/").text
    newest, oldest = (snapshot["id"] for snapshot in api.all("sites/harbour/snapshots/"))
    backwards = api.all(f"sites/harbour/changes/?before={newest}&after={oldest}")
    assert sorted(change["change"] for change in backwards) == ["changed", "removed"]


def test_a_held_run_tops_the_dashboard_until_it_is_approved(state, serve, api, admin):
    crawl(serve({"/": Answer(status=404)}), name="Dead")
    web = serve(tree(14))
    crawl(web, name="Shrunk")
    web.routes = {"/": web.routes["/"]}
    crawl(web)
    dashboard = admin.get("/admin/").text
    assert "held back" in dashboard and dashboard.index("Shrunk") < dashboard.index("Dead")
    assert "is held back" in admin.get("/admin/sites/shrunk/").text
    assert "is held back" in admin.get(f"/admin/runs/{Run.objects.latest('id').pk}/").text
    assert len(api.all("sites/shrunk/changes/")) == 13
    assert api.post("sites/shrunk/approve/").json()["records"] == 1
    assert Event.objects.filter(site="shrunk", action="approved a snapshot").count() == 1
    assert "held back" not in admin.get("/admin/").text
    assert api.post("sites/shrunk/approve/").status_code == 409


def test_the_url_lists_of_an_archived_run_say_where_they_went(crawled, api, admin):
    Run.objects.update(archived=True)
    assert "moved out of the database" in api.get(f"runs/{crawled.run.pk}/urls/?stage=fetch").json()["detail"]
    assert "moved out of the database" in admin.get(f"/admin/runs/{crawled.run.pk}/urls/fetch/").text


def test_a_recipient_is_added_tested_and_removed(state, serve, api, admin):
    hook = serve({"/hook": Answer()})
    added = api.post("recipients/", {"address": f"{hook.origin}/hook", "allow_private": True}).json()
    assert "The test was sent" in admin.post(f"/admin/notifications/{added['id']}/test/", follow=True).text
    assert [asked.method for asked in hook.log] == ["POST"]
    assert [delivery["error"] for delivery in api.all(f"recipients/{added['id']}/deliveries/")] == [""]
    admin.post(f"/admin/notifications/{added['id']}/remove/")
    assert api.all("recipients/") == []


def test_a_takedown_in_the_admin_hides_the_record_at_once(crawled, web, api, admin):
    form = {"target": f"{web.origin}/tides"}
    assert "This cannot be undone" in admin.post("/admin/takedowns/", form).text
    assert len(api.all("records/?site=harbour")) == 3
    assert f"{web.origin}/tides" in admin.post("/admin/takedowns/", form | {"sure": "on"}, follow=True).text
    assert len(api.all("records/?site=harbour")) == 2
