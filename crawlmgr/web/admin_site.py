"""The admin site: the table of pages, the models under roles, and logging in."""

from typing import Any

from django.http import HttpRequest
from django.urls import URLResolver, path
from unfold.sites import UnfoldAdminSite

from crawlmgr.accounts import audit, users
from crawlmgr.web.views import VIEWS, user_of

_DJANGOS_PAGES = {"login", "logout", "password_change", "password_change_done", "jsi18n"}


class AdminSite(UnfoldAdminSite):  # type: ignore[misc]
    def register(self, models: Any, admin_class: Any = None, **options: Any) -> None:
        """Libraries register their own models, which no role is meant for."""
        if hasattr(admin_class, "reading_role"):
            super().register(models, admin_class, **options)

    def get_urls(self) -> list[Any]:
        own = [path(page.route, page.serve, name=page.view.__name__) for page in VIEWS]
        return own + [url for url in super().get_urls() if isinstance(url, URLResolver) or url.name in _DJANGOS_PAGES]

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """The menu takes its place."""
        return []

    def password_change(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        user, before = user_of(request), user_of(request).password
        response = super().password_change(request, extra_context)
        if user.password != before:
            audit.log(user, "set a password", users.describe(user))
        return response

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return super().login(request, {"needs_setup": not users.has_administrator(), **(extra_context or {})})
