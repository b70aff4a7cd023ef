"""What the audit log says of users, and what becomes of their logins."""

import pytest

from crawlmgr.accounts.models import Event

pytestmark = pytest.mark.one_database


def logged():
    return list(Event.objects.exclude(action="created a token").order_by("id").values_list("action", "detail"))


def test_the_log_has_new_passwords_and_former_names(admin, api, user):
    (keeper := user("admin")).set_password("a long mooring line")
    keeper.save()
    admin.force_login(keeper, "django.contrib.auth.backends.ModelBackend")
    new = dict.fromkeys(("new_password1", "new_password2"), "a longer anchor chain")
    for old in ("a wrong guess", "a long mooring line"):
        admin.post("/admin/password_change/", new | {"old_password": old})
    pk = user("viewer").pk
    admin.post(f"/admin/accounts/user/{pk}/change/", {"username": "reader", "role": "viewer", "is_active": "on"})
    api.patch(f"users/{pk}/", {"username": "guest", "password": "a longer anchor chain"})
    assert logged() == [
        ("set a password", "admin: admin"),
        ("changed a user", "reader: viewer, formerly viewer"),
        ("changed a user", "guest: viewer, formerly reader, with a new password"),
    ]


def test_reactivating_a_user_revives_no_login(admin, admin_as, api, user):
    browser = admin_as("viewer")
    for is_active in (False, True):
        api.patch(f"users/{user('viewer').pk}/", {"is_active": is_active})
    assert (browser.get("/admin/").status_code, admin.get("/admin/").status_code) == (302, 200)
