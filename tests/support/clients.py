"""Fixtures for the admin and the API: clients in each role, and a crawled site to look at."""

import pytest
from django.test import Client
from rest_framework.test import APIClient

from crawlmgr.accounts import tokens
from crawlmgr.accounts.models import User
from crawlmgr.web.api.access import Throttle
from tests.support.crawling import crawl
from tests.support.web import Answer, page


class Api(APIClient):
    """Takes paths under /api/v1/, and sends JSON."""

    default_format = "json"

    def generic(self, method, path, *args, **kwargs):
        return super().generic(method, path if path.startswith(("/", "http")) else f"/api/v1/{path}", *args, **kwargs)

    def all(self, path):
        """Every result of a list."""
        results = []
        while path:
            answer = self.get(path)
            assert answer.status_code == 200, answer.content
            results, path = results + answer.json()["results"], answer.json()["next"]
        return results


@pytest.fixture
def user(state):
    """The user who is named after a role."""
    Throttle._local.clear()
    return lambda role: User.objects.filter(username=role).first() or User.objects.create_user(role, role=role)


@pytest.fixture
def api_as(user):
    def make(role):
        client = Api()
        if role:
            client.credentials(HTTP_AUTHORIZATION=f"Token {tokens.create(user(role), '', 'test')[1]}")
        return client

    return make


@pytest.fixture
def admin_as(user):
    def make(role):
        client = Client()
        if role:
            client.force_login(user(role), "django.contrib.auth.backends.ModelBackend")
        return client

    return make


@pytest.fixture
def api(api_as):
    return api_as("admin")


@pytest.fixture
def admin(admin_as):
    return admin_as("admin")


@pytest.fixture
def web(serve):
    """Three pages with records, a copy, two failures and a link that is out of scope."""
    links = ("/tides", "/knots", "/copy", "/gone", "/secret", "http://127.9.255.1/")
    routes = {"/": page("the harbour", *links), "/tides": page("spring tides"), "/knots": page("the bowline")}
    return serve(routes | {"/copy": routes["/knots"], "/secret": Answer("No", 403)})


@pytest.fixture
def crawled(state, web):
    return crawl(web, name="Harbour")
