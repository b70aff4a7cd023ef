import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from crawlmgr.servers import passwords
from crawlmgr.system import checks
from stages.execution.jobs import lifecycle
from stages.execution.tick import tick
from stages.models import Routine
from tests.support.crawling import add_site
from tests.support.servers import free_port


def found(component):
    return [finding for finding in checks.everything() if finding.component == component]


def test_a_new_embedded_installation_is_healthy(crawlmgr):
    report = json.loads(crawlmgr("doctor", "--json").stdout)
    assert report["down"] == []
    assert {finding["state"] for finding in report["findings"]} == {"ok"}


def test_a_damaged_sqlite_file_is_named(crawlmgr):
    (crawlmgr.home / "crawlmgr.sqlite3").write_text("not a database " * 1000)
    done = crawlmgr("doctor", status=1)
    assert "error: down: database" in done.stderr
    assert "Traceback" not in done.stderr


def test_servers_that_are_down_are_named_without_their_passwords(install):
    address = f"127.0.0.1:{free_port()}"
    crawlmgr = install(
        DATABASE_URL=f"postgres://user:hunter2@{address}/crawlmgr",
        CELERY_BROKER_URL=f"amqp://user:hunter2@{address}//",
        REDIS_URL=f"redis://:hunter2@{address}/0",
        STORAGE_URL=f"s3://key:hunter2@bucket?endpoint_url=http://{address}&region=us-east-1",
    )
    done = crawlmgr("doctor", status=1)
    assert done.stderr.endswith("error: down: database, broker, storage, cache\n")
    assert "correct CELERY_BROKER_URL" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr


def test_a_password_that_is_not_escaped_is_named_as_the_cause_and_not_shown(install):
    login = f"user:hunter2/3@127.0.0.1:{free_port()}"
    done = install(CELERY_BROKER_URL=f"amqp://{login}//", REDIS_URL=f"redis://{login}/0")("doctor", "--json", status=1)
    assert done.stdout.count("percent-escape") == 2 and "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize("url", ["smtp://user:hunter2/3@127.0.0.1:1", "hunter2@127.0.0.1:1"])
def test_a_bad_mail_server_is_named_without_its_password(install, url):
    done = install(EMAIL_URL=url)("status", status=2)
    assert done.stderr.startswith("error: EMAIL_URL must") and "hunter2" not in done.stderr


def test_a_password_is_concealed_in_either_spelling(settings):
    settings.REDIS_URL = "redis://:a%2Fb@cache/0"
    assert passwords.describe(ValueError("a/b or a%2Fb is wrong\nand more")) == "*** or *** is wrong"


def test_a_schedule_without_tick_is_a_warning(state):
    add_site("http://127.0.0.1/", frequency="daily")
    assert [finding.state for finding in found("tick")] == ["warning"]
    tick()
    assert [finding.state for finding in found("tick")] == ["ok"]


@pytest.mark.parametrize(
    ("user_id", "render", "states"), [(0, "auto", ["warning"]), (0, "off", []), (1000, "always", [])]
)
def test_rendering_as_root_is_a_warning(state, monkeypatch, user_id, render, states):
    add_site("http://127.0.0.1/", render=render)
    monkeypatch.setattr("os.geteuid", lambda: user_id)
    assert [finding.state for finding in found("rendering")] == states


def test_a_failed_routine_and_a_stuck_job_are_shown_but_are_not_down(state, clock, capsys):
    Routine.objects.create(name="retention", error="OSError: cannot reach s3://key:hunter2@bucket")
    lifecycle.start_due(["exports"])
    assert [finding.state for finding in found("jobs")] == ["warning"]
    clock.advance(timedelta(minutes=11))
    call_command("doctor")
    shown = capsys.readouterr().out
    assert "retention failed: OSError: cannot reach s3://key:***@bucket" in shown
    assert "(Tidying exports) is stuck, with no progress for 11 min" in shown


def test_the_age_of_the_newest_backup_is_given_and_an_old_one_is_a_warning(stored, settings, tmp_path, clock):
    assert [(one.state, one.detail[:19]) for one in found("backups")] == [("ok", "none has been taken")]
    add_site("http://example.test/")
    settings.BACKUP_URL = str(tmp_path / "backups")
    assert [one.state for one in found("backups")] == ["warning"]
    call_command("backup")
    for hours, state in [(3, "ok"), (46, "warning")]:
        clock.advance(timedelta(hours=hours))
        [finding] = found("backups")
        assert (finding.state, finding.detail.endswith("3 h old" if state == "ok" else "2 days old")) == (state, True)


def test_secrets_under_another_key_are_reported(state, settings):
    add_site("http://open.example/", slug="open")
    add_site("http://closed.example/", slug="closed", bearer_token="hunter2")
    assert [finding.state for finding in found("secrets")] == ["ok"]
    settings.SECRET_KEY = "another" * 8
    (finding,) = found("secrets")
    assert finding.state == "warning" and finding.detail.endswith("1 site: closed")


def test_a_fleet_is_warned_of_settings_that_suit_one_machine(state, settings, capsys):
    settings.CELERY_BROKER_URL = f"amqp://127.0.0.1:{free_port()}//"
    settings.DEBUG = True
    with pytest.raises(CommandError, match="down: broker, tick workers, fetch workers, process workers, tick"):
        call_command("doctor")
    shown = capsys.readouterr().out
    for name in ("CRAWLMGR_DEBUG", "SECRET_KEY", "STORAGE_URL", "REDIS_URL"):
        assert name in shown
