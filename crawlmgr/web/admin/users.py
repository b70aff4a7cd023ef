"""The admin's list of users."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from crawlmgr.accounts import audit, users
from crawlmgr.accounts.models import User
from crawlmgr.web.formatting import moment
from crawlmgr.web.forms import OnlyChanges
from crawlmgr.web.model_admin import RoleAdmin
from crawlmgr.web.views import user_of


class UserForm(OnlyChanges, UserChangeForm):  # type: ignore[misc]
    pass


@admin.register(User)
class UserAdmin(DjangoUserAdmin[Any], RoleAdmin):
    """The audit log names users, so one is made inactive and never deleted."""

    form, add_form, change_password_form = UserForm, UserCreationForm, AdminPasswordChangeForm
    list_display = ["username", "role", "is_active", "logged_in"]
    list_filter = ["role", "is_active"]
    search_fields = ["username", "email"]
    filter_horizontal = []
    fieldsets = [(None, {"fields": ["username", "password", "email", "role", "is_active"]})]
    add_fieldsets = [(None, {"fields": ["username", "role", "password1", "password2"]})]
    actions = ["unlock"]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        """Nobody takes away their own access, so there is always an admin left."""
        return ["role", "is_active"] if obj == request.user else []

    def log_addition(self, request: HttpRequest, obj: User, message: Any) -> Any:
        audit.log(user_of(request), "added a user", users.describe(obj))

    def log_change(self, request: HttpRequest, obj: User, message: Any) -> Any:
        if "password1" in request.POST:
            audit.log(user_of(request), "set a password", users.describe(obj))

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        before = User.objects.filter(pk=obj.pk).first()
        obj.save()
        if before:
            users.note_change(before, obj, user_of(request))

    @admin.display(description="Last login", ordering="last_login")
    def logged_in(self, user: User) -> str:
        return moment(user.last_login)

    @admin.action(description="Lift the login lock-out", permissions=["change"])
    def unlock(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset:
            users.unlock(user, user_of(request))
        self.message_user(request, "They can log in again.")
