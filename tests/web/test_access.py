"""Tokens, logging in, the first administrator, and what all answers have in common."""

import io

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError
from django.test import Client

from crawlmgr.accounts import users
from crawlmgr.accounts.models import Event, Token, User
from stages.reporting import overview

PASSWORD = "a long mooring line"


def create_token(*arguments):
    call_command("create_token", *arguments, stdout=(out := io.StringIO()))
    (secret,) = out.getvalue().splitlines()
    return secret


def status_with(secret, path="sites/"):
    return Client().get(f"/api/v1/{path}", headers={"Authorization": f"Token {secret}"}).status_code


def log_in(password, client=None, **options):
    return (client or Client()).post("/admin/login/", {"username": "keeper", "password": password}, **options)


def test_a_token_is_stored_hashed_and_can_be_revoked(api):
    secret = create_token("robot", "--role", "viewer")
    assert (status_with(secret), status_with(secret, "users/"), status_with(secret[:-1])) == (200, 403, 401)
    assert secret not in str([*Token.objects.values(), *Event.objects.values()])
    assert not User.objects.get(username="robot").has_usable_password()
    assert api.delete(f"tokens/{Token.objects.get(user__username='robot').pk}/").status_code == 204
    assert status_with(secret) == 401


def test_a_token_follows_its_user(api):
    secret, path = create_token("robot", "--role", "viewer"), f"users/{User.objects.get(username='robot').pk}/"
    create_token("robot")
    assert status_with(secret, "users/") == 403
    api.patch(path, {"role": "admin"})
    assert status_with(secret, "users/") == 200
    api.patch(path, {"is_active": False})
    assert status_with(secret) == 401
    for name in ("robot", "no spaces"):
        with pytest.raises(CommandError):
            create_token(name)


def test_users_manage_only_their_own_tokens(api, api_as):
    viewer = api_as("viewer")
    assert status_with(viewer.post("tokens/", {"name": "second"}).json()["secret"]) == 200
    assert {token["user"] for token in viewer.all("tokens/")} == {"viewer"}
    assert viewer.delete(f"tokens/{Token.objects.get(user__username='admin').pk}/").status_code == 404


def test_an_admin_adds_users_and_cannot_demote_themselves(admin, api, user):
    form = {"username": "keeper", "role": "operator", "password1": PASSWORD, "password2": PASSWORD}
    assert admin.post("/admin/accounts/user/add/", form).status_code == 302
    assert log_in(PASSWORD).status_code == 302
    assert "password" in api.post("users/", {"username": "weak", "password": "12345"}).json()["fields"]
    own = user("admin").pk
    assert api.patch(f"users/{own}/", {"role": "viewer"}).status_code == 400
    assert admin.post(f"/admin/accounts/user/{own}/change/", {"username": "admin", "role": "viewer"}).status_code == 302
    assert User.objects.get(pk=own).is_admin


def test_failed_logins_lock_out_until_an_admin_lifts_it(api):
    keeper = User.objects.create_user("keeper", PASSWORD)
    statuses = [log_in("wrong", headers={"X-Forwarded-For": f"10.0.0.{n}"}).status_code for n in range(5)]
    assert statuses == [200] * 4 + [429]
    assert log_in(PASSWORD).status_code == 429
    assert log_in(PASSWORD, REMOTE_ADDR="127.0.0.2").status_code == 302
    api.post(f"users/{keeper.pk}/unlock/")
    assert log_in(PASSWORD).status_code == 302


def test_the_setup_link_needs_its_key_and_works_once(state):
    client, form = Client(), {"username": "keeper", "password": PASSWORD, "again": PASSWORD}
    link = f"/admin/setup/{users.setup_key()}/"
    assert "no administrator yet" in client.get("/admin/login/").text
    assert client.post("/admin/setup/guess/", form).status_code == 404
    assert "too short" in client.post(link, form | {"password": "tide", "again": "tide"}).text
    assert "Add your first site" in client.post(link, form, follow=True).text
    assert Client().post(link, form | {"username": "second"}).status_code == 404
    assert User.objects.get().is_admin


def test_a_session_needs_its_csrf_token_in_both(user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user("admin"), "django.contrib.auth.backends.ModelBackend")
    assert client.post("/admin/tokens/").status_code == client.post("/api/v1/tokens/").status_code == 403


def test_requests_are_throttled_by_user(api, api_as, settings):
    settings.API_REQUESTS_PER_MINUTE = 2
    refused = [answer for _ in range(5) if (answer := api.get("sites/")).status_code == 429]
    assert refused[0].json()["code"] == "throttled" and 0 < int(refused[0]["Retry-After"]) <= 60
    assert api_as("viewer").get("sites/").status_code == 200


def test_every_error_has_one_form(api, api_as, monkeypatch):
    def outage():
        raise OperationalError

    monkeypatch.setattr(overview, "totals", outage)
    answers = [
        (api_as(None).get("sites/"), 401, "not_authenticated"),
        (api_as("viewer").post("sites/"), 403, "permission_denied"),
        (api.get("sites/missing/"), 404, "not_found"),
        (api.get("nowhere/"), 404, "not_found"),
        (api.delete("runs/"), 405, "method_not_allowed"),
        (api.post("sites/", "{", content_type="application/json"), 400, "parse_error"),
        (api.post("sites/", "[" * 100_000, content_type="application/json"), 400, "parse_error"),
        (api.post("sites/", []), 400, "invalid"),
        (api.get("sites/?cursor=x"), 400, "invalid"),
        (api.get("sites/?status=odd"), 400, "invalid"),
        (api.get("sites/?search=%00"), 400, "invalid"),
        (api.get("totals/"), 503, "unavailable"),
    ]
    for answer, status, code in answers:
        assert (answer.status_code, answer.json()["code"]) == (status, code) and answer.json()["detail"]


def test_https_is_required_of_all_but_a_direct_client_on_loopback(state, settings):
    settings.SECURE_SSL_REDIRECT = settings.SESSION_COOKIE_SECURE = True
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    User.objects.create_user("keeper", PASSWORD)
    local = {"Host": "localhost:8000"}
    assert not log_in(PASSWORD, headers=local).cookies["crawlmgr_session"]["secure"]
    assert log_in(PASSWORD, headers=local | {"X-Forwarded-Proto": "https"}).cookies["crawlmgr_session"]["secure"]
    assert log_in(PASSWORD, headers=local | {"X-Forwarded-Proto": "http"}).status_code == 301
    assert log_in(PASSWORD, headers=local, REMOTE_ADDR="192.0.2.1").status_code == 301


def test_the_deployment_checks_are_clean_in_fleet_mode(install):
    fleet = install(CELERY_BROKER_URL="amqp://unused.invalid", CRAWLMGR_ALLOWED_HOSTS="crawl.example.com")
    assert "no issues (0 silenced)" in fleet("check", "--deploy", "--fail-level", "WARNING").stdout
