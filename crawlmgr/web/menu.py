"""The admin's sidebar."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from crawlmgr.accounts.models import Role
from crawlmgr.web.views import user_of


class Item(NamedTuple):
    title: str
    icon: str  # one of Material Symbols
    url_name: str
    role: Role = Role.ADMIN
    also_under: str = ""  # another path that counts as being here


MENU = {
    "": [Item("Dashboard", "space_dashboard", "admin:index", Role.VIEWER)],
    "Crawling": [
        Item("Sites", "language", "admin:crawl_sites_site_changelist", Role.VIEWER, "/admin/site"),
        Item("Runs", "play_circle", "admin:run_list", Role.VIEWER),
        Item("Advice", "lightbulb", "admin:advice_list", Role.VIEWER),
        Item("Failures", "report", "admin:failure_list", Role.VIEWER),
    ],
    "Corpus": [
        Item("Records", "article", "admin:record_list", Role.VIEWER),
        Item("Exports", "download", "admin:export_list", Role.VIEWER),
        Item("Datasets", "dataset", "admin:dataset_list", Role.VIEWER),
        Item("Takedowns", "block", "admin:takedown_list"),
    ],
    "Analytics": [
        Item("Query", "query_stats", "admin:query_tool", Role.VIEWER),
        Item("Reports", "bar_chart", "admin:site_reports", Role.VIEWER),
        Item("Link graph", "hub", "admin:site_links", Role.VIEWER),
    ],
    "System": [
        Item("Jobs", "pending_actions", "admin:job_list", Role.OPERATOR),
        Item("Backups", "backup", "admin:backup_list"),
        Item("Notifications", "notifications", "admin:recipient_list"),
        Item("Users", "group", "admin:accounts_user_changelist"),
        Item("API tokens", "key", "admin:token_list", Role.VIEWER),
        Item("API reference", "api", "api-reference", Role.VIEWER),
        Item("Audit log", "history", "admin:event_list", Role.OPERATOR),
    ],
}


def navigation(request: HttpRequest) -> list[dict[str, Any]]:
    user = user_of(request)
    return [
        {"title": title, "items": [_link(item, request.path) for item in items if user.has_role(item.role)]}
        for title, items in MENU.items()
    ]


def _link(item: Item, path: str) -> dict[str, Any]:
    link = reverse(item.url_name)
    here = path == link if item.url_name == "admin:index" else path.startswith((link, item.also_under or link))
    return {"title": item.title, "icon": item.icon, "link": link, "active": here}
