"""Every route against every role. A new route fails here until the table says who may use it."""

import io
from datetime import UTC, datetime

import pytest
from django.db import transaction
from django.test import RequestFactory
from django.urls import URLResolver, get_resolver, reverse

from analytics.datasets import evaluation
from analytics.datasets import operations as datasets
from analytics.models import AgentCrawl
from analytics.queries import saved
from analytics.queries.query import Query
from crawlmgr.accounts import tokens, users
from crawlmgr.accounts.models import User
from crawlmgr.notifications import operations as notifications
from crawlmgr.system.takedown import operations as takedowns
from crawlmgr.web import menu
from crawlmgr.web.api.access import HasRole
from sites.models import Site
from stages import actions
from stages.corpus import export_jobs
from stages.models import Advice

pytestmark = pytest.mark.one_database

ROLES = [None, "viewer", "operator", "admin"]
ANYONE, VIEWER, OPERATOR, ADMIN = ROLES
NOBODY = "nobody"
WRITES = ("POST", "PUT", "PATCH", "DELETE")

# The least role that may read, and that may write.
ROUTES = {
    "home": (ANYONE, ANYONE),  # only a redirect
    "healthz": (ANYONE, NOBODY),
    "readyz": (ANYONE, NOBODY),
    "metrics": (VIEWER, NOBODY),
    "admin:login": (ANYONE, ANYONE),
    "admin:logout": (NOBODY, VIEWER),
    "admin:setup": (ANYONE, ANYONE),  # with the key, and only while there is no administrator
    "admin:password_change": (VIEWER, VIEWER),
    "admin:password_change_done": (VIEWER, NOBODY),
    "admin:jsi18n": (VIEWER, NOBODY),
    "admin:index": (VIEWER, NOBODY),
    "admin:crawl_sites_site_changelist": (VIEWER, VIEWER),  # each action has a check of its own
    "admin:crawl_sites_site_add": (OPERATOR, OPERATOR),
    "admin:crawl_sites_site_change": (VIEWER, OPERATOR),
    "admin:site_detail": (VIEWER, NOBODY),
    "admin:site_run": (NOBODY, OPERATOR),
    "admin:site_pause": (NOBODY, OPERATOR),
    "admin:site_keep": (NOBODY, OPERATOR),
    "admin:site_resume": (NOBODY, OPERATOR),
    "admin:site_delete": (OPERATOR, OPERATOR),
    "admin:site_preview": (NOBODY, OPERATOR),
    "admin:site_rules": (OPERATOR, OPERATOR),
    "admin:form_preview": (NOBODY, OPERATOR),
    "admin:site_list_import": (OPERATOR, OPERATOR),
    "admin:site_list_export": (VIEWER, NOBODY),
    "admin:run_list": (VIEWER, NOBODY),
    "admin:run_detail": (VIEWER, NOBODY),
    "admin:run_urls": (VIEWER, NOBODY),
    "admin:run_rerun": (NOBODY, OPERATOR),
    "admin:run_cancel": (NOBODY, OPERATOR),
    "admin:advice_list": (VIEWER, OPERATOR),
    "admin:failure_list": (VIEWER, NOBODY),
    "admin:failure_sites": (VIEWER, NOBODY),
    "admin:why": (VIEWER, NOBODY),
    "admin:record_list": (VIEWER, NOBODY),
    "admin:records_download": (NOBODY, VIEWER),
    "admin:cron_times": (VIEWER, NOBODY),
    "admin:search_rebuild": (NOBODY, OPERATOR),
    "admin:record_detail": (VIEWER, NOBODY),
    "admin:export_list": (VIEWER, VIEWER),
    "admin:export_download": (VIEWER, NOBODY),
    "admin:site_changes": (VIEWER, NOBODY),
    "admin:site_change": (VIEWER, NOBODY),
    "admin:site_approve": (NOBODY, OPERATOR),
    "admin:query_tool": (VIEWER, VIEWER),
    "admin:saved_query": (VIEWER, NOBODY),
    "admin:saved_query_add": (NOBODY, OPERATOR),
    "admin:saved_query_delete": (NOBODY, OPERATOR),
    "admin:latest_content": (VIEWER, NOBODY),
    "admin:site_reports": (VIEWER, NOBODY),
    "admin:site_links": (VIEWER, NOBODY),
    **dict.fromkeys([f"admin:dataset_{name}" for name in ("list", "detail", "records", "download")], (VIEWER, NOBODY)),
    **dict.fromkeys(
        ["admin:dataset_cancel", "admin:dataset_delete", "admin:evaluation_set_delete"], (NOBODY, OPERATOR)
    ),
    **dict.fromkeys(["admin:recipe_add", "admin:recipe_edit", "admin:archive_import"], (OPERATOR, OPERATOR)),
    **dict.fromkeys(["admin:recipe_build", "admin:recipe_delete"], (NOBODY, OPERATOR)),
    "admin:job_list": (OPERATOR, NOBODY),
    "admin:job_detail": (OPERATOR, NOBODY),
    "admin:job_cancel": (NOBODY, ADMIN),
    "admin:routine_run": (NOBODY, ADMIN),
    "admin:backup_list": (ADMIN, ADMIN),
    "admin:takedown_list": (ADMIN, ADMIN),
    "admin:takedown_detail": (ADMIN, NOBODY),
    "admin:recipient_list": (ADMIN, ADMIN),
    "admin:recipient_test": (NOBODY, ADMIN),
    "admin:recipient_remove": (NOBODY, ADMIN),
    "admin:token_list": (VIEWER, VIEWER),
    "admin:token_revoke": (NOBODY, VIEWER),
    "admin:event_list": (OPERATOR, NOBODY),
    "admin:accounts_user_changelist": (ADMIN, ADMIN),
    "admin:accounts_user_add": (ADMIN, ADMIN),
    "admin:accounts_user_change": (ADMIN, ADMIN),
    "admin:auth_user_password_change": (ADMIN, ADMIN),
    "api-root": (VIEWER, NOBODY),
    "api-schema": (VIEWER, NOBODY),
    "api-reference": (VIEWER, NOBODY),
    "site-list": (VIEWER, OPERATOR),
    "site-detail": (VIEWER, OPERATOR),
    "site-holdings": (VIEWER, NOBODY),
    "site-template": (VIEWER, NOBODY),
    "site-run": (NOBODY, OPERATOR),
    "site-pause": (NOBODY, OPERATOR),
    "site-keep": (NOBODY, OPERATOR),
    "site-resume": (NOBODY, OPERATOR),
    "site-preview": (NOBODY, OPERATOR),
    "preview-list": (NOBODY, OPERATOR),
    "rule-preview-list": (NOBODY, OPERATOR),
    "read-list": (NOBODY, OPERATOR),
    "bulk-run": (NOBODY, OPERATOR),
    "bulk-pause": (NOBODY, OPERATOR),
    "bulk-resume": (NOBODY, OPERATOR),
    "bulk-tag": (NOBODY, OPERATOR),
    "bulk-change": (NOBODY, OPERATOR),
    "bulk-delete": (NOBODY, OPERATOR),
    "site-list-import": (NOBODY, OPERATOR),
    "site-list-export": (VIEWER, NOBODY),
    "run-list": (VIEWER, OPERATOR),
    "run-detail": (VIEWER, NOBODY),
    "run-urls": (VIEWER, NOBODY),
    "run-rerun": (NOBODY, OPERATOR),
    "run-cancel": (NOBODY, OPERATOR),
    "advice-list": (VIEWER, NOBODY),
    "advice-detail": (VIEWER, NOBODY),
    **dict.fromkeys(["advice-apply", "advice-dismiss", "advice-apply-many", "advice-dismiss-many"], (NOBODY, OPERATOR)),
    "why-list": (VIEWER, NOBODY),
    "failure-list": (VIEWER, NOBODY),
    "failure-sites": (VIEWER, NOBODY),
    "record-list": (VIEWER, NOBODY),
    "record-detail": (VIEWER, NOBODY),
    "export-list": (VIEWER, VIEWER),
    "export-detail": (VIEWER, NOBODY),
    "export-download": (VIEWER, NOBODY),
    "history-snapshots": (VIEWER, NOBODY),
    "history-changes": (VIEWER, NOBODY),
    "history-change": (VIEWER, NOBODY),
    "history-approve": (NOBODY, OPERATOR),
    "query-list": (NOBODY, VIEWER),
    "saved-query-list": (VIEWER, OPERATOR),
    "saved-query-detail": (VIEWER, OPERATOR),
    "saved-query-result": (VIEWER, NOBODY),
    "content-list": (VIEWER, NOBODY),
    "report-detail": (VIEWER, NOBODY),
    "links-detail": (VIEWER, NOBODY),
    "search-list": (VIEWER, NOBODY),
    "search-index": (VIEWER, NOBODY),
    "search-rebuild": (NOBODY, OPERATOR),
    "feed-list": (VIEWER, NOBODY),
    **dict.fromkeys(["dataset-list", "dataset-detail", "recipe-list", "recipe-detail"], (VIEWER, OPERATOR)),
    **dict.fromkeys(["dataset-records", "dataset-download"], (VIEWER, NOBODY)),
    **dict.fromkeys(["dataset-cancel", "recipe-build", "recipe-sample", "archive-list"], (NOBODY, OPERATOR)),
    "evaluation-set-list": (VIEWER, OPERATOR),
    "evaluation-set-detail": (NOBODY, OPERATOR),
    "job-list": (OPERATOR, NOBODY),
    "job-detail": (OPERATOR, NOBODY),
    "job-cancel": (NOBODY, ADMIN),
    "routine-list": (OPERATOR, NOBODY),
    "routine-run": (NOBODY, ADMIN),
    "backup-list": (ADMIN, ADMIN),
    "takedown-list": (ADMIN, ADMIN),
    "takedown-detail": (ADMIN, NOBODY),
    "takedown-remains": (ADMIN, NOBODY),
    "recipient-list": (ADMIN, ADMIN),
    "recipient-detail": (ADMIN, ADMIN),
    "recipient-test": (NOBODY, ADMIN),
    "recipient-deliveries": (ADMIN, NOBODY),
    "fleet-totals": (VIEWER, NOBODY),
    "fleet-queues": (VIEWER, NOBODY),
    "fleet-workers": (VIEWER, NOBODY),
    "fleet-throughput": (VIEWER, NOBODY),
    "token-list": (VIEWER, VIEWER),
    "token-detail": (NOBODY, VIEWER),
    "event-list": (OPERATOR, NOBODY),
    "user-list": (ADMIN, ADMIN),
    "user-detail": (ADMIN, ADMIN),
    "user-unlock": (NOBODY, ADMIN),
    "mcp": (NOBODY, VIEWER),  # each tool has a check of its own
    **dict.fromkeys(["firecrawl-scrape", "firecrawl-map", "firecrawl-crawls", "firecrawl-batches"], (NOBODY, OPERATOR)),
    "firecrawl-status": (VIEWER, OPERATOR),
    "firecrawl-errors": (VIEWER, NOBODY),
    "firecrawl-search": (NOBODY, VIEWER),
    "firecrawl-credits": (VIEWER, NOBODY),
    "firecrawl-webhooksecret": (OPERATOR, NOBODY),
}


def all_routes(resolver=None, namespace=""):
    """The names of each route's arguments, by its name."""
    routes = {}
    for entry in (resolver or get_resolver()).url_patterns:
        if isinstance(entry, URLResolver):
            routes |= all_routes(entry, f"{entry.namespace}:" if entry.namespace else namespace)
        else:
            routes[f"{namespace}{entry.name}"] = list(entry.pattern.regex.groupindex)
    return routes


@pytest.fixture
def address(crawled, user, web):
    """A route's URL with arguments that exist. A token is that of the role."""
    export = actions.export(user(ADMIN), Site.objects.all(), "jsonl")
    record_id, slug = crawled.records[0].id, crawled.site.slug
    fixed = {"slug": slug, "site": slug, "record_id": record_id, "stage": "fetch", "reason": "not_found"}
    fixed |= {
        "list_format": "csv",
        "key": users.setup_key(),
        "report": "lengths",
        "question": "rank",
        "name": "retention",
        "version": "v2",
        "kind": "crawl",
        "job": AgentCrawl.objects.create(
            run=crawled.run, formats=[], expires_at=datetime(9000, 1, 1, tzinfo=UTC), user_id=1
        ).pk,
    }
    routes, other = all_routes(), User.objects.create_user("other")
    recipe = datasets.save(fixed["name"], {}, "test")
    stored = {
        "dataset": datasets.finish(datasets.build(recipe, "test")),
        "recipe": recipe,
        "evaluation": evaluation.add("set.txt", io.BytesIO(b"one two three four five six seven eight"), "test"),
        "job": export_jobs.job_of(export),
        "advice": Advice.objects.create(site=crawled.site, kind="folder", option="scope", value="host"),
        "saved": saved.save("all", Query(measures=["count"]), "test"),
        "takedown": takedowns.take_down("elsewhere.example", "test", ""),
        "recipient": notifications.add(f"{web.origin}/hook"),
    }

    def make(name, role):
        token = tokens.create(user(role or VIEWER), "", "test")[0]
        objects = {"run": crawled.run, "export": export, "token": token, "user": other, "site": crawled.site}
        pk = next((found.pk for word, found in (stored | objects).items() if word in name), record_id)
        path = reverse(name, kwargs={argument: fixed.get(argument, pk) for argument in routes[name]})
        return f"{path}?url={crawled.site.start_urls[0]}" if "why" in name or "content" in name else path

    return make


def test_the_table_holds_every_route():
    assert sorted(all_routes()) == sorted(ROUTES)


@pytest.mark.parametrize("role", ROLES)
def test_a_role_gets_exactly_its_routes(role, address, admin_as, api_as):
    paths = {name: address(name, role) for name in ROUTES}
    browser, api = admin_as(role), api_as(role)
    session = dict(browser.cookies)

    def status(name, method):
        browser.cookies.load(session)
        with transaction.atomic():
            answer = (browser if name.startswith("admin:") or name == "api-reference" else api).generic(
                method, paths[name]
            )
            transaction.set_rollback(True)
        if name == "admin:logout":
            return answer.status_code if role else 401
        return 401 if answer.get("Location", "").startswith("/admin/login/") else answer.status_code

    for name, leasts in ROUTES.items():
        writes = ["POST"] if name.startswith("admin:") else WRITES  # Django's own pages take any other method for GET
        for methods, least in zip([["GET"], writes], leasts, strict=True):
            statuses = {status(name, method) for method in methods}
            allowed = least != NOBODY and ROLES.index(role) >= ROLES.index(least)
            accepted = statuses - {401, 403, 405}
            assert bool(accepted) == allowed, (name, methods, statuses)
            assert accepted <= ({200, 302} if "GET" in methods else {200, 201, 202, 204, 302, 400, 409, 415}), name


@pytest.mark.parametrize("role", ROLES[1:])
def test_the_menu_offers_what_the_role_may_open(role, user):
    request = RequestFactory().get("/admin/")
    request.user = user(role)
    offered = {item["link"] for group in menu.navigation(request) for item in group["items"]}
    names = [item.url_name for items in menu.MENU.values() for item in items]
    assert offered == {reverse(name) for name in names if ROLES.index(role) >= ROLES.index(ROUTES[name][0])}


@pytest.mark.parametrize("action", ["run_now", "pause", "resume", "tag", "reschedule", "change", "delete"])
def test_a_viewer_has_no_bulk_action_that_writes(action, admin_as):
    site = Site.objects.create(start_urls=["https://example.com/"], paused=action == "resume")
    form = {"add": "new", "set_priority": "on", "priority": 5, "set_delay": "on", "delay": 9, "confirmed": 1}

    def changes(role):
        before = list(Site.objects.values()), site.runs.count()
        admin_as(role).post("/admin/crawl_sites/site/", {"action": action, "_selected_action": site.pk, **form})
        return before != (list(Site.objects.values()), site.runs.count())

    assert not changes(VIEWER)
    assert changes(OPERATOR)


def test_an_api_action_without_a_role_is_for_admins(user):
    class Forgetful:
        action, http_method_names, get = "list", ["get"], None

    request = RequestFactory().get("/")
    for role in ROLES[1:]:
        request.user = user(role)
        assert HasRole().has_permission(request, Forgetful()) == (role == ADMIN)
