"""The OpenAPI schema, and requests generated from it."""

import os
from collections import Counter

import pytest
import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from drf_spectacular.management.commands import spectacular
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import checks
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from crawlmgr.accounts import tokens
from crawlmgr.engine.fetching.client import Client
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.web.api.access import Throttle
from sites.models import Site
from stages import actions

EXAMPLES = int(os.environ.get("CRAWLMGR_TEST_EXAMPLES", 4))  # for each operation
CHECKS = [checks.not_a_server_error, content_type_conformance, response_schema_conformance]


def test_the_schema_is_valid_and_generated_without_warnings(db, tmp_path):
    call_command(spectacular.Command(), validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")
    assert "/api/v1/sites/{slug}/run/" in (tmp_path / "schema.yaml").read_text()


@pytest.fixture
def no_traffic(crawled, monkeypatch):
    """A preview of a generated URL must reach nobody. Runs are only queued, as no loop is running."""

    def send(client, request):
        raise PageError(Reason.UNKNOWN_HOST)

    monkeypatch.setattr(Client, "exchange", send)  # which robots.txt passes too


@pytest.mark.slow
def test_generated_requests_meet_no_server_error(no_traffic, crawled, api, user, monkeypatch):
    monkeypatch.setattr(Throttle, "allow_request", lambda *arguments: True)
    schema = schemathesis.openapi.from_dict(api.get("schema/?format=json").json())
    schema.app = get_wsgi_application()
    export = actions.export(user("admin"), Site.objects.all(), "jsonl")
    ids = {"runs": crawled.run.pk, "exports": export.pk, "users": user("viewer").pk, "records": crawled.records[0].id}
    operations = [result.ok() for result in schema.get_all_operations()]
    operations.sort(key=lambda operation: (operation.method != "get", "delete" in operation.label.lower()))
    statuses = []

    def fuzz(operation):
        headers = {"Authorization": f"Token {tokens.create(user('admin'), '', 'test')[1]}"}
        existing = {"slug": "harbour", "site": "harbour", "id": ids.get(operation.path.split("/")[3], 0)}
        valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(valid | invalid if operation.body or operation.query else valid)
        def ask(case):
            if len(statuses) % 4:  # most must get past "not found"
                case.path_parameters = {name: existing.get(name, value) for name, value in case.path_parameters.items()}
            answer = case.call(headers=headers)
            statuses.append(answer.status_code)
            case.validate_response(answer, checks=CHECKS)

        ask()

    for operation in operations:
        fuzz(operation)
    print(f"{len(statuses):,} requests to {len(operations)} operations: {Counter(statuses)}")
    assert len(statuses) > 2 * len(operations)
    assert {200, 202, 400, 404} <= set(statuses)
