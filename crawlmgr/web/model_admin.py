"""Django's list and form for a model, under crawlmgr's roles."""

from typing import Any

from django.http import HttpRequest
from django.urls import URLPattern
from unfold.admin import ModelAdmin

from crawlmgr.accounts.models import Role
from crawlmgr.db import database


class RoleAdmin(ModelAdmin):  # type: ignore[misc]
    reading_role = Role.ADMIN
    writing_role = Role.ADMIN
    list_per_page = 50
    show_add_link = False

    def get_urls(self) -> list[URLPattern]:
        """The audit log takes the place of Django's history."""
        return [url for url in super().get_urls() if url.name and not url.name.endswith(("_history", "_delete"))]

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if request.method != "POST":
            return super().changeform_view(request, *args, **kwargs)
        with database.writing():  # around Django's own transaction, so that SQLite's two locks are taken in order
            return super().changeform_view(request, *args, **kwargs)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_authenticated and request.user.has_role(self.reading_role)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_authenticated and request.user.has_role(self.writing_role)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Django's page would load every related row. A model that can be deleted has a page of its own for it."""
        return False
